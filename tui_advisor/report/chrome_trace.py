"""A GPU trace in the Trace Event Format, which Perfetto and chrome://tracing open."""

import json
from collections.abc import Iterator
from itertools import chain, islice

from tui_advisor.analysis.gpu.events import Events
from tui_advisor.analysis.gpu.timeline import stream_title, task_title, thread_title
from tui_advisor.analysis.profile import Profile
from tui_advisor.project.tables import Table
from tui_advisor.report.kinds import KINDS, Request

_CHUNK = 50_000  # events turned into text at a time


def as_chrome_trace(profile: Profile, kind: str | None, request: Request) -> str:
    KINDS["gpu"].require(profile.result)
    assert profile.gpu
    return "".join(_pieces(profile.gpu.events))


def _pieces(events: Events) -> Iterator[str]:
    """Each process, and each device, is a "process" of the format."""
    lines = chain(_names(events), _tasks(events), _calls(events), _ranges(events))
    yield '{"displayTimeUnit":"ns","traceEvents":[\n' + next(lines, "")
    while chunk := list(islice(lines, _CHUNK)):
        yield ",\n" + ",\n".join(chunk)
    yield "\n]}\n"


def _open(**fields: object) -> str:
    """The fields that many events share, as the start of an object."""
    return json.dumps(fields, separators=(",", ":"))[:-1]


def _span(start: int, end: int) -> str:
    return f',"ph":"X","ts":{start / 1000:.3f},"dur":{(end - start) / 1000:.3f}'


def _chunked(table: Table) -> Iterator[tuple[int, ...]]:
    for first in range(0, len(table), _CHUNK):
        yield from table.take(slice(first, first + _CHUNK)).rows()


def _thread_place(events: Events, thread: int) -> dict[str, int]:
    return {"pid": int(events.process[thread]) + 1, "tid": int(events.threads.tid[thread])}


def _stream_place(events: Events, operation: int) -> dict[str, int]:
    processes = len(events.usage)
    stream = events.operations.stream[operation] * processes + events.operation_process[operation]
    return {"pid": processes + 1 + int(events.operations.device[operation]), "tid": int(stream)}


def _names(events: Events) -> Iterator[str]:
    names = {}
    for thread, pid in enumerate(events.threads.pid):
        place = _thread_place(events, thread)
        names["process_name", place["pid"], 0] = f"process {pid}"
        names["thread_name", place["pid"], place["tid"]] = thread_title(events, thread)
    for row, operation in enumerate(events.operations.rows()):
        place = _stream_place(events, row)
        names["process_name", place["pid"], 0] = events.devices.name[operation.device]
        names["thread_name", place["pid"], place["tid"]] = stream_title(operation.stream)
    for (kind, pid, tid), name in names.items():
        yield json.dumps({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}})


def _tasks(events: Events) -> Iterator[str]:
    heads, arguments = [], []
    for row, op in enumerate(events.operations.rows()):
        heads.append(_open(name=task_title(op.kind, op.name), cat=op.kind, **_stream_place(events, row)))
        arguments.append(op.kind == "kernel" and _open(kernel=op.name, grid=op.grid, block=op.block))
    for start, end, operation, size, *_ in _chunked(events.tasks):
        yield f'{heads[operation]}{_span(start, end)},"args":{arguments[operation] or _open(bytes=size)}}}}}'


def _calls(events: Events) -> Iterator[str]:
    heads = [_open(name=name, cat="runtime") for name in events.functions.name]
    places = [_open(**_thread_place(events, thread))[1:] for thread in range(len(events.threads))]
    sites = [f',"args":{json.dumps({"at": site.place})}' for site in events.sites] + [""]
    for start, end, function, thread, site in _chunked(events.calls):
        yield f"{heads[function]}{_span(start, end)},{places[thread]}{sites[site]}}}"


def _ranges(events: Events) -> Iterator[str]:
    for start, end, thread, name in _chunked(events.ranges):
        yield f"{_open(name=name, cat='nvtx', **_thread_place(events, thread))}{_span(start, end)}}}"
