"""Footprints against counting, and the kernel model against the microbenchmarks."""

import importlib.util
import itertools
import math
import statistics
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui_advisor.analysis.offload.footprint import granules, request


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.tuples(st.integers(4, 12), st.integers(1, 6), st.integers(1, 4)),
    st.sets(st.tuples(st.just(0), st.integers(-2, 2), st.integers(-2, 2)), min_size=1),
)
def test_a_stencil_touches_what_counting_finds(trips, neighbours):
    steps = (8, 256, 8192)
    offsets = tuple(sum(map(math.prod, zip(each, steps, strict=True))) for each in neighbours)
    points = itertools.product(*map(range, trips))
    counted = {
        (sum(map(math.prod, zip(point, steps, strict=True))) + offset) // 32 for point in points for offset in offsets
    }
    assert granules(tuple(zip(steps, trips, strict=True)), offsets, 8, 32, 32) == len(counted)


@pytest.mark.parametrize(
    ("step", "clocks", "sectors"), [(0, 1, 1), (4, 1, 4), (8, 2, 8), (12, 1, 12), (128, 32, 32), (132, 8, 32)]
)
def test_a_warp_pays_for_bank_conflicts_and_lines(step, clocks, sectors):
    found = request([lane * step for lane in range(32)], 4)
    assert (found.l1_clocks, found.sectors) == (clocks, sectors)


def test_the_model_still_fits_the_microbenchmarks():
    spec = importlib.util.spec_from_file_location("fit", Path(__file__).parents[2] / "benchmarks" / "offload_fit.py")
    fit = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(fit)
    for family, errors in fit.by_family(list(fit.microbenchmarks())).items():
        assert math.exp(statistics.fmean(errors)) < 1.25, family
