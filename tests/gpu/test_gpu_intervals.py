import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tui_advisor.analysis.gpu.intervals import Intervals

SPANS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=8)


def both(spans):
    starts, ends = ([span[side] for span in spans] for side in (0, 1))
    return Intervals.union(starts, ends), {moment for span in spans for moment in range(*span)}


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(SPANS, SPANS)
def test_intervals_behave_as_sets_of_moments(first, second):
    (a, in_a), (b, in_b) = both(first), both(second)
    times = np.arange(-1, 42)
    for intervals, moments in ((a & b, in_a & in_b), (a | b, in_a | in_b), (a - b, in_a - in_b)):
        assert set(times[intervals.holds(times)].tolist()) == moments
        assert intervals.before(times).tolist() == [sum(moment < time for moment in moments) for time in times]
        assert (intervals.end > intervals.start).all()
