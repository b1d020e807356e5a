"""Where loops would lie on the target GPU's roofline."""

from collections.abc import Iterator

from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.roofline.records import Dot


def projected_dots(profile: Profile, projection: Projection) -> Iterator[Dot]:
    """One for each recommended region: its kernels alone, without copies, against the device memory's traffic."""
    for region in map(profile.regions.__getitem__, projection.program.regions):
        estimate = projection.estimate(region.id)
        if estimate and (cost := estimate.cost) and cost.kernel_s and region.total_flop:
            traffic = {"DRAM": sum(kernel.traffic.get("memory", 0.0) for kernel in cost.kernels)}
            yield Dot(region.id, region.total_flop, cost.kernel_s, region.elapsed_s / profile.elapsed_s, 0, traffic)
