"""Views of a result. In mixed.c the loop at line 13 suits a GPU, 15 is inside it, and 23 is serial."""

import pytest

from tui_advisor.devices.targets import all_targets
from tui_advisor.ui.perspectives import PERSPECTIVES


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
async def test_every_pane_of_every_perspective_draws_in_ascii(explore, project, size):
    async with explore(project, size, ascii=True) as user:
        seen = set()
        for perspective in PERSPECTIVES.values():
            user.main.set_perspective(perspective)
            for number, tab in enumerate(perspective.tabs, 1):
                if tab in seen:
                    continue
                seen.add(tab)
                await user.press(str(number))
                for _ in user.main.dock.arrangement.panes[: 9 if size[0] == 80 else 1]:
                    assert user.main.pane.spec.title in user.screen
                    assert user.screen.isascii()
                    assert user.main.pane.as_text().strip() or "Press" in user.screen
                    await user.press("tab")


async def test_summary_gives_a_verdict_and_leads_to_regions(explore, project):
    async with explore(project, (120, 50)) as user:
        assert "Offloading" in user.screen
        assert "dependence" in user.screen
        await user.choose("mixed.c:23")
        assert (user.main.tab, user.selected) == ("regions", 23)
        assert user.main.pane.table.current.line == 23
        await user.press("escape", "G")
        before = user.main.pane.document.line_count
        await user.press("enter")
        assert user.main.pane.document.line_count != before or user.main.tab == "source"


async def test_one_selection_is_shared_by_all_tabs(explore, project):
    async with explore(project) as user:
        await user.press("/")
        await user.press(*"c:23", "enter")
        assert (user.rows, user.selected) == ([23], 23)
        assert "dependence" in user.screen
        await user.press("enter")
        assert "long step = 0" in user.main.pane.copied_text()
        await user.press("4")
        assert "mixed.c:23" in user.main.pane.copied_text()
        await user.press("5")
        assert "mixed.c:23" in user.screen and "▶" in user.screen
        await user.press("down", "]", "[")
        line = user.selected
        await user.press("3")
        assert line != 23 and user.main.pane.text.cursor + 1 == line


async def test_regions_filter_fold_and_search(explore, project):
    async with explore(project) as user:
        await user.press("2")
        assert {13, 15, 23} <= set(user.rows)
        await user.press("f")
        assert 13 in user.rows and 23 not in user.rows
        await user.press("f")
        assert 23 in user.rows and 13 not in user.rows
        await user.press("f", "C")
        assert 15 not in user.rows
        await user.press("E", "/", *"c:15", "enter", "escape", "left")
        assert user.selected == 13
        await user.press("left")
        assert 15 not in user.rows
        await user.press("space")
        assert 15 in user.rows
        await user.press("/", *"!potential")
        assert 23 in user.rows and 13 not in user.rows


async def test_any_column_sorts_expands_and_explains_itself(explore, project):
    async with explore(project) as user:
        await user.press("2", "C", "s")
        table = user.main.pane.table
        by_name = user.rows
        await user.press("s")
        assert user.rows == by_name[::-1] and table.current.line == user.selected
        await user.press(">")
        times = [loop.elapsed_s for loop in table.items]
        assert times == sorted(times, reverse=True)
        assert "Total %" not in user.screen
        await user.press("o")
        assert "Total %" in user.screen
        await user.press("o", ">", ">", "<", "i")
        assert "Measured time over the time once ported" in user.screen and "Offload" in user.screen
        await user.press("q", *["right"] * 12)
        assert table.marked_column.label in user.screen and "Speed-up" not in user.screen.splitlines()[4]


async def test_top_down_follows_the_hot_path_and_flips(explore, project):
    async with explore(project) as user:
        await user.press("4", "C", "g", "H")
        assert user.workspace.selected.innermost
        await user.press("u", "g", "E")
        hottest = max(user.workspace.profile.regions.values(), key=lambda region: region.self_s)
        first, *above = user.main.pane.table.items[:2]
        assert (first.region, above[0].region) == (hottest.id, hottest.parent)
        assert first.self_s == above[0].self_s == pytest.approx(hottest.self_s)


async def test_source_has_hot_lines_search_and_assembly(explore, project):
    async with explore(project, (120, 35)) as user:
        await user.press("3", "g")
        assert "[bold]Not markup[/2]" in user.screen
        await user.press("H")
        text = user.main.pane.text
        first = text.cursor + 1
        await user.press("n")
        lines = user.workspace.profile.source.lines(user.workspace.selected.file)
        hottest = sorted((figures.self_s for figures in lines.values()), reverse=True)[:2]
        assert [lines[first].self_s, lines[text.cursor + 1].self_s] == hottest and text.cursor + 1 != first
        await user.press("N", "/", *"SQRTF", "enter")
        assert (text.cursor + 1, user.selected) == (16, 15)
        await user.press("escape", "a")
        assert "Assembly" in user.screen and "sqrt" in user.main.dock.panes["assembly"].as_text()
        await user.press("tab", "g")
        assert text.cursor + 1 == user.main.pane.table.current.line
        await user.press("tab", "a")
        assert "Instruction" not in user.screen


