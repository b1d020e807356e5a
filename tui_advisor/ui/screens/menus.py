"""Small menus of the main screen."""

from dataclasses import replace
from functools import partial

from tui_advisor.analysis.units import rate
from tui_advisor.devices.targets import Target, all_targets
from tui_advisor.ui.perspectives import PANES, PERSPECTIVES
from tui_advisor.ui.screens.dialogs import Menu, Option
from tui_advisor.ui.screens.main import MainScreen
from tui_advisor.ui.workspace import Workspace


def choose_perspective(main: MainScreen) -> None:
    options = [
        Option(each.title, partial(main.set_perspective, each), each.question, each is main.perspective)
        for each in PERSPECTIVES.values()
    ]
    main.app.push_screen(Menu("Perspective", options))


def choose_pane(main: MainScreen) -> None:
    """This tab's own panes come first."""
    dock = main.dock
    usable = (pane for pane in dock.closed if pane in dock.own_panes or not main.workspace.missing(PANES[pane].needs))
    useless = {"start", "compare", "gpu-compare"} - {main.workspace.baseline and main.workspace.baseline.tab}
    panes = sorted(set(usable) - useless, key=lambda pane: (pane not in dock.own_panes, PANES[pane].title))
    options = [
        Option(PANES[pane].title, partial(dock.reopen, pane), "closed" * (pane in dock.own_panes)) for pane in panes
    ]
    main.app.push_screen(Menu("Open a pane in this tab", options))


def use_target(workspace: Workspace, target: Target) -> None:
    assert workspace.settings
    workspace.model(replace(workspace.settings, target=target))


def choose_target(main: MainScreen) -> None:
    assert main.workspace.settings
    options = [
        Option(
            each.name,
            partial(use_target, main.workspace, each),
            f"{each.title}, {rate(each.memory_gb_per_s * 1e9)}, {each.basis}",
            each.name == main.workspace.settings.target.name,
        )
        for each in all_targets()
    ]
    main.app.push_screen(Menu("Model on", options))
