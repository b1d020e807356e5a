"""Collects the iso3dfd demo and saves the explorer's picture of it as docs/screenshot.svg. Use a quiet machine."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SIZE = (120, 35)
PICTURE = Path(__file__).parents[1] / "docs/screenshot.svg"
FONTS = "'DejaVu Sans Mono', Menlo, Consolas, monospace"


async def take(project: Path) -> str:
    from tui_advisor.ui.app import Explorer

    app = Explorer(project)
    async with app.run_test(size=SIZE) as pilot:
        while app.workspace.loading and not app.return_value:
            await pilot.pause(0.1)
        await pilot.press("2")
        await pilot.pause(0.5)
        return app.export_screenshot(title="tui-advisor demo", simplify=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("NO_COLOR", None)
        os.environ.update(XDG_CONFIG_HOME=folder, TERM="xterm-256color")
        project = Path(folder, "advisor-project")
        subprocess.run([sys.executable, "-m", "tui_advisor", "demo", "--no-ui", f"--project-dir={project}"], check=True)
        svg = asyncio.run(take(project))
    # Rich's picture loads its font from the web, which a README's host does not allow.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL).replace("Fira Code, monospace", FONTS)
    # For viewers that collapse spaces, or do not stretch text to its cells.
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1).replace("font-size: 20px", "font-size: 20.26px")
    PICTURE.write_text(svg)


if __name__ == "__main__":
    main()
