import asyncio
import gc
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from textual import events
from textual.keys import _character_to_key, key_to_character

from tui_advisor import demo_projects
from tui_advisor.ui.app import GC_THRESHOLD, Explorer

SOURCE = Path(__file__).parents[1] / "programs/ui/mixed.c"


@pytest.fixture(scope="session")
def collected(build, collect, tmp_path_factory):
    """A folder with mixed.c, and the project of its one collection."""
    folder = tmp_path_factory.mktemp("mixed")
    program = build(shutil.copy(SOURCE, folder), "-fno-math-errno", "-lm")
    collect(program, analysis="offload", project=folder / "advisor-project")
    return folder


@pytest.fixture
def project(collected, tmp_path):
    return shutil.copytree(collected / "advisor-project", tmp_path / "advisor-project")


class User:
    """Presses keys and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.main, self.workspace = self.app.main, self.app.workspace

    @property
    def busy(self):
        return self.app.background_tasks or self.app._batch_count or self.workspace.loading or self.main.following

    async def settle(self):
        await self.pilot.pause(0)
        await self.until(lambda: not self.busy)
        await self.pilot.pause(0)
        await self.pilot.pause(0)

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition() and not self.app._exit:
                await self.pilot.pause(0.01)

    async def press(self, *keys):
        """As the pilot's own, without its fixed waits."""
        for key in keys:
            key = _character_to_key(key) if len(key) == 1 else key
            self.app.post_message(events.Key(key, key_to_character(key)))
            await self.pilot.pause(0)
            await self.pilot.pause(0)
        await self.settle()

    async def fill(self, text):
        await self.press("end", "ctrl+u")
        self.app.post_message(events.Paste(str(text)))
        await self.settle()

    async def choose(self, label):
        """An item of the open menu, or of the focused pane."""
        document = (self.main.pane if self.app.screen is self.main else self.app.screen).document
        for _ in range(60):
            if label in document.cursor_text():
                return await self.press("enter")
            await self.press("down")
        raise AssertionError(f"no {label} in\n{self.screen}")

    async def click(self, text, times=1):
        """On the first place where the screen has this text."""
        y, row = next((y, row) for y, row in enumerate(self.screen.splitlines()) if text in row)
        await self.pilot.click(offset=(row.index(text), y), times=times)
        await self.settle()

    async def shows(self, text):
        async with asyncio.timeout(60):
            while text not in self.screen:
                await self.pilot.pause(0.02)

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def selected(self):
        return self.workspace.selected.line

    @property
    def rows(self):
        """The source line of each row of the focused table."""
        pane = self.main.pane
        return [pane.profile.regions[pane.region_of(item)].line for item in pane.table.items]


@pytest.fixture
def explore(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)

    usual = gc.get_threshold()
    gc.set_threshold(GC_THRESHOLD)

    @asynccontextmanager
    async def explore(path, size=(80, 24), ascii=False):
        app = Explorer(Path(path))
        app.glyphs.ascii = ascii
        async with app.run_test(size=size, notifications=False) as pilot:
            user = User(pilot)
            await user.settle()
            yield user

    yield explore
    gc.set_threshold(*usual)


@pytest.fixture
def recorded():
    """A demo's stored result, by name."""
    return lambda name: Path(demo_projects.__file__).with_name(f"{name}.tuiadvisor")
