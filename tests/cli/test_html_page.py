import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def page(ask, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    ask("report", "--target", "h100-sxm", "--output", tmp_path / "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_context(offline=True).new_page()
        faults = []
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.goto((tmp_path / "report.html").as_uri())
        page.on("request", faults.append)
        yield page
        assert not faults


def test_a_reader_follows_one_loop_through_every_view(page, job):
    def open_tab(name):
        page.get_by_role("tab", name=name, exact=True).click()
        page.get_by_role("tab", name=name, exact=True, selected=True).wait_for()

    assert "Worth offloading" in page.inner_text("main")
    open_tab("regions")
    page.get_by_role("searchbox").fill("loop in chain")
    page.locator("tbody tr").click()
    total = page.locator("tbody td").nth(2).inner_text()
    assert "On the GPU: dependence" in page.text_content("aside")

    open_tab("source")
    assert "@serial" in page.inner_text("tr.chosen")
    assert page.inner_text("tr.chosen td") == total
    assert '</script><script>document.title = "ran"</script>' in page.inner_text("main")
    assert "Usagé" in page.inner_text("main")

    open_tab("top-down")
    assert f"<img src=x> [red].c:{job.line('serial')}" in page.inner_text("tr.chosen")
    page.locator("[aria-expanded]").first.click()
    assert "loop in chain" not in page.inner_text("main")

    open_tab("roofline")
    assert "loop in chain" in page.text_content("circle.chosen")
    assert page.locator("img").count() == 0
    assert page.title() == "app - tui-advisor"
