"""The keys that work on every tab. Help, hints and the palette are made from these and from the focused pane's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from textual.binding import ActiveBinding, Binding
from textual.dom import DOMNode


def _key(keys: str, action: str, hint: str, help: str) -> Binding:
    return Binding(keys, action, hint, tooltip=help, show=False)


def _dialog(where: str) -> str:
    return f"dialog('{where}')"


ACTIONS: dict[str, list[Binding]] = {
    "Look around": [
        _key("right_square_bracket", "turn_tab(1)", "Next tab", "Next tab; a digit goes to that tab"),
        _key("left_square_bracket", "turn_tab(-1)", "Previous tab", "Previous tab"),
        _key("tab", "cycle_panes(1)", "Pane", "Next pane"),
        _key("shift+tab", "cycle_panes(-1)", "Previous pane", "Previous pane"),
        _key("escape,backspace", "back", "Back", "End the search or the zoom, or go back a tab"),
        _key("i", _dialog("help:explain"), "Explain", "Explain the marked column and the selected loop's verdict"),
        _key("slash", "search", "Search", "Search this pane, or else the nearest table"),
        _key("p", _dialog("menus:choose_perspective"), "Perspective", "Choose the perspective"),
        _key("t", _dialog("menus:choose_target"), "Target", "Choose the GPU to model"),
    ],
    "Collect": [
        _key("r", _dialog("collecting:choose_analysis"), "Run", "Run an analysis; shows the command first"),
        _key("X", "cancel", "Cancel run", "Cancel the running analysis"),
        _key("m", "mark", "Mark", "Mark the selected loop for deeper analysis"),
        _key("comma", _dialog("settings:edit_settings"), "Settings", "Project settings"),
        _key("b", _dialog("browser:browse"), "Browse", "Browse projects and results"),
        _key("c", _dialog("browser:choose_baseline"), "Compare", "Compare with another result"),
        _key("S", _dialog("export:save_snapshot"), "Snapshot", "Save a read-only snapshot"),
    ],
    "Take away": [
        _key("e", _dialog("export:edit_source"), "Edit", "Open $EDITOR at the selected line"),
        _key("y", _dialog("export:copy"), "Copy", "Copy the row, line or directive"),
        _key("P,ctrl+s", _dialog("export:save_view"), "Save", "Save the pane as text"),
    ],
    "Panes": [
        _key("z", "dock('zoom')", "Zoom", "Zoom the pane, or undo that"),
        _key("minus", "dock('collapse')", "Collapse", "Collapse the pane to its title, or undo that"),
        _key("x", "dock('close')", "Close", "Close the pane"),
        _key("plus", _dialog("menus:choose_pane"), "Open pane", "Open a pane in this tab"),
        _key("w", "arrange", "Arrange", "Move and resize panes; or drag a title or an edge"),
        _key("W", "dock('reset')", "Reset layout", "Reset this tab's layout"),
    ],
    "Explorer": [
        _key("T", "turn_theme", "Theme", "Next theme: dark, light, the terminal's own colours"),
        _key("U", "toggle_ascii", "ASCII", "Draw with ASCII alone, or with Unicode"),
        _key("colon,ctrl+p", "app.find_command", "Commands", "Find any command by name"),
        _key("ctrl+l", "app.redraw", "Redraw", "Draw the whole screen again"),
        _key("ctrl+z", "app.suspend_process", "Suspend", "Suspend to the shell; fg returns"),
        _key("question_mark,f1", _dialog("help:show_help"), "Help", "Help"),
        _key("q,ctrl+c", "quit", "Quit", "Quit"),
    ],
}
HINTED = ("tab", "i", "r", "p", "c", "S", "z", "b", "e", "comma", "w", "colon")  # as many as fit, in this order
NEED_RESULT = {
    *("mark", "help:explain", "menus:choose_perspective", "menus:choose_target", "menus:choose_pane"),
    *("browser:choose_baseline", "export:save_snapshot", "export:edit_source"),
}
NOT_WHILE_COLLECTING = {"collecting:choose_analysis", "browser:browse"}
TAB_KEYS = [Binding(str(digit), f"tab_number({digit})", show=False) for digit in range(1, 10)]

# While panes are being arranged, these take the place of the keys of the focused pane.
ARRANGING_KEYS = [
    Binding(keys, f"arranging_{action}", show=False, priority=True)
    for keys, action in {
        "left,h": "move('left')",
        "right,l": "move('right')",
        "up,k": "move('up')",
        "down,j": "move('down')",
        "shift+left,H": "resize(True, -4)",
        "shift+right,L": "resize(True, 4)",
        "shift+up,K": "resize(False, -2)",
        "shift+down,J": "resize(False, 2)",
        "enter,escape,q,w": "end",
    }.items()
]
ARRANGING_HINTS = [("←↓↑→", "Move"), ("H L", "Width"), ("K J", "Height"), ("tab", "Pane"), ("W", "Reset")]

_KEY_NAMES = {
    **{"left": "←", "right": "→", "up": "↑", "down": "↓", "escape": "esc", "f1": "F1", "question_mark": "?"},
    **{"slash": "/", "comma": ",", "colon": ":", "plus": "+", "minus": "-", "equals_sign": "=", "underscore": "_"},
    **{"less_than_sign": "<", "greater_than_sign": ">", "left_square_bracket": "[", "right_square_bracket": "]"},
}


def key_names(keys: Iterable[str]) -> str:
    return " ".join(_KEY_NAMES.get(key, key) for key in keys)


@dataclass(frozen=True)
class Command:
    node: DOMNode
    binding: Binding
    keys: list[str]

    @property
    def help(self) -> str:
        return self.binding.tooltip or self.binding.description


def commands(active: Iterable[ActiveBinding]) -> Iterator[Command]:
    """One for each action, with all its keys. Those of the focused pane come first."""
    found: dict[tuple[DOMNode, str], Command] = {}
    for node, binding, _, _ in active:
        if binding.description and not binding.system:
            found.setdefault((node, binding.action), Command(node, binding, [])).keys.append(binding.key)
    yield from found.values()
