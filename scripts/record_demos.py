"""Records the snapshots that `tui-advisor demo --recorded` opens. Run it on an idle machine.

Usage: python scripts/record_demos.py [NAME...]
"""

import sys

from staging import STAGE, advisor, publish, staged

from tui_advisor.demo_projects import DEMOS

with staged():
    for name in sys.argv[1:] or DEMOS:
        project, snapshot = STAGE / name, STAGE / DEMOS[name].snapshot.name
        advisor("demo", name, "--no-ui", "--project-dir", project)
        advisor("snapshot", snapshot, "--project-dir", project)
        publish(snapshot, DEMOS[name].snapshot)
