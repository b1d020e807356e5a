import sys

from tui_advisor.cli import main

sys.exit(main())
