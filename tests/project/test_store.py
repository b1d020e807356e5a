import contextlib
import json
import multiprocessing
import os
import zipfile

import numpy as np
import pytest

from tui_advisor.errors import AdvisorError
from tui_advisor.project.manifest import Image, Program
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.snapshot import write_snapshot
from tui_advisor.project.sources import decode_text, find_source
from tui_advisor.project.store import Project, find_projects
from tui_advisor.project.survey import Frames, SurveyShard

PROGRAM = Program(["./app", "caf\udce9"], "/somewhere")


def add_pass(project, into=PROGRAM, analysis="survey", launch=None, address=7, **manifest):
    with project.write_pass(analysis, into, launch) as writer:
        vars(writer.manifest).update(manifest)
        writer.add_shard(Image(os.getpid()), SurveyShard(Frames.from_rows([(-1, address, 0, 1, 0.5, 0.5, 0)])))
        return writer.commit()


def addresses(result, analysis="survey"):
    return [int(shard.frames.address[0]) for _, shard in result.shards(analysis, SurveyShard)]


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "project")


def test_results_are_numbered_and_picked_by_name(project):
    for address in (1, 2, 3):
        add_pass(project, address=address)
    reopened = Project.open(project.path)
    assert [addresses(reopened.result(name)) for name in (None, "r001", "2", "-1")] == [[3], [1], [2], [2]]
    assert reopened.result().program == PROGRAM
    for name in ("4", "-3", "../r001"):
        with pytest.raises(AdvisorError, match="no result"):
            reopened.result(name)


def test_a_failed_collection_leaves_no_trace(project):
    add_pass(project)
    before = sorted(project.path.rglob("*"))
    with pytest.raises(KeyboardInterrupt), project.write_pass("tripcounts", project.result()) as writer:
        writer.log("started")
        raise KeyboardInterrupt
    assert sorted(project.path.rglob("*")) == before


def test_a_partial_repeat_does_not_hide_a_complete_pass(project):
    result = add_pass(project)
    assert not add_pass(project, result, "tripcounts", address=1, complete=False).complete
    add_pass(project, result, "tripcounts", address=2)
    result = add_pass(project, result, "tripcounts", address=3, complete=False)
    assert addresses(result, "tripcounts") == [2]
    assert result.complete


def collect_as_rank(path, launch, rank, barrier):
    barrier.wait()
    add_pass(Project.create(path), launch=launch, address=rank, rank=rank, exit_status=9 * (rank == 2))


def test_two_launches_of_ranks_race_into_one_new_project(tmp_path):
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(12)
    ranks = [
        context.Process(target=collect_as_rank, args=(tmp_path / "shared", launch, rank, barrier))
        for rank in range(6)
        for launch in "ab"
    ]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    project = Project.open(tmp_path / "shared")
    assert [addresses(project.result(name)) for name in project.result_names()] == [list(range(6))] * 2
    assert project.result().main_pass.exit_status == 9
    assert addresses(project.result().of_ranks({1, 4})) == [1, 4]
    with pytest.raises(AdvisorError, match="no rank 6"):
        project.result().of_ranks({6})


def test_a_merged_view_is_kept_until_the_passes_change(project):
    calls = []

    def merge():
        calls.append(1)
        return SurveyShard(Frames.from_rows())

    result = add_pass(project)
    result.cached("frames", SurveyShard, merge)
    project.result().cached("frames", SurveyShard, merge)
    assert len(calls) == 1
    add_pass(project, result, "tripcounts").cached("frames", SurveyShard, merge)
    assert len(calls) == 2


def test_other_directories_are_named_and_left_alone(tmp_path):
    intel = tmp_path / "advi"
    intel.mkdir()
    (intel / "advi.advixeproj").touch()
    for attempt in (Project.open, Project.create):
        with pytest.raises(AdvisorError, match="Intel Advisor"):
            attempt(intel)
    assert os.listdir(intel) == ["advi.advixeproj"]
    assert list(find_projects(tmp_path)) == [intel]
    with pytest.raises(AdvisorError, match="not a tui-advisor project"):
        Project.open(tmp_path)
    with pytest.raises(AdvisorError, match="Cannot write"):
        Project.create(intel / "advi.advixeproj" / "inside")


