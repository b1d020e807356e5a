"""The explorer's one screen: bars, a dock of panes for each tab, and the actions of `ui.actions`."""

from __future__ import annotations

import shlex
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen
from textual.timer import Timer

from tui_advisor.errors import AdvisorError
from tui_advisor.report.escapes import plain
from tui_advisor.ui.actions import (
    ACTIONS,
    ARRANGING_HINTS,
    ARRANGING_KEYS,
    HINTED,
    NEED_RESULT,
    NOT_WHILE_COLLECTING,
    TAB_KEYS,
    commands,
    key_names,
)
from tui_advisor.ui.appearance import THEMES, Glyphs
from tui_advisor.ui.arrangement import Side
from tui_advisor.ui.perspectives import PERSPECTIVES, TABS, Perspective, Tab, perspective_for
from tui_advisor.ui.widgets.bars import Bar, Hints, JobBar, TabBar
from tui_advisor.ui.widgets.dock import Dock

if TYPE_CHECKING:
    from tui_advisor.ui.app import Explorer
    from tui_advisor.ui.loading import Modelling, Opened
    from tui_advisor.ui.panes.base import Pane

FOLLOW_DELAY_S = 0.06  # other panes wait for a held key to be let go
PREPARED_TABS = 5


class MainScreen(Screen[None], inherit_bindings=False):
    """Dialogs and the analyses are imported where they are used, to keep them off the way to the first frame."""

    BINDINGS: ClassVar[list[BindingType]] = [*ARRANGING_KEYS, *TAB_KEYS, *(b for g in ACTIONS.values() for b in g)]
    AUTO_FOCUS = ""

    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self.explorer, self.workspace = explorer, explorer.workspace
        self.workspace.on_change, self.workspace.on_select = self._workspace_changed, self._selection_changed
        self.perspective = PERSPECTIVES["offload"]
        self.chosen_perspective: str | None = None  # None lets the result choose
        self.docks: dict[str, Dock] = {}
        self.tab = ""
        self.arranging = False
        self.job_bar = JobBar()
        self._title_bar, self._tab_bar, self._hints = Bar(), TabBar(), Hints()
        self._came_from: list[str] = []
        self.following: Timer | None = None

    def compose(self) -> ComposeResult:
        yield from (self._title_bar, self._tab_bar, self.job_bar, self._hints)

    def on_mount(self) -> None:
        self.bindings_updated_signal.subscribe(self, lambda screen: self._show_hints())
        self._show_bars()
        self.call_after_refresh(self.open, self.workspace.path, *self.explorer.first_request)

    def on_resize(self) -> None:
        for dock in self.docks.values():
            dock.fit(self.app.size)

    @property
    def tabs(self) -> list[Tab]:
        if not self.workspace.profile and not self.workspace.loading:
            return [TABS["start"], TABS["log"]]
        baseline = self.workspace.baseline
        return [TABS[tab] for tab in (*self.perspective.tabs, *([baseline.tab] if baseline else []))]

    @property
    def dock(self) -> Dock:
        return self.docks[self.tab]

    @property
    def pane(self) -> Pane:
        return self.dock.panes[self.dock.active]

    async def pane_composed(self) -> None:
        if self.tab:
            await self.pane.composed.wait()

    def open(self, path: Path, name: str | None, modelling: Modelling | None = None) -> None:
        """By default the model is set as the project says."""

        def load() -> Opened:
            from tui_advisor.ui.loading import open_result

            return open_result(path, name, modelling)

        self.explorer.in_background(load, self._opened, self._not_opened)

    def _opened(self, opened: Opened) -> None:
        workspace = self.workspace
        baseline = workspace.baseline
        if workspace.profile and opened.path != workspace.path:
            self.chosen_perspective = None
        if opened.path != workspace.path or not workspace.profile:
            self._came_from = []
            self.show_tab("")
        if opened.profile and opened.settings:
            suited = perspective_for(opened.profile.result.passes, opened.settings.accuracy)
            self.perspective = PERSPECTIVES[self.chosen_perspective or suited.id]
        workspace.baseline = None
        same_project = opened.path == workspace.path
        workspace.adopt(opened, self.perspective.offloads)
        if opened.profile:
            from tui_advisor.ui.loading import warm_up

            ahead = partial(warm_up, opened.profile, workspace.projection, workspace.selected)
            self.call_after_refresh(self.explorer.in_background, ahead, self._prepare_tabs)
        if baseline and same_project:
            from tui_advisor.ui.screens.browser import compare_with

            compare_with(self, baseline.path, baseline.profile.result.name)

    def _not_opened(self, error: AdvisorError) -> None:
        if self.workspace.loading:
            self.explorer.exit(error)
        else:
            self.explorer.show_error(error)

    def _workspace_changed(self) -> None:
        if self.tab in [tab.id for tab in self.tabs]:
            self.dock.update_panes()
            self._show_bars()
        else:
            self.show_tab(self.tabs[0].id)
        self.refresh_bindings()

    def _selection_changed(self) -> None:
        def follow() -> None:
            self.following = None
            self.dock.update_panes()

        if self.following:
            self.following.stop()
        self.following = self.set_timer(FOLLOW_DELAY_S, follow)

    def show_tab(self, tab: str, pane: str | None = None) -> None:
        """An empty id shows none."""
        self.app.delay_update(0.01)  # one repaint for both the layout and the focus
        if self.tab and tab != self.tab:
            self.set_focus(None)
            self.dock.display = False
        self.tab = tab
        if not tab:
            return
        if tab not in self.docks:
            self._add_dock(tab)
        self.dock.display = True
        if pane in self.dock.arrangement.panes:
            self.dock.active = pane
        self.dock.arrange_panes()
        self._show_bars()

    def _add_dock(self, tab: str) -> Dock:
        from tui_advisor.ui.panes.base import make_pane

        make = partial(make_pane, workspace=self.workspace)
        dock = self.docks[tab] = Dock(TABS[tab], self.explorer.preferences, make, self.app.size)
        self.mount(dock, before=self.job_bar)
        return dock

    def _prepare_tabs(self, large: bool) -> None:
        """A large result's first tabs are filled unseen, one between two keys, so that no visit has to wait."""
        if large and (tab := next((tab.id for tab in self.tabs[:PREPARED_TABS] if tab.id not in self.docks), None)):
            dock = self._add_dock(tab)
            dock.display = False
            dock.arrange_panes()
            self.set_timer(FOLLOW_DELAY_S, partial(self._prepare_tabs, large))

    def go_to(self, region: int, tab: str | None = None) -> None:
        """By default to the perspective's table. Esc comes back."""
        if not (self.workspace.selected and self.workspace.selected.id == region):
            self.workspace.select(region)
        self.visit(tab or self.perspective.tabs[1])

    def visit(self, tab: str, pane: str | None = None) -> None:
        if tab != self.tab:
            self._came_from.append(self.tab)
        if TABS[tab] not in self.tabs:  # a pane opened with + may lead to another perspective's tab
            self.set_perspective(next(each for each in PERSPECTIVES.values() if tab in each.tabs))
        self.show_tab(tab, pane)

    def set_perspective(self, perspective: Perspective) -> None:
        self.perspective, self.chosen_perspective = perspective, perspective.id
        self.workspace.suggest(perspective.offloads)
        self.workspace.changed()

    def _show_bars(self) -> None:
        workspace = self.workspace
        left, right = Text.assemble((" tui-advisor ", "bold blue")), Text()
        if workspace.profile and workspace.project:
            result = workspace.profile.result
            program, *arguments = result.program.command
            left.append(f" {plain(Path(program).name)} ", "bold").append(plain(shlex.join(arguments)))
            right.append(" snapshot " if workspace.project.read_only else f" {result.name} ", "dim")
            if status := result.main_pass.exit_status:
                right.append(f"exit {status} ", "bold red")
            if not result.complete:
                right.append("partial ", "bold yellow")
            if workspace.baseline:
                right.append(f"vs {plain(workspace.baseline.title)} ", "cyan")
            right.append("· ", "dim").append(f"{self.perspective.title} ")
            if workspace.settings and self.perspective.offloads:
                right.append("· ", "dim").append(f"{plain(workspace.settings.target.name)} ", "green")
                if workspace.settings != workspace.stock_settings:
                    right.append("what-if ", "bold yellow")
        elif workspace.loading:
            left.append(" reading the result…", "dim")
        self._title_bar.set(left, right)
        self._tab_bar.show_tabs(self.tabs, self.tab)
        self._show_hints()

    def _show_hints(self) -> None:
        if self.arranging:
            self._hints.show_keys(ARRANGING_HINTS, [("enter", "Done")])
        elif self.focused and self.focused.has_class("search"):
            self._hints.show_keys([("enter", "Keep"), ("esc", "Clear"), ("!text", "All but")], [])
        else:
            active = list(commands(self.active_bindings.values()))
            shown = [command for command in active if command.binding.show]
            shown += [each for key in HINTED for each in active if each.node is self and each.keys[0] == key]
            shown.sort(key=lambda command: command.keys != ["tab"])
            keys = [
                (command.binding.key_display or key_names(command.keys[:1]), command.binding.description)
                for command in shown
            ]
            if self.tab and self.pane.search_text:
                keys.insert(0, ("esc", "Clear search"))
            self._hints.show_keys(keys, [("?", "Help"), ("q", "Quit")])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action.startswith("arranging_"):
            return self.arranging
        if not self.tab:
            return action == "quit"
        if action == "cancel":
            return bool(self.workspace.job)
        if action == "cycle_panes" or parameters == ("zoom",):
            return len(self.dock.arrangement.panes) > 1
        name = str(parameters[0]) if action == "dialog" else action
        if name in NOT_WHILE_COLLECTING:
            return not self.workspace.job
        return name not in NEED_RESULT or bool(self.workspace.profile)

    def on_tab_bar_picked(self, event: TabBar.Picked) -> None:
        if self.tab:
            self.visit(event.tab)

    def action_tab_number(self, number: int) -> None:
        if number <= len(self.tabs):
            self.visit(self.tabs[number - 1].id)

    def action_turn_tab(self, step: int) -> None:
        self.visit(self.tabs[(self.tabs.index(TABS[self.tab]) + step) % len(self.tabs)].id)

    def action_back(self) -> None:
        if self.pane.end_search():
            return
        if self.dock.zoomed:
            self.dock.zoom()
        elif self._came_from and TABS[tab := self._came_from.pop()] in self.tabs:
            self.show_tab(tab)

    async def action_search(self) -> None:
        """From a pane with nothing to search: what is typed next must not be taken for commands."""
        found = next((name for name, pane in self.dock.panes.items() if pane.display and pane.searchable), None)
        if found:
            self.dock.activate(found)
        else:
            self.visit(self.tabs[1].id)
        await self.pane_composed()
        await self.pane.run_action("start_search")

    def action_cycle_panes(self, step: int) -> None:
        self.dock.cycle(step)

    def action_dock(self, method: str) -> None:
        getattr(self.dock, method)()

    def action_arrange(self) -> None:
        self.arranging = True
        self._show_hints()

    def action_arranging_end(self) -> None:
        self.arranging = False
        self._show_hints()

    def action_arranging_move(self, side: Side) -> None:
        self.dock.move(side)

    def action_arranging_resize(self, sideways: bool, cells: int) -> None:
        self.dock.resize(sideways, cells)

    def action_turn_theme(self) -> None:
        names = list(THEMES)
        self.app.theme = names[(names.index(self.app.theme) + 1) % len(names)]
        self.explorer.preferences.set("theme", self.app.theme)

    def action_toggle_ascii(self) -> None:
        self.explorer.glyphs = Glyphs(not self.explorer.glyphs.ascii)  # strips cache what each filter made of them
        for widget in self.query("*"):
            widget.refresh()

    def action_mark(self) -> None:
        region = self.workspace.selected
        if not region or region.kind != "loop":
            raise AdvisorError("Only loops can be marked.", "Select a loop first.")
        self.workspace.toggle_mark(region)
        marked = self.workspace.is_marked(region)
        self.explorer.say(f"Marked {region.place}. Press r to analyse it in depth." if marked else "Mark removed.")

    def action_cancel(self) -> None:
        assert self.workspace.job
        self.workspace.job.cancel()

    def action_dialog(self, where: str) -> None:
        """`where` is "module:function" under ui/screens. The function is given this screen."""
        resolve_name(f"{__package__}.{where}")(self)

    def action_quit(self) -> None:
        if not self.workspace.job:
            self.app.exit()
            return
        from tui_advisor.ui.screens.dialogs import Menu, Option

        stop = Option("Stop it and quit", self.app.exit, "finished analyses are kept")
        self.app.push_screen(Menu("An analysis is running", [stop, Option("Stay", lambda: None)]))
