"""Panes, help, themes and the ways out of the explorer."""

import contextlib
from pathlib import Path

from tui_advisor.ui.actions import ACTIONS, key_names


def region_of(user, pane):
    return user.main.dock.panes[pane].region


async def test_panes_by_keyboard_are_remembered_and_reset(explore, project):
    async with explore(project, (120, 35)) as user:
        await user.press("2", "z")
        assert "Details" not in user.screen
        await user.press("z", "-")
        assert region_of(user, "regions").height == 1
        await user.press("-", "w")
        height = region_of(user, "regions").height
        await user.press("J")
        assert region_of(user, "regions").height == height + 2
        await user.press("K", "tab")
        assert region_of(user, "regions").height == height
        width = region_of(user, "details").width
        await user.press("L", "L", "H")
        assert region_of(user, "details").width == width + 4
        await user.press("right", "right")
        assert region_of(user, "details").x > region_of(user, "source").x
        await user.press("left", "down")
        assert region_of(user, "details").y > region_of(user, "source").y
        await user.press("W", "up", "up", "enter")
        assert user.main.dock.arrangement.stack_of("details").panes == ["regions", "details"]
        await user.press("x")
        assert "Details" not in user.screen
    async with explore(project, (120, 35)) as user:
        await user.press("2")
        assert "Details" not in user.screen
        await user.press("+", "1")
        assert user.main.pane.name == "details" and "Speed-up" in user.main.pane.as_text()
        await user.press("W")
        assert region_of(user, "regions").height == height
        await user.pilot.resize_terminal(80, 24)
        await user.settle()
        assert region_of(user, "details").width == 80


async def test_panes_by_mouse(explore, project):
    async with explore(project, (120, 35)) as user:

        async def drag(start, end):
            await user.pilot.mouse_down(offset=start)
            await user.pilot.hover(offset=end)
            await user.pilot.mouse_up(offset=end)
            await user.settle()

        await user.pilot.click(offset=(user.screen.splitlines()[1].index("Regions"), 1))
        await user.settle()
        source = region_of(user, "source")
        await drag((source.x, source.y + 3), (source.x - 10, source.y + 3))
        assert region_of(user, "source").width == source.width + 10
        await drag((source.x - 10 + 4, source.y), (118, 8))
        assert region_of(user, "source").offset == (60, 2)
        await user.pilot.click(offset=(20, 6))
        await user.settle()
        assert user.workspace.selected is user.main.dock.panes["regions"].table.items[1]


async def test_a_damaged_layout_file_is_ignored(explore, project, tmp_path):
    file = tmp_path / ".config/tui-advisor/explorer.json"
    file.parent.mkdir(parents=True)
    file.write_text('{"theme": [], "layout.summary.small": {"parts": [], "weight": 1, "across": 0}}')
    async with explore(project) as user:
        assert "Top offloaded" in user.screen


async def test_help_palette_perspective_and_theme(explore, project):
    async with explore(project) as user:
        await user.press("4", "?")
        help = user.app.screen.document.as_text()
        assert "hottest path" in help and "Save a read-only snapshot" in help
        await user.press("q", "p")
        await user.choose("CPU Roofline")
        await user.press("2", "f", "f", "f")
        assert "Survey" in user.screen and 23 in user.rows and 13 not in user.rows
        await user.press(":", *"Next theme")
        await user.until(lambda: user.app.screen.query_one("CommandList").option_count)
        await user.press("enter")
        await user.until(lambda: user.app.theme == "light")
        await user.press("T", "U")
        assert user.app.theme == "terminal" and user.screen.isascii()
        await user.press("q")
        assert user.app._exit


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs/explorer.md").read_text()
    for binding in (binding for group in ACTIONS.values() for binding in group):
        assert f"`{key_names(binding.key.split(',')[:1])}`" in manual


async def test_a_demo_runs_from_the_start_screen(explore, can_collect, tmp_path):
    async with explore(tmp_path) as user:
        await user.choose("three_loops")
        await user.until(lambda: user.workspace.job.progress)
        assert user.workspace.job.request.command == [f"{tmp_path}/advisor-project/demo/three_loops/three_loops"]
        await user.shows("Survey")


async def test_copy_save_and_edit(explore, project, collected, tmp_path, monkeypatch):
    editor = tmp_path / "editor"
    editor.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/edited\n')
    editor.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(editor))
    async with explore(project) as user:
        monkeypatch.setattr(user.app, "suspend", contextlib.nullcontext)  # the pilot has no terminal to hand over
        await user.press("2", "y")
        assert "mixed.c:13" in user.app.clipboard and "Speed-up: " in user.app.clipboard
        await user.press("P", "enter")
        assert "mixed.c:23" in (tmp_path / "regions.txt").read_text()
        await user.press("P")
        await user.fill("regions.txt")
        await user.press("enter")
        assert "exists" in user.screen
        await user.press("escape", "3", "j", "e")
        assert (tmp_path / "edited").read_text() == f"+14 {collected}/mixed.c\n"
        monkeypatch.setenv("VISUAL", "no-such-editor")
        await user.press("e")
        assert "Cannot start the editor" in user.screen
