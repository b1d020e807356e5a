import runpy
from pathlib import Path

import pytest

from tui_advisor.analysis import units
from tui_advisor.analysis.names import instance_names, short_name


@pytest.mark.parametrize(
    ("whole", "short"),
    [
        ("solve.constprop.0", "solve"),
        ("void lib::grid::Field<double, std::allocator<double> >::update<3>(int, char const*) const", "Field::update"),
        ("bool std::operator< <int>(std::pair<int, int> const&)", "std::operator<"),
        ("main::{lambda(int)#2}::operator()(int) const", "main::lambda#2"),
        ("(anonymous namespace)::step(float*) [clone .isra.0]", "step"),
        ("Matrix::operator[](unsigned long)", "Matrix::operator[]"),
        ("[unknown code]", "[unknown code]"),
        ("broken<(", "broken<("),
    ],
)
def test_short_names(whole, short):
    assert short_name(whole) == short


@pytest.mark.parametrize(
    "shown",
    [
        {"Sys<float>::force()": "Sys<float>::force", "Sys<unsigned int>::force()": "Sys<unsigned int>::force"},
        {"float ns::sum<float>(float*)": "ns::sum<float>", "int ns::sum<int>(int*)": "ns::sum<int>"},
        {"F<int>::go<0, 1>()": "F::go<0,1>", "F<int>::go<0, 2>()": "F::go<0,2>", "F<int>::go<1, 1>()": "F::go<1>"},
    ],
)
def test_instances_show_the_arguments_that_differ(shown):
    assert instance_names(shown) == shown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (units.seconds(0.9996), "1 s"),
        (units.seconds(7200), "7,200 s"),
        (units.seconds(None), "?"),
        (units.size(1_234_567), "1.23 MB"),
        (units.count(65_536), "65,536"),
        (units.percent(0.9991), ">99%"),
        (units.percent(1e-5), "<0.1%"),
        (units.rate(3e9, "FLOP"), "3 GFLOP/s"),
    ],
)
def test_units(text, expected):
    assert text == expected


def test_the_manual_lists_the_metrics_as_they_are():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/write_metrics_page.py"))
    assert script["PAGE"].read_text().endswith(script["tables"]()), "run scripts/write_metrics_page.py"
