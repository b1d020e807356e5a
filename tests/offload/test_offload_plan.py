"""A flat profile: 200 short loops in ten teams, each of which shares three arrays."""

import pytest

from tui_advisor.analysis.profile import Profile
from tui_advisor.demo_projects import DEMOS
from tui_advisor.project.store import Project

TEAMS, LOOPS = 10, 20
SOURCE = """#include <stdio.h>
#include <stdlib.h>
#define N 60000
{functions}
int main(int argc, char **argv) {{
{arrays}
    double probe = 0;
    for (int step = 0; step < 100; step++) {{
{calls}
        for (int i = 0; i < N; i += 8) /* @probe */
            probe = 0.5 * probe + t0_a0[i];
    }}
    printf("%g\\n", probe + {results});
}}
"""
LOOP = """__attribute__((noipa)) void work{n}(int n, const double *x, const double *y, double *z) {{
    for (int i = 0; i < n; i++)
        z[i] = 0.3{n} * x[i] + 0.2 * y[i] + 1;
}}"""


@pytest.fixture(scope="module")
def flat(analyse, tmp_path_factory):
    source = tmp_path_factory.mktemp("flat") / "flat.c"
    names = [[f"t{team}_a{array}" for array in range(3)] for team in range(TEAMS)]
    calls = (
        f"        work{n}(N, {', '.join(names[n % TEAMS][(n // TEAMS + each) % 3] for each in range(3))});"
        for n in range(TEAMS * LOOPS)
    )
    source.write_text(
        SOURCE.format(
            functions="\n".join(LOOP.format(n=n) for n in range(TEAMS * LOOPS)),
            arrays="\n".join(f"    double *{name} = calloc(N, 8);" for team in names for name in team),
            calls="\n".join(calls),
            results=" + ".join(f"{team[1]}[argc]" for team in names),
        )
    )
    return analyse(source)


def team_of(flat, region):
    return int(flat.profile.regions[region].short_name.removeprefix("work")) % TEAMS


def test_loops_that_lose_alone_gain_in_teams(flat):
    projection, regions = flat.projection(), flat.profile.regions
    loops = [key for key, each in regions.items() if each.kind == "loop" and each.name.startswith("work")]
    assert len(loops) == 200
    work = [regions[key].total_work.instructions for key in loops]  # one sample more or less would sway their times
    assert max(work) < 0.02 * sum(work)
    assert all(projection.port([key]).program_speedup < 1 for key in loops)

    plan = projection.plan
    assert len(plan) == TEAMS
    assert all(len({team_of(flat, region) for region in step.regions}) == 1 for step in plan)
    assert all(len(step.regions) == LOOPS and len(step.objects) == 3 for step in plan)
    speedups, lines = [step.program_speedup for step in plan], [step.lines for step in plan]
    assert speedups == sorted(speedups)
    assert lines == sorted(set(lines))
    assert projection.port(loops).accelerated_speedup > 1.5
    assert plan[-1].forced_by == (flat.id("probe"),)


def test_any_ticked_set_is_costed_together(flat):
    projection = flat.projection()
    first = projection.plan[0]
    assert projection.port(first.regions).program_speedup == first.program_speedup
    assert (
        projection.port(first.regions[::2]).cost.to_device_bytes
        > 20 * projection.port(first.regions).cost.to_device_bytes
    )


def test_the_plan_reaches_what_the_recommended_loops_gain():
    projection = Profile(Project.open(DEMOS["iso3dfd"].snapshot).result()).offload()
    assert projection.plan[-1].program_speedup > 0.95 * projection.program.program_speedup
