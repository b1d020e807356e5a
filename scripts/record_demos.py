"""Records the snapshots that `tui-advisor demo --recorded` opens. Rerun it, on an idle machine, when a table changes.

Usage: python scripts/record_demos.py [NAME...]
"""

import io
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import tui_advisor
from tui_advisor.demo_projects import DEMOS

# A result names its files, the agent among them. Working on a copy here keeps the recorder's own paths out of it.
STAGE = Path("/tmp/tui-advisor-demos")
PACKAGE = Path(tui_advisor.__file__).parent


def contents(data):
    if not data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"\n".join(contents(archive.read(name)) for name in archive.namelist())


def record(demo):
    def advisor(*words):
        command = [sys.executable, "-m", "tui_advisor", *words, "--project-dir", STAGE / demo.name]
        subprocess.run(command, cwd=STAGE, stdin=subprocess.DEVNULL, check=True)

    snapshot = STAGE / demo.snapshot.name
    advisor("demo", demo.name, "--no-ui")
    advisor("snapshot", snapshot)
    held = contents(snapshot.read_bytes())
    for private in (PACKAGE.parent, Path.home(), sys.prefix):
        if private != "/usr" and f"{private}/".encode() in held:
            sys.exit(f"{snapshot} mentions {private}")
    demo.snapshot.write_bytes(snapshot.read_bytes())


STAGE.mkdir()
try:
    shutil.copytree(PACKAGE, STAGE / PACKAGE.name)
    for name in sys.argv[1:] or DEMOS:
        record(DEMOS[name])
finally:
    shutil.rmtree(STAGE)
