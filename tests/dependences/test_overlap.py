"""The stride test against plain enumeration."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from tui_advisor.analysis.dependences.overlap import Sweep, least_distance, neighbours_meet

STEPS = st.sampled_from([-40, -8, 0, 4, 8, 16, 40])
SWEEPS = st.builds(
    Sweep,
    st.integers(0, 30).map(lambda n: 4 * n),
    st.sampled_from([4, 8]),
    STEPS,
    st.lists(st.tuples(STEPS, st.integers(1, 3)), max_size=2).map(tuple),
)


def touched(sweep, trip):
    offsets = product(*([step * n for n in range(count)] for step, count in sweep.inner))
    return {sweep.origin + sweep.step * trip + sum(each) + byte for each in offsets for byte in range(sweep.size)}


@settings(derandomize=True, max_examples=400, deadline=None)
@given(SWEEPS, SWEEPS, st.integers(2, 6))
def test_it_finds_a_meeting_exactly_when_there_is_one(first, second, trips):
    pairs = product(range(trips), repeat=2)
    distances = {later - earlier for earlier, later in pairs if touched(first, earlier) & touched(second, later)} - {0}
    found = least_distance(first, second, trips)
    assert found in distances if distances else found is None
    assert neighbours_meet(first, second, trips) == bool(distances & {1, -1})


def test_columns_of_a_large_matrix_never_meet():
    column = Sweep(0, 8, 8, ((80_000, 10_000),))
    assert least_distance(column, Sweep(80_000, 8, 8, ((80_000, 9_999),)), 10_000) is None