async def test_a_changed_or_moved_source_is_said_so_and_can_be_located(explore, project, collected, tmp_path):
    source = collected / "mixed.c"
    original = source.read_text()
    try:
        source.write_text("\n" + original)
        async with explore(project) as user:
            await user.press("3")
            assert "Changed on disk" in user.screen and "probe = 0" in user.main.pane.copied_text()
            source.unlink()
            (tmp_path / "mixed.c").write_text(original)
            user.workspace.changed()
            await user.shows("Not on disk")
            await user.press("L")
            await user.fill(tmp_path / "nowhere")
            await user.press("enter")
            assert "There is no mixed.c" in user.screen
            await user.fill(tmp_path)
            await user.press("enter")
            assert "on disk" not in user.screen
    finally:
        source.write_text(original)


async def test_program_output_stays_text(explore, project):
    async with explore(project) as user:
        await user.press("8")
        assert "Survey" in user.screen
        await user.press("tab")
        assert r"[red]starting[/red] \x1b[2J" in user.screen


async def test_roofline_controls(explore, project):
    async with explore(project, (100, 30)) as user:
        await user.press("5", "down")
        whole = user.screen
        for key in ">LJHK":
            before = user.screen
            await user.press(key)
            assert user.screen != before
        await user.press("<", "0")
        assert user.screen == whole
        await user.press("v")
        assert "L2 " in user.screen
        await user.press("v", "d")
        assert "GPU memory" in user.screen
        await user.press("d", "R")
        await user.choose("DRAM")
        assert "DRAM" not in [ceiling.name for ceiling in user.main.pane.chart.ceilings]
        await user.press("o", "down", "left", "down", "right", "enter", "f")
        assert "GOP/s" in user.screen and "integer · total" in user.screen
        await user.press("/", *"orbit", "enter")
        assert {user.workspace.profile.regions[dot.region].name for dot in user.main.pane.dots} == {"orbit"}
        await user.press("up", "enter")
        assert (user.main.tab, user.workspace.selected.name) == ("source", "orbit")


async def test_what_if_changes_every_view_and_resets(explore, project):
    async with explore(project, (120, 35)) as user:
        await user.press("7")
        stock = user.workspace.projection.program
        await user.press("j", "j", "j", "j", "j", "right", "left", "left", "left", "left", "left")
        assert user.workspace.settings.target.clock_mhz == pytest.approx(stock.target.clock_mhz / 2)
        assert user.workspace.projection.program.total_s > stock.total_s
        assert "Without the what-ifs" in user.screen and "what-if" in user.screen.splitlines()[0]
        await user.press("enter")
        await user.fill("fast")
        await user.press("enter")
        assert "bare number" in user.screen
        await user.fill("900")
        await user.press("enter")
        assert "900 MHz" in user.screen
        await user.press("0")
        assert user.workspace.projection.program == stock
        await user.press("shift+tab", "G", "enter")
        assert user.workspace.settings.target == user.main.pane.table.items[-1].target != stock.target
        await user.press("t", "9")
        assert user.workspace.settings.target == all_targets()[8]
        await user.press("t", "g")
        await user.choose(stock.target.name)
        assert user.workspace.settings.target == stock.target


async def test_ticks_and_directives(explore, project):
    async with explore(project, (120, 35)) as user:
        await user.press("6")
        best = user.workspace.ticked
        assert user.selected == 13 and user.workspace.selected.id in best
        await user.press("space")
        assert user.workspace.ticked == best - {user.workspace.selected.id}
        await user.press("0")
        assert user.workspace.ticked == best and "Offloading" in user.screen
        await user.press("u")
        assert user.workspace.selected.id in user.workspace.ticked
        await user.press("shift+tab", "y")
        assert user.app.clipboard.startswith("#pragma omp target")
        await user.press("d", "y")
        assert user.app.clipboard.startswith("#pragma acc")


async def test_source_scrolls_and_shows_as_many_figures_as_asked(explore, project):
    async with explore(project) as user:
        await user.press("3")  # a page has no height until the pane is laid out
        await user.press("g", "pagedown", "k")
        text = user.main.pane.text
        assert text.cursor == text.page_height - 1
        await user.press("pageup")
        assert text.cursor == 0 and "strided one" not in user.screen and "›" in user.screen
        await user.press(*"llll")
        assert "strided one" in user.screen
        await user.press(*"hhhh")
        assert "[bold]" in user.screen and "Runs" in user.screen and "Bytes" not in user.screen
        await user.press("o")
        assert "Bytes" in user.screen
        await user.press("o")
        assert "Total" not in user.screen