def test_another_tools_project_json_is_not_overwritten(tmp_path):
    (tmp_path / "project.json").write_text('{"name": "web"}')
    with pytest.raises(AdvisorError):
        Project.create(tmp_path)
    assert (tmp_path / "project.json").read_text() == '{"name": "web"}'


def test_a_newer_format_asks_for_an_upgrade(project):
    (project.path / "project.json").write_text(json.dumps({"format": 99, "data": []}))
    with pytest.raises(AdvisorError, match="Upgrade"):
        Project.open(project.path)


@pytest.mark.parametrize("name", ["project.json", "result.json", "pass.json", "shard-0.npz"])
@pytest.mark.parametrize("spoil", [lambda data: data[: len(data) // 2], lambda data: b'{"format": 1, "data": 3}'])
def test_damage_is_named(project, name, spoil):
    add_pass(project)
    (file,) = project.path.rglob(name)
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(AdvisorError, match=f"{name} is damaged"):
        addresses(Project.open(project.path).result())


def test_pickles_are_never_loaded(project):
    add_pass(project)
    (file,) = project.path.rglob("shard-0.npz")
    np.savez(file, **{"frames.parent": np.array([print], object)})
    with pytest.raises(AdvisorError, match="damaged"):
        addresses(project.result())


def test_a_snapshot_is_read_only_and_keeps_no_environment(project, tmp_path):
    add_pass(project)
    project.settings.environment = {"TOKEN": "hunter2"}
    project.save_settings()
    path = write_snapshot(project, project.result(), tmp_path / "before").path
    snapshot = Project.open(path)
    assert addresses(snapshot.result()) == [7]
    assert not snapshot.settings.environment
    assert not path.stat().st_mode & 0o222
    with pytest.raises(AdvisorError, match="read-only"):
        snapshot.write_pass("survey", PROGRAM)
    with pytest.raises(AdvisorError, match="exists"):
        write_snapshot(project, project.result(), path)


def test_a_snapshot_is_never_unpacked_and_cannot_expand_without_limit(project, tmp_path):
    add_pass(project)
    path = write_snapshot(project, project.result(), tmp_path / "odd").path
    path.chmod(0o644)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("../escaped", "x")
    before = sorted(tmp_path.rglob("*"))
    assert addresses(Project.open(path).result()) == [7]
    assert sorted(tmp_path.rglob("*")) == before
    assert not (tmp_path.parent / "escaped").exists()
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("r001/padding", bytes(65 << 20))
    with pytest.raises(AdvisorError, match="expands"):
        Project.open(path)


def test_a_snapshot_cut_or_altered_anywhere_is_whole_or_refused(project, tmp_path):
    add_pass(project)
    data = write_snapshot(project, project.result(), tmp_path / "good").path.read_bytes()
    spoilt = tmp_path / "spoilt.tuiadvisor"
    for at in range(0, len(data), 7):
        for variant in (data[:at], data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]):
            spoilt.write_bytes(variant)
            with contextlib.suppress(AdvisorError):
                assert addresses(Project.open(spoilt).result()) == [7]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_source_reads_the_same_however_it_was_saved(encoding, ending):
    assert decode_text(f"/* café */{ending}int x;{ending}".encode(encoding)) == "/* café */\nint x;\n"


def test_moved_source_is_found_by_its_longest_tail(tmp_path):
    for folder in ("new/io", "new/solver"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "util[1].c").touch()
    recorded = "/gone/solver/util[1].c"
    assert find_source(recorded, [SearchDir(str(tmp_path))]) is None
    assert find_source(recorded, [SearchDir(str(tmp_path), "bin", recursive=True)]) is None
    for folder in (SearchDir(str(tmp_path), recursive=True), SearchDir(str(tmp_path / "new"))):
        assert find_source(recorded, [folder]) == tmp_path / "new/solver/util[1].c"
