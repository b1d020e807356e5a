"""Setting up, collecting, snapshots and comparison, all from inside the explorer."""

import json
import shutil

from tui_advisor.cli import main
from tui_advisor.project.store import Project


async def finish(user):
    await user.until(lambda: not user.workspace.job)
    await user.settle()


async def test_a_whole_job_from_an_empty_folder(explore, build, collected, tmp_path):
    source = tmp_path / "mixed.c"
    shutil.copy(collected / "mixed.c", source)
    async with explore(tmp_path) as user:
        assert "iso3dfd" in user.screen and not (tmp_path / "advisor-project").exists()
        await user.press("enter", "enter")
        assert "no program" in user.screen
        await user.fill(build(source, "-lm"))
        await user.press("enter")
        assert "Command" in user.screen and not user.workspace.job
        await user.choose("Survey")
        await finish(user)
        assert "mixed.c:15" in user.screen
        await user.press("5")
        assert "Press r to run it" in user.screen

        await user.press("S", "enter")
        assert "mixed.c" in user.screen and (tmp_path / "mixed-r001.tuiadvisor").exists()
        source.write_text("\n\n" + source.read_text().replace("15000000", "150000"))
        await user.press("q", ",")
        await user.fill(build(source, "-lm"))
        await user.press("enter", "r")
        await user.choose("Survey")
        await finish(user)
        await user.press("c")
        await user.choose("r001")
        assert user.main.tab == "compare" and "as " in user.screen
        assert "mixed.c:17 (was 15)" in user.screen
        assert user.workspace.baseline.comparison.new_s == user.workspace.profile.elapsed_s
        await user.press("c")
        await user.choose("Stop comparing")
        assert "Compare" not in user.screen
        await user.press("b")
        await user.choose("r001")
        assert "r001" in user.screen.splitlines()[0]


async def test_a_run_shows_live_output_and_can_be_cancelled(explore, project):
    async with explore(project) as user:
        await user.press(",", "down")
        await user.fill("600")
        await user.press("enter", "r", "1", "8", "tab")
        await user.shows("[red]starting")
        await user.shows("1/3 Survey")
        await user.press("2", "q")
        assert "An analysis is running" in user.screen
        await user.press("2", "X")
        await finish(user)
        assert "Cancel" not in user.screen
    assert Project.open(project).result("r001").complete


async def test_a_missing_program_is_explained_and_the_result_stays(explore, project):
    async with explore(project) as user:
        await user.press(",")
        await user.fill("./gone")
        await user.press("enter", "r", "1")
        await finish(user)
        assert "gone" in user.screen and "did not work" in user.screen
        await user.press("q")
        assert "Top offloaded" in user.screen


async def test_marked_loops_are_analysed_in_depth(explore, project):
    async with explore(project) as user:
        await user.press("2", "/", *"c:30", "enter", "m")
        assert "◆ mixed.c:30" in user.screen
        assert Project.open(project).settings.marks == ["mixed.c:30"]
        await user.press("r")
        await user.choose("Marked loops")
        await finish(user)
        assert user.workspace.profile.dependences[user.workspace.selected.id].observed > 0.99


async def test_a_snapshot_without_source_is_read_only(explore, project, tmp_path):
    async with explore(project) as user:
        await user.press("S", "down", "right", "enter")
        assert "no source" in user.screen
    shutil.rmtree(project)
    async with explore(tmp_path / "mixed-r001.tuiadvisor") as user:
        assert "snapshot" in user.screen and "Top offloaded" in user.screen
        await user.press("3", "a")
        assert "No disassembly" in user.screen
        for key in "rm,":
            await user.press(key)
            assert "read-only" in user.screen
            await user.press("q")


async def test_foreign_and_damaged_projects_are_named_and_left_alone(explore, project, tmp_path):
    (tmp_path / "intel").mkdir()
    (tmp_path / "intel/intel.advixeproj").write_text("x")
    broken = shutil.copytree(project, tmp_path / "broken")
    for file in broken.rglob("code.npz"):
        file.chmod(0o644)
        file.write_bytes(file.read_bytes()[:100])
    (tmp_path / "newer").mkdir()
    (tmp_path / "newer/project.json").write_text('{"format": 99, "data": {}}')
    async with explore(project, (120, 35)) as user:
        await user.press("b")
        assert "Intel Advisor" in user.screen and " project.json has format 99" in user.screen
        await user.press("enter")
        assert "damaged" in user.screen
    async with explore(broken) as user:
        assert "damaged" in user.app.return_value.cause
    assert [file.name for file in (tmp_path / "intel").iterdir()] == ["intel.advixeproj"]


async def test_another_folder_is_browsed_and_compared_on_the_roofline(explore, project, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    shutil.copytree(project, elsewhere / "earlier")
    async with explore(project) as user:
        await user.press("c")
        await user.choose("Another folder")
        await user.fill(elsewhere / "missing")
        await user.press("enter")
        assert "does not exist" in user.screen
        await user.fill(elsewhere)
        await user.press("enter")
        await user.shows("earlier")
        await user.press("enter")
        await user.press("5", "down")
        marks = user.main.pane.chart.marks
        assert all(mark.came_from[1] == mark.rate for mark in marks)
        assert "◇ was" in user.screen
        await user.press("9")
        assert "1x as fast" in user.screen


async def test_settings_are_stored_and_outlast_the_explorer(explore, project, capsys):
    async with explore(project) as user:
        await user.press(",")
        assert "FLOP and masks" in user.screen and "Rerun on changed files" in user.screen
        await user.press(*["down"] * 6, "up", "left", "enter")
        assert user.workspace.settings.accuracy == "low"
    main(["report", "offload", "--format", "json", "--project-dir", str(project)])
    assert json.loads(capsys.readouterr().out)["offload"]["accuracy"] == "low"
