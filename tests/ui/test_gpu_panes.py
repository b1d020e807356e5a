from pathlib import Path

import pytest

from tui_advisor.project.gpu import GpuShard
from tui_advisor.project.manifest import Image, Program
from tui_advisor.project.store import Project
from tui_advisor.ui.widgets.timeline import KEY

TESTS = Path(__file__).parents[1]


@pytest.fixture
def traced(tmp_path):
    """The PyTorch script, as recorded on an H100."""
    shard, source = GpuShard.load(TESTS / "gpu/traces/train.0.npz"), str(TESTS / "programs/gpu/train.py")
    shard.sites.file[shard.sites.file == "train.py"] = source
    shard.ranges.name[shard.ranges.name == "forward"] = "[red]for\x1bward"
    with Project.create(tmp_path / "traced").write_pass("gpu", into=Program(["train.py"], "/")) as writer:
        writer.add_shard(Image(1), shard)
        writer.keep_sources([source])
        writer.commit()
    return tmp_path / "traced"


async def test_the_timeline_filters_the_verdict_and_the_table(explore, traced):
    async with explore(traced) as user:
        await user.shows("wait-bound")
        await user.press("2")
        await user.shows("stream 1")
        await user.press(*">>>", "right", "down", "down", "down", "enter")
        await user.shows("▼ backward" if "▼ backward" in user.screen else "▼ [red]for")
        assert "\x1b" not in user.screen
        start, end = user.workspace.gpu_window
        assert end - start < 50e6
        assert "wait-bound" not in user.screen
        await user.press("3")
        assert max(task.instances for task in user.main.pane.table.items) < 10
        await user.press("2", "0", "3")
        assert user.main.pane.table.items[0].instances == 200
        await user.press("down")
        await user.shows("loss.backward()")
        await user.shows("train.py:36 in <module>")


async def test_keys_are_whole_in_80_columns(explore, traced, recorded):
    async with explore(traced) as user:
        assert "· waiting 45%" in user.screen
    async with explore(recorded("opencl")) as user:
        await user.press("2", "z")
        assert all(row in user.screen for row in KEY)


async def test_a_trace_is_compared_with_an_earlier_one(explore, tmp_path):
    project = Project.create(tmp_path / "ports")
    for name in ("naive", "tuned"):
        with project.write_pass("gpu", into=Program([name], "/")) as writer:
            writer.add_shard(Image(1), GpuShard.load(TESTS / f"gpu/traces/iso3dfd-{name}.0.npz"))
            writer.commit()
    async with explore(project.path) as user:
        await user.press("c")
        await user.choose("r001")
        await user.shows("All GPU work")
        assert "as fast" in user.screen and "Compare" in user.screen


async def test_the_timeline_steps_pans_and_zooms_out(explore, traced):
    async with explore(traced) as user:
        await user.press("2", "j", *">>>>")
        start, end = user.workspace.gpu_window
        await user.press("L", "h")
        assert user.workspace.gpu_window[0] == pytest.approx(end - (end - start) / 8, abs=10)
        await user.press("H", "<")
        assert user.workspace.gpu_window[1] - user.workspace.gpu_window[0] == pytest.approx(2 * (end - start), abs=10)
        await user.press("n")
        first = user.workspace.gpu_window
        await user.press("n")
        assert user.workspace.gpu_window > first
        await user.press("N")
        assert user.workspace.gpu_window == first
        await user.press("0", "3", "j", "enter")
        assert "loss.backward()" in user.main.pane.copied_text()


async def test_a_port_is_compared_with_its_prediction(explore, recorded, tmp_path):
    project = Project.create(tmp_path / "port")
    with project.write_pass("gpu", into=Program(["tuned"], "/")) as writer:
        writer.add_shard(Image(1), GpuShard.load(TESTS / "gpu/traces/iso3dfd-tuned.0.npz"))
        writer.commit()
    async with explore(project.path) as user:
        await user.press("c")
        await user.choose("Another folder")
        await user.fill(recorded("iso3dfd-naive"))
        await user.press("enter")
        assert user.main.tab == "gpu-compare"
        assert all(text in user.screen for text in ("predicted", "Achieved", "iso3dfd_target.c:"))
