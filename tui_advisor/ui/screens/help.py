"""The list of keys, and the explanation of what is under the cursor."""

from collections.abc import Iterable, Iterator

from rich.table import Table
from rich.text import Text

from tui_advisor.report.text import facts, heading, line
from tui_advisor.ui.actions import ACTIONS, commands, key_names
from tui_advisor.ui.screens.dialogs import Page
from tui_advisor.ui.screens.main import MainScreen
from tui_advisor.ui.widgets.document import Block


def _keys(title: str, rows: Iterable[tuple[str, str]]) -> Iterator[Block]:
    grid = Table.grid()
    grid.add_column(style="bold cyan", width=16)
    grid.add_column()
    for keys, help in rows:
        grid.add_row(Text(f" {keys}"), Text(help))
    yield from (heading(title), grid, "")


def show_help(main: MainScreen) -> None:
    own = [
        (key_names(each.keys), each.help)
        for each in commands(main.active_bindings.values())
        if each.node not in (main, main.app)
    ]
    blocks = [*_keys(main.pane.spec.title, [*own, ("↓ ↑ j k", "Move; also PgDn, PgUp, g and G")])]
    for title, bindings in ACTIONS.items():
        blocks += _keys(title, ((key_names(binding.key.split(",")), binding.tooltip) for binding in bindings))
    main.app.push_screen(Page("Keys", blocks[:-1]))


def explain(main: MainScreen) -> None:
    workspace, region = main.workspace, main.workspace.selected
    blocks = [] if main.pane.missing() else [*main.pane.explanation()]
    if region and workspace.profile:
        from tui_advisor.ui.panes.details import verdicts

        where = f"{region.file}:{region.line}" if region.file else "no source"
        blocks += [""] * bool(blocks)
        blocks += [
            heading(region.title),
            facts([("Whole name", line(region.name)), ("Source", where), ("Module", region.module)]),
        ]
        blocks += verdicts(workspace, region)
    main.app.push_screen(Page("Explanation", blocks or ["Nothing is selected."]))
