"""Projects under a folder and their results: to open one, or to compare with it."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from rich.text import Text

from tui_advisor.analysis.names import file_name
from tui_advisor.errors import AdvisorError
from tui_advisor.project.store import Project, find_projects
from tui_advisor.report.text import line
from tui_advisor.ui.loading import Baseline, open_baseline
from tui_advisor.ui.screens.dialogs import Field, Form, Page
from tui_advisor.ui.screens.main import MainScreen
from tui_advisor.ui.widgets.document import Block, Item, Section, one_line
from tui_advisor.ui.workspace import Workspace

Choose = Callable[[Path, str | None], object]


@dataclass(frozen=True)
class Listing:
    path: Path
    results: list[tuple[str, Text, Text]]  # newest first: name, what ran, and what was collected
    trouble: str = ""


def _describe(project: Project, name: str) -> tuple[str, Text, Text]:
    try:
        result = project.result(name)
        program, *arguments = result.program.command
        where = f"{', '.join(result.passes)} on {', '.join(result.main_pass.hosts)}"
        ran = Text.assemble(
            (f"{name}  ", "cyan"),
            f"{datetime.fromtimestamp(result.created):%Y-%m-%d %H:%M}  ",
            line(shlex.join([file_name(program), *arguments])[:60], "bold"),
            ("" if result.complete else "  partial", "yellow"),
        )
        return name, ran, line(where, "dim")
    except AdvisorError as error:
        return name, Text(name, "cyan"), line(error.cause, "red")


def list_projects(workspace: Workspace) -> list[Listing]:
    """The open project, then those under the folder that the explorer was started on."""
    own = [workspace.project.path] if workspace.project else []
    listings = []
    for path in dict.fromkeys([*own, *find_projects(workspace.root)]):
        try:
            project = Project.open(path)
            listings.append(Listing(path, [_describe(project, name) for name in project.result_names()[::-1]]))
        except AdvisorError as error:
            listings.append(Listing(path, [], error.cause.replace(f"{path}/", "").replace(str(path), "It")))
    return listings


def listing_blocks(workspace: Workspace, listings: list[Listing], choose: Choose, width: int) -> Iterator[Block]:
    current = (workspace.path, workspace.profile.result.name if workspace.profile else "")
    for listing in listings:
        path = listing.path
        title = line(str(path.relative_to(workspace.root) if workspace.root in path.parents else path), "bold")
        rows: list[Block] = [line(listing.trouble, "yellow")] if listing.trouble else []
        for name, ran, collected in listing.results:
            gap = "  " if len(ran) + len(collected) + 6 <= width else "\n" + " " * (len(name) + 4)
            text = one_line(Text.assemble(("● " if (path, name) == current else "  ", "green"), ran, gap, collected))
            rows.append(text if (path, name) == current else Item(text, choose=partial(choose, path, name)))
        yield Section(title, rows or [Item(Text("  No result yet.", "dim"), choose=partial(choose, path, None))])


def _show_browser(main: MainScreen, title: str, choose: Choose, extra: dict[str, Callable[[], object]]) -> None:
    def show(listings: list[Listing]) -> None:
        def close_and(action: Callable[..., object], *arguments: object) -> None:
            page.dismiss()
            main.app.call_later(main.explorer.attempt, partial(action, *arguments))

        width = min(main.size.width - 8, 136)
        blocks = [*listing_blocks(main.workspace, listings, partial(close_and, choose), width), ""]
        others = {"Another folder or file…": ask_for_path, **extra}
        blocks += [Item(Text(label), choose=partial(close_and, action)) for label, action in others.items()]
        page = Page(title, blocks, "● open now  enter choose  q close")
        main.app.push_screen(page.add_class("-wide"))

    def look_in(values: dict[str, str]) -> None:
        path = Path(values["path"]).expanduser().absolute()
        if not path.exists():
            raise AdvisorError(f"{path} does not exist.", "Check the spelling.")
        if path.is_file():
            choose(path, None)
        else:
            main.workspace.root = path
            _show_browser(main, title, choose, extra)

    def ask_for_path() -> None:
        field = Field("path", "Path", str(main.workspace.root), "A snapshot, a project, or a folder of projects.")
        main.app.push_screen(Form(title, [field], look_in, "look"))

    main.explorer.in_background(partial(list_projects, main.workspace), show)


def browse(main: MainScreen) -> None:
    _show_browser(main, "Projects and results", main.open, {})


def choose_baseline(main: MainScreen) -> None:
    def stop() -> None:
        main.workspace.baseline = None
        main.workspace.changed()

    extra: dict[str, Callable[[], object]] = {"Stop comparing": stop} if main.workspace.baseline else {}
    _show_browser(main, "Compare with", partial(compare_with, main, visit=True), extra)


def compare_with(main: MainScreen, path: Path, name: str | None, visit: bool = False) -> None:
    workspace, profile = main.workspace, main.workspace.profile
    assert profile

    def done(baseline: Baseline) -> None:
        if workspace.profile is profile:
            workspace.baseline = baseline
            workspace.changed()
            if visit:
                main.visit(baseline.tab)

    main.explorer.in_background(partial(open_baseline, path, name, profile), done)
