"""Ways out of the explorer: the editor, the clipboard, a text file and a snapshot."""

import base64
import os
import shlex
import subprocess
from itertools import count
from pathlib import Path

from tui_advisor.analysis.names import file_name
from tui_advisor.errors import AdvisorError
from tui_advisor.project.archive import SNAPSHOT_SUFFIX
from tui_advisor.project.files import writing
from tui_advisor.project.snapshot import Snapshot, write_snapshot
from tui_advisor.project.sources import find_source
from tui_advisor.report.escapes import plain
from tui_advisor.report.text import line
from tui_advisor.ui.screens.dialogs import Field, Form, Page
from tui_advisor.ui.screens.main import MainScreen


def editor_command(path: Path, number: int) -> list[str]:
    editor = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "") or ["vi"]
    if file_name(editor[0]) in ("code", "codium"):
        return [*editor, "--goto", f"{path.absolute()}:{number}"]
    return [*editor, f"+{number}", str(path.absolute())]


def _place_to_edit(main: MainScreen) -> tuple[str | None, int | None]:
    workspace = main.workspace
    if main.perspective.id == "gpu":
        site = workspace.gpu_site
        return (site.file, site.line) if site else (None, None)
    return (workspace.selected.file, workspace.line or workspace.selected.line) if workspace.selected else (None, None)


def edit_source(main: MainScreen) -> None:
    workspace, (file, number) = main.workspace, _place_to_edit(main)
    if not (file and workspace.project):
        raise AdvisorError("The selection has no source file.", "Select code that was built with -g.")
    path = find_source(file, workspace.project.settings.search_dirs)
    if not path:
        raise AdvisorError(f"{file} is not on this machine.", "Press L in the Source tab to locate it.")
    failure: Exception | None = None
    with main.app.suspend():  # which does not take the terminal back if an exception passes through it
        try:
            subprocess.run(editor_command(path, number or 1), check=False)
        except (OSError, ValueError) as error:
            failure = error
    if failure:
        raise AdvisorError(f"Cannot start the editor: {failure}.", "Set $EDITOR to one that is installed.")
    workspace.changed()


def copy(main: MainScreen) -> None:
    text = plain(main.pane.copied_text())
    if not text:
        main.explorer.say("Nothing to copy here.")
        return
    main.app.copy_to_clipboard(text)
    if "TMUX" in os.environ and main.app._driver:
        # tmux takes the plain sequence only with set-clipboard on, and this one only with allow-passthrough.
        main.app._driver.write(f"\x1bPtmux;\x1b\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a\x1b\\")
    main.explorer.say("Copied, if your terminal allows it. P saves to a file.")


def _unused_name(stem: str, suffix: str) -> str:
    names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(name for name in names if not os.path.exists(name))


def _new_path(text: str) -> Path:
    path = Path(os.path.expanduser(text))
    if os.path.exists(path):
        raise AdvisorError(f"{path.absolute()} exists.", "Choose another name.")
    return path


def save_view(main: MainScreen) -> None:
    pane = main.pane

    def accept(values: dict[str, str]) -> None:
        path = _new_path(values["path"])
        with writing(path, "Choose another place."):
            path.write_text(plain(pane.as_text()), encoding="utf-8")
        main.explorer.say(f"Saved {plain(str(path))}.")

    field = Field("path", "File", _unused_name(str(pane.name), ".txt"), "Every row, not only those in view.")
    main.app.push_screen(Form(f"Save {pane.spec.title} as text", [field], accept, "save"))


def save_snapshot(main: MainScreen) -> None:
    project, profile = main.workspace.project, main.workspace.profile
    assert project and profile
    result = profile.result

    def done(snapshot: Snapshot) -> None:
        main.app.push_screen(
            Page("Snapshot saved", [line(str(snapshot.path), "bold"), line(snapshot.contents)], "q close")
        )

    def accept(values: dict[str, str]) -> None:
        text = values["path"]
        path = _new_path(text if Path(text).suffix or not text else text + SNAPSHOT_SUFFIX)
        main.explorer.in_background(lambda: write_snapshot(project, result, path, values["source"] == "yes"), done)

    names = sorted(map(file_name, result.source_files))
    sources = ", ".join(names[:6]) + f" and {len(names) - 6} more files" * (len(names) > 6)
    held = f"With source it holds the disassembly, the program's output and {sources or 'no source file'}."
    stem = f"{file_name(result.program.command[0])}-{result.name}"
    fields = [
        Field("path", "File", _unused_name(stem, SNAPSHOT_SUFFIX), "One read-only file that opens on any machine."),
        Field("source", "With source", "yes", "Without it, only names, paths and figures.", ("yes", "no")),
    ]
    main.app.push_screen(Form("Snapshot", fields, accept, "save", held))
