"""A kernel as it would be after a change to the source."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache

from tui_advisor.analysis.offload.kernel import Kernel, Stage, Stream
from tui_advisor.analysis.offload.operations import Mix, operation_cost
from tui_advisor.analysis.offload.records import Precision

REAL_SIZE = {"single": 4, "double": 8}


def _resized(mix: Mix, size: int) -> Mix:
    resized: dict[tuple[str, int], float] = defaultdict(float)
    for (name, old), count in mix.items():
        resized[name, old if name == "branch" or name.startswith("integer") else size] += count
    return dict(resized)


def _stage_in(stage: Stage, size: int) -> Stage:
    work = _resized(stage.work, size)
    before, after = (sum(n * operation_cost(*key).clocks for key, n in mix.items()) for mix in (stage.work, work))
    ratio = after / before if before else 1.0
    return replace(
        stage,
        work=work,
        issued=_resized(stage.issued, size),
        chain_clocks=stage.chain_clocks * ratio,
        carried_clocks=stage.carried_clocks * ratio,
    )


def _stream_in(stream: Stream, size: int) -> Stream:
    if not stream.real or stream.element not in REAL_SIZE.values() or stream.element == size:
        return stream
    ratio = size / stream.element
    return replace(
        stream,
        element=size,
        thread_steps=tuple(step and step * ratio for step in stream.thread_steps),
        loop_steps=tuple(step and step * ratio for step in stream.loop_steps),
        offsets=tuple(int(offset * ratio) for offset in stream.offsets),
        extent=stream.extent * ratio,
    )


def _coalesced(kernel: Kernel, stream: Stream) -> Stream:
    """Transposed, or split into one array for each field. No layout helps where addresses are irregular."""
    across = stream.thread_steps[0]
    steps = (*stream.thread_steps, *stream.loop_steps)
    if stream.private or not across or abs(across) <= stream.element or None in steps:
        return stream
    trips = (*kernel.shape, *(kernel.stages[each].trips for each in kernel.path(stream.stage)))
    dense, plane = [], stream.element
    for step, count in zip(steps, trips, strict=True):
        dense.append(plane if step else 0)
        plane *= round(count) if step else 1
    along = min((abs(step) for step in stream.loop_steps if step), default=0)
    places = [divmod(offset, int(abs(across))) for offset in stream.offsets]
    fields = sorted({rest % along if along else rest for _, rest in places})
    offsets = {row * stream.element + fields.index(rest % along if along else rest) * plane for row, rest in places}
    threads = len(kernel.shape)
    return replace(
        stream,
        thread_steps=tuple(dense[:threads]),
        loop_steps=tuple(dense[threads:]),
        offsets=tuple(sorted(offsets)),
        extent=max(stream.extent, plane * len(fields)),
    )


@lru_cache(maxsize=1 << 14)
def changed(kernel: Kernel, precision: Precision, coalesced: bool) -> Kernel:
    """The kernel itself where nothing changes, so that what is known of it is used again."""
    stages, streams = kernel.stages, kernel.streams
    if size := REAL_SIZE.get(precision):
        stages = tuple(_stage_in(stage, size) for stage in stages)
        streams = tuple(_stream_in(each, size) for each in streams)
    if coalesced:
        streams = tuple(_coalesced(kernel, each) for each in streams)
    same = (stages, streams) == (kernel.stages, kernel.streams)
    return kernel if same else replace(kernel, stages=stages, streams=streams)
