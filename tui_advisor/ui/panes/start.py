"""What the explorer offers while there is no result."""

from collections.abc import Callable, Iterator
from functools import partial

from rich.table import Table
from rich.text import Text

from tui_advisor.demo_projects import DEMOS
from tui_advisor.report.text import heading, line
from tui_advisor.ui.panes.base import TextPane
from tui_advisor.ui.screens.browser import Listing, list_projects, listing_blocks
from tui_advisor.ui.screens.collecting import choose_analysis, run_demo
from tui_advisor.ui.widgets.document import Block, Item


class StartPane(TextPane):
    _listings: list[Listing] | None = None

    def missing(self) -> str | None:
        return "A collection is running. Its output is in the Log tab." if self.workspace.job else None

    def show(self) -> None:
        super().show()
        if self._listings is None:
            self._listings = []
            self.main.explorer.in_background(partial(list_projects, self.workspace), self._found)

    def _found(self, listings: list[Listing]) -> None:
        self._listings = [listing for listing in listings if listing.results or listing.path != self.workspace.path]
        self.show()

    def blocks(self) -> Iterator[Block]:
        attempt, width = self.main.explorer.attempt, max(map(len, DEMOS)) + 2
        yield from ("", Text("Which loops matter, what limits them, and what a GPU would gain.", "dim"), "")
        yield heading("Analyse a program")

        def choice(name: str, summary: str, action: Callable[[], object]) -> Item:
            grid = Table.grid()
            grid.add_column(style="cyan", width=width + 2)
            grid.add_row(Text(f"  {name}"), Text(summary))
            return Item(grid, choose=partial(attempt, action))

        yield choice(
            "Your own…", "Any dynamically linked binary; -g adds source lines", partial(choose_analysis, self.main)
        )
        if self._listings:
            yield from ("", heading("Or open a result"))
            yield from listing_blocks(self.workspace, self._listings, self.main.open, self.width)
        yield from ("", heading("Or build and analyse a demo"))
        yield from (choice(demo.name, demo.summary, partial(run_demo, self.main, demo)) for demo in DEMOS.values())
        yield from ("", line(f"New results go to {self.workspace.path}", "dim"))
