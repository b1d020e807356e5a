"""One tab: its panes, placed by an `Arrangement` that the user can change with keys or the mouse."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from textual import events
from textual.geometry import Offset, Region, Size, Spacing
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.strip import Strip
from textual.widget import Widget

from tui_advisor.ui.arrangement import Arrangement, Side, Split, Stack, from_json, stacks_in, to_json
from tui_advisor.ui.perspectives import PANES, Tab, size_class
from tui_advisor.ui.preferences import Preferences

if TYPE_CHECKING:
    from tui_advisor.ui.panes.base import Pane

LEAST_FITTED = 7  # lines
LEAST_SPLIT = 100  # columns, for two panes side by side


class _DockLayout(Layout):
    name = "dock"

    def arrange(self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True) -> ArrangeResult:
        assert isinstance(parent, Dock)
        return [
            WidgetPlacement(region, Offset(), Spacing(), parent.panes[stack.front])
            for stack, region in parent.places(size.region).items()
            if parent.panes.get(stack.front) in children
        ]


class Dock(Widget):
    """Panes are made when first seen and stay its direct children, so a move mounts nothing and loses no state."""

    def __init__(self, tab: Tab, preferences: Preferences, make_pane: Callable[[str], "Pane"], screen: Size) -> None:
        super().__init__()
        self.tab = tab
        self.panes: dict[str, Pane] = {}
        self.zoomed = False
        self._preferences = preferences
        self._make_pane = make_pane
        self._dock_layout = _DockLayout()
        self._size_class = size_class(screen)
        self._as_shipped = True  # the user has not changed the layout
        self.arrangement = self._recall()
        self.active = next(stacks_in(self.arrangement.root)).front
        self._dragged: tuple[str, str] | None = None  # a pane, and "title", "left" or "top": what it is held by

    @property
    def layout(self) -> Layout:
        return self._dock_layout

    def render_lines(self, crop: Region) -> list[Strip]:
        """Panes cover nearly all of it, so it is spared the styling of each line."""
        blank = Strip.blank(crop.width, self.rich_style)
        for line_filter in self.get_line_filters():
            blank = blank.apply_filter(line_filter, self.background_colors[1])
        return [blank] * crop.height

    @property
    def _preference(self) -> str:
        return f"layout.{self.tab.id}.{self._size_class}"

    @property
    def closed(self) -> list[str]:
        return [pane for pane in PANES if pane not in self.arrangement.panes]

    @property
    def own_panes(self) -> list[str]:
        return Arrangement(self.tab.layout(self._size_class)).panes

    def _recall(self) -> Arrangement:
        with suppress(KeyError, TypeError, ValueError):
            saved = Arrangement(from_json(self._preferences.get(self._preference)))
            if len(set(saved.panes) & PANES.keys()) == len(saved.panes):
                self._as_shipped = False
                return saved
        self._as_shipped = True
        return Arrangement(from_json(to_json(self.tab.layout(self._size_class))))

    def places(self, area: Region) -> dict[Stack, Region]:
        if self._as_shipped and area.height:
            self._fit_top_pane(area.height)
        return {self.arrangement.stack_of(self.active): area} if self.zoomed else self.arrangement.place(area)

    def _fit_top_pane(self, height: int) -> None:
        """A short table leaves the rest of its share to the panes below."""
        root, usual = self.arrangement.root, self.tab.layout(self._size_class)
        if isinstance(root, Split) and isinstance(usual, Split) and not root.across:
            top, *rest = root.parts
            pane = self.panes.get(top.front) if isinstance(top, Stack) else None
            top.weight = usual.parts[0].weight
            if pane and pane.most_lines and (wanted := max(pane.most_lines + 2, LEAST_FITTED)) < height:
                top.weight = min(top.weight, sum(part.weight for part in rest) * wanted / (height - wanted))

    def fit(self, screen: Size) -> None:
        if size_class(screen) != self._size_class:
            self._size_class = size_class(screen)
            self.arrangement = self._recall()
            self.arrange_panes()

    def arrange_panes(self) -> None:
        if self.active not in self.arrangement.panes:
            self.active = self.arrangement.panes[0]
        self.arrangement.stack_of(self.active).front = self.active
        fronts = {stack.front: stack for stack in self.places(self.size.region)}
        for name in fronts:
            if name not in self.panes:
                self.panes[name] = self._make_pane(name)
                self.mount(self.panes[name])
        for name, pane in self.panes.items():
            pane.display = name in fronts
            if stack := fronts.get(name):
                pane.frame(stack.panes, collapsed=stack.collapsed and not self.zoomed, zoomed=self.zoomed)
        self.place_again()
        if self.display:
            self.update_panes()
            self.panes[self.active].take_focus()
            self.refresh_bindings()  # Tab and zoom need a second pane

    def place_again(self) -> None:
        self._arrangement_cache.clear()
        self.refresh(layout=True)

    def update_panes(self) -> None:
        for pane in self.panes.values():
            if pane.display:
                pane.catch_up()

    def _changed(self) -> None:
        self._as_shipped = False
        self._preferences.set(self._preference, to_json(self.arrangement.root))
        self.arrange_panes()

    def activate(self, pane: str) -> None:
        self.active = pane
        self.arrange_panes()

    def cycle(self, step: int) -> None:
        panes = self.arrangement.panes
        self.activate(panes[(panes.index(self.active) + step) % len(panes)])

    def zoom(self) -> None:
        self.zoomed = not self.zoomed
        self.arrange_panes()

    def collapse(self) -> None:
        stack = self.arrangement.stack_of(self.active)
        stack.collapsed, self.zoomed = not stack.collapsed, False
        self._changed()

    def close(self) -> None:
        if len(self.arrangement.panes) == 1:
            self.notify("A tab keeps its last pane.")
            return
        self.arrangement.close(self.active)
        self.zoomed = False
        self._changed()

    def reopen(self, pane: str) -> None:
        stacks = list(stacks_in(self.arrangement.root))
        self.arrangement.drop(pane, stacks[-1], None if len(stacks) > 1 else "down")
        self.active, self.zoomed = pane, False
        self._changed()

    def toggle_beside(self, pane: str) -> None:
        if pane in self.arrangement.panes:
            self.arrangement.close(pane)
        else:
            side: Side = "right" if self.panes[self.active].outer_size.width >= LEAST_SPLIT else "down"
            self.arrangement.drop(pane, self.arrangement.stack_of(self.active), side)
        self.zoomed = False
        self._changed()

    def move(self, side: Side) -> None:
        self.zoomed = False
        self.arrangement.move(self.active, side, self.size.region)
        self._changed()

    def resize(self, sideways: bool, cells: int) -> None:
        self.zoomed = False
        self.arrangement.resize(self.active, sideways, cells, self.size.region)
        self._changed()

    def reset(self) -> None:
        self._preferences.set(self._preference, None)
        self.arrangement, self.zoomed = self._recall(), False
        self.arrange_panes()

    def on_descendant_focus(self) -> None:
        self.active = next((name for name, pane in self.panes.items() if pane.has_focus_within), self.active)

    def _under(self, event: events.MouseEvent) -> tuple[Stack, Region, Offset] | None:
        point = event.screen_offset - self.region.offset
        places = self.places(self.size.region).items()
        return next(((stack, region, point) for stack, region in places if region.contains_point(point)), None)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """A title picks its pane up; the rest of the top edge, and the left edge, resize it."""
        if not (found := self._under(event)):
            return
        stack, region, point = found
        if point.y == region.y:
            titled = self.panes[stack.front].title_at(point.x - region.x)
            self._dragged = (titled, "title") if titled else (stack.front, "top")
        elif point.x == region.x:
            self._dragged = (stack.front, "left")
        else:
            return
        self.activate(self._dragged[0])
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if not self._dragged or self.zoomed:
            return
        name, held_by = self._dragged
        if held_by == "title":
            found = self._under(event)
            for other, pane in self.panes.items():
                pane.set_class(bool(found and found[0].front == other != name), "-drop-target")
            return
        by = self.panes[name].region.offset - event.screen_offset
        sideways, self._as_shipped = held_by == "left", False
        self.arrangement.resize(name, sideways, by.x if sideways else by.y, self.size.region, leading_edge=True)
        self.arrange_panes()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if not self._dragged:
            return
        (name, held_by), self._dragged = self._dragged, None
        self.release_mouse()
        for pane in self.panes.values():
            pane.remove_class("-drop-target")
        if held_by == "title" and not self.zoomed and (found := self._under(event)):
            stack, region, point = found
            if point.y == region.y and name in stack.panes:
                return
            self.arrangement.drop(name, stack, None if point.y == region.y else _nearest_side(region, point))
        self._changed()


def _nearest_side(region: Region, point: Offset) -> Side | None:
    """None in the middle."""
    x, y = (point.x - region.x) / region.width, (point.y - region.y) / region.height
    distances: dict[Side, float] = {"left": x, "right": 1 - x, "up": y, "down": 1 - y}
    side = min(distances, key=distances.__getitem__)
    return side if distances[side] < 0.25 else None
