from hypothesis import given, settings
from hypothesis import strategies as st
from textual.geometry import Region

from tui_advisor.ui.arrangement import Arrangement, across, down, from_json, stack, to_json
from tui_advisor.ui.perspectives import PANES, TABS

AREA = Region(0, 0, 120, 32)
pane = st.sampled_from("abcde")
side = st.sampled_from(["left", "right", "up", "down"])
change = st.one_of(
    st.tuples(st.just("move"), pane, side),
    st.tuples(st.just("drop"), pane, pane, st.none() | side),
    st.tuples(st.just("resize"), pane, st.booleans(), st.integers(-200, 200)),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(change, max_size=12))
def test_panes_always_tile_the_tab_and_survive_saving(changes):
    arrangement = Arrangement(down(stack("a"), across(stack("b", "c"), stack("d", "e"))))
    for kind, name, *rest in changes:
        if kind == "drop":
            arrangement.drop(name, arrangement.stack_of(rest[0]), rest[1])
        else:
            getattr(arrangement, kind)(name, *rest, AREA)
    places = list(arrangement.place(AREA).values())
    assert sorted(arrangement.panes) == list("abcde")
    assert sum(place.area for place in places) == AREA.area
    assert not any(one.intersection(other).area for index, one in enumerate(places) for other in places[:index])
    assert list(Arrangement(from_json(to_json(arrangement.root))).place(AREA).values()) == places


def test_every_tab_names_known_panes_once():
    for tab in TABS.values():
        for size in ("small", "medium", "large"):
            panes = Arrangement(tab.layout(size)).panes
            assert len(set(panes) & PANES.keys()) == len(panes)