async def test_headers_rows_and_dots_answer_the_mouse(explore, project):
    async with explore(project, (120, 35)) as user:
        await user.press("2")
        table = user.main.pane.table
        await user.click("Elapsed")
        await user.click("Elapsed")
        times = [loop.elapsed_s for loop in table.items if loop in table.rows.roots]
        assert times == sorted(times) and "▴Elapsed" in user.screen
        await user.click("Measured ▸")
        assert "Total %" in user.screen
        await user.click("▾ mixed.c:13")
        assert 15 not in user.rows
        await user.click("mixed.c:23", times=2)
        assert (user.main.tab, user.selected) == ("source", 23)
        await user.click("Roofline")
        pane = user.main.pane
        cell = pane.chart.chart.cells[index := int(pane.chart.selected == 0)]
        await user.pilot.click(pane.chart, offset=cell)
        await user.settle()
        assert user.workspace.selected.id == pane.dots[index].region


async def test_each_perspective_starts_on_what_matters_until_the_user_selects(explore, project):
    async with explore(project) as user:
        assert user.selected == 13
        await user.press("p", "2")
        regions = user.workspace.profile.regions.values()
        assert user.workspace.selected is max(regions, key=lambda region: region.self_s)
        await user.press("2", "/", *"c:30", "enter", "p")
        assert "● CPU Roofline" in user.app.screen.document.cursor_text()
        await user.press("1")
        assert user.selected == 30


async def test_a_time_loop_lists_its_kernels_and_leads_to_the_plan(explore, recorded):
    async with explore(recorded("iso3dfd-naive"), (120, 35)) as user:
        projection, loop = user.workspace.projection, user.workspace.selected
        assert loop.id in projection.program.regions
        assert "Kernels:" in user.main.pane.as_text()
        await user.press("2")
        assert "inside an offload" in user.screen
        await user.press("tab", "tab", "tab")
        await user.choose("The plan has")
        assert user.main.tab == "plan" and user.main.pane.table.current is loop


async def test_a_tab_that_is_shown_again_marks_only_the_new_selection(explore, project):
    async with explore(project, (120, 50)) as user:
        await user.press("3", "2", "/", *"c:23", "enter", "3")
        assert [int(row.split("┃")[0].split()[-1]) for row in user.screen.splitlines() if "┃" in row] == [23, 24]


async def test_threading_controls_change_the_gain_and_reset(explore, recorded):
    async with explore(recorded("threading"), (120, 35)) as user:
        await user.press("5", "tab")
        before = user.main.dock.panes["sites"].as_text()
        await user.press("j", "right", "right", "left")
        assert user.main.dock.panes["sites"].as_text() != before
        await user.press("0")
        assert user.main.dock.panes["sites"].as_text() == before


async def test_tabs_that_were_filled_unseen_show_the_later_selection(explore, project, monkeypatch):
    monkeypatch.setattr("tui_advisor.ui.loading.MANY_REGIONS", 0)
    monkeypatch.setattr("gc.freeze", lambda: None)
    async with explore(project) as user:
        await user.until(lambda: "roofline" in user.main.docks)
        assert user.main.tab == "summary" and "Top offloaded" in user.screen
        await user.choose("mixed.c:23")
        assert user.main.pane.table.current.line == 23
        await user.press("3")
        assert "long step = 0" in user.screen
        await user.press("5")
        assert "mixed.c:23" in user.screen


async def test_a_link_to_another_perspectives_tab_changes_the_perspective(explore, project):
    async with explore(project) as user:
        await user.press("p", "4", "+")
        await user.choose("Loops and Functions")
        await user.press("enter")
        assert (user.main.perspective.id, user.main.tab) == ("offload", "source")
        await user.press("]")
        assert user.main.tab == "top-down"


async def test_an_access_leads_to_its_line(explore, project):
    async with explore(project) as user:
        await user.press("p", "2", "2", "/", *"c:31", "enter", "tab", "tab", "enter")
        assert user.main.tab == "source" and "grid[i][j] = " in user.main.pane.copied_text()


async def test_a_search_steps_through_its_matches(explore, project):
    async with explore(project) as user:
        await user.press("3", "g", "/", *"noinline", "enter", "n", "n", "N")
        assert "orbit" in user.main.pane.copied_text()


async def test_sites_and_verdicts_lead_to_their_loops(explore, recorded):
    async with explore(recorded("threading"), (120, 35)) as user:
        await user.press("5", "g")
        assert user.workspace.site.name == "pairs" and "counts towards" in user.screen
        await user.press("4")
        await user.choose("threading.c:35")
        assert (user.main.tab, user.selected) == ("survey", 35)


async def test_pages_and_dialogs_answer_paging_and_the_mouse(explore, project):
    async with explore(project) as user:
        await user.press("pagedown")
        assert "Whole program" not in user.screen
        await user.press("pageup")
        await user.click("mixed.c:44")
        assert user.selected == 44
        await user.press(",")
        await user.pilot.click("Choice")
        assert "‹ medium ›" in user.screen
        await user.click("Help")
        assert user.app.screen is user.main
