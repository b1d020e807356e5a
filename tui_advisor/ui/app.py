"""The explorer."""

import asyncio
import ctypes
import gc
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from textual import events
from textual.app import App, SystemCommand
from textual.filter import LineFilter
from textual.message import Message
from textual.screen import Screen

from tui_advisor.errors import AdvisorError
from tui_advisor.ui.actions import commands, key_names
from tui_advisor.ui.appearance import DARK_PALETTE, LIGHT_PALETTE, THEMES, Glyphs, locale_is_ascii
from tui_advisor.ui.driver import RemoteDriver
from tui_advisor.ui.preferences import Preferences
from tui_advisor.ui.screens.main import MainScreen
from tui_advisor.ui.workspace import Workspace

if TYPE_CHECKING:
    from tui_advisor.ui.loading import Modelling

T = TypeVar("T")
GC_THRESHOLD = 50_000  # a repaint makes thousands of objects, which Python's default would keep looking through
# Left to itself, glibc keeps the memory of freed arrays, and apart for each thread.
MALLOC_OPTIONS = {-3: 1 << 17, -8: 1}  # M_MMAP_THRESHOLD and M_ARENA_MAX


def _folder_to_browse(path: Path) -> Path:
    holds_projects = path.is_dir() and not (path / "project.json").exists()
    return path if holds_projects else path.parent


class Explorer(App[AdvisorError], inherit_bindings=False):
    """Its return value is the reason why the result named at the start could not be opened."""

    CSS_PATH = "explorer.tcss"
    TITLE = "tui-advisor"
    ENABLE_COMMAND_PALETTE = False  # its keys are among ours
    ESCAPE_TO_MINIMIZE = False
    NOTIFICATION_TIMEOUT = 4

    class Finished(Message):
        def __init__(self, finish: Callable[[], object]) -> None:
            super().__init__()
            self.finish = finish

    def __init__(self, path: Path, result: str | None = None, modelling: "Modelling | None" = None) -> None:
        self.glyphs = Glyphs(locale_is_ascii())
        super().__init__(driver_class=RemoteDriver)
        self.animation_level = "none"
        self.preferences = Preferences()
        self.workspace = Workspace(path.absolute(), _folder_to_browse(path.absolute()))
        self.first_request = (result, modelling)
        self.background_tasks = 0
        self.main = MainScreen(self)
        self.ansi_theme_dark, self.ansi_theme_light = DARK_PALETTE, LIGHT_PALETTE
        for theme in THEMES.values():
            self.register_theme(theme)
        few_colours = self.no_color or self.console.color_system == "standard"
        saved = self.preferences.get("theme")
        self.theme = "terminal" if few_colours else saved if saved in list(THEMES) else "dark"

    def get_default_screen(self) -> MainScreen:
        return self.main

    def get_line_filters(self) -> Sequence[LineFilter]:
        if self.no_color:
            # Textual's choice would turn colours into greys, and still send them.
            from textual.filter import NoColor

            return [NoColor(), self.glyphs]
        return [*super().get_line_filters(), self.glyphs]

    def on_mount(self) -> None:
        if not self.is_headless:
            for number in (signal.SIGHUP, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    def on_resize(self) -> None:
        self.action_redraw()

    def action_redraw(self) -> None:
        if isinstance(self._driver, RemoteDriver):
            self._driver.frames.forget()
        self.screen.refresh()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for tab in self.main.tabs:
            yield SystemCommand(f"Tab: {tab.title}", "", partial(self.main.show_tab, tab.id))
        for command in commands(screen.active_bindings.values()):
            run = partial(self.run_action, command.binding.action, command.node)
            yield SystemCommand(f"{command.help}  ({key_names(command.keys)})", "", run)

    async def action_find_command(self) -> None:
        from textual.command import CommandInput, CommandPalette

        if self.screen is self.main and self.main.tab:
            palette = CommandPalette(placeholder="Type a command", id="--command-palette")
            await self.push_screen(palette)
            palette.query_one(CommandInput).cursor_blink = False

    async def on_event(self, event: events.Event) -> None:
        """Finishes with one key before the next. A slow link delivers several at once, and Textual would send them all
        to the widget that had the focus at first."""
        if isinstance(event, events.Key) and not event.is_forwarded and self.screen is self.main:
            typing = self.focused and self.focused.has_class("search")
            if not typing and (await self._check_bindings(event.key, True) or await self._check_bindings(event.key)):
                await self.main.pane_composed()
                return
        await super().on_event(event)

    async def _dispatch_action(self, namespace: Any, action_name: str, params: Any) -> bool:
        try:
            return await super()._dispatch_action(namespace, action_name, params)
        except AdvisorError as error:
            self.show_error(error)
            return True

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except AdvisorError as error:
            self.show_error(error)

    def show_error(self, error: AdvisorError) -> None:
        from tui_advisor.ui.screens.dialogs import error_page

        self.push_screen(error_page(error))

    def say(self, text: str) -> None:
        self.notify(text, markup=False)

    def in_background(
        self, work: Callable[[], T], done: Callable[[T], object], failed: Callable[[AdvisorError], object] | None = None
    ) -> None:
        """`done` and `failed` run in the app's thread. Quitting does not wait for `work`, as it would for a worker."""

        def reraise(error: Exception) -> None:
            raise error

        def run() -> None:
            finish: Callable[[], object]
            try:
                finish = partial(done, work())
            except AdvisorError as error:
                finish = partial(failed or self.show_error, error)
            except Exception as error:
                finish = partial(reraise, error)
            self.post_message(self.Finished(finish))

        self.background_tasks += 1
        Thread(target=run, daemon=True).start()

    def on_explorer_finished(self, event: Finished) -> None:
        self.attempt(event.finish)
        self.background_tasks -= 1

    def on_unmount(self) -> None:
        if job := self.workspace.job:
            job.cancel()
            job.wait()


def explore(path: Path, result: str | None, modelling: "Modelling", perspective: str | None) -> None:
    gc.set_threshold(GC_THRESHOLD)
    for option, value in MALLOC_OPTIONS.items() if sys.platform == "linux" else ():
        ctypes.CDLL(None).mallopt(option, value)
    app = Explorer(path, result, modelling)
    app.main.chosen_perspective = perspective
    if error := app.run():
        raise error
    if app.return_code:
        raise SystemExit(app.return_code)
