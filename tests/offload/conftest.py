from dataclasses import replace
from pathlib import Path

import pytest

from tui_advisor.analysis.offload.records import OffloadSettings
from tui_advisor.devices.targets import load_target


class Marked:
    """A profile whose loops are found by the @names in its source."""

    def __init__(self, profile, source):
        self.profile, self.source = profile, Path(source)

    def id(self, name):
        lines = self.source.read_text().splitlines()
        [line] = [number for number, text in enumerate(lines, 1) if f"@{name} " in text + " "]
        loops = (each for each in self.profile.regions.values() if each.kind == "loop")
        [region] = [each for each in loops if each.line == line and Path(each.file).name == self.source.name]
        return region.id

    def projection(self, target="h100-sxm", set=None, **settings):
        default = OffloadSettings(load_target(target).altered(set or {}))
        return self.profile.offload(replace(default, **settings))

    def estimate(self, name, **settings):
        return self.projection(**settings).estimate(self.id(name))

    def cost(self, name, **settings):
        return self.estimate(name, **settings).cost

    def transfers(self, name, **settings):
        return {each.name: each for each in self.cost(name, **settings).transfers}


@pytest.fixture(scope="session")
def analyse(build, collect):
    def analyse(source, *flags, arguments=(), launcher=(), env=None, compiler=None):
        source = Path(__file__).parent.parent / "programs" / "offload" / source
        program = build(source, *flags, "-lm", compiler=compiler)
        return Marked(collect(*launcher, program, *arguments, analysis="offload", env=env), source)

    return analyse


@pytest.fixture(scope="session")
def ports(analyse):
    return analyse("ports.c")
