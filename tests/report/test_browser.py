import shutil

import pytest
from playwright.sync_api import sync_playwright

import saddleway as sw

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the reports' browser test needs Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader", "--disable-background-networking"]
        )


@pytest.fixture
def visit(browser):
    """Open a report. It must log no error, and ask for nothing but itself."""
    page, problems = browser.new_page(viewport={"width": 1200, "height": 900}), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on(
        "request",
        lambda request: (
            request.url.startswith(("data:", "blob:"))
            or request.is_navigation_request()
            or problems.append(request.url)
        ),
    )

    def visit(path):
        page.goto(path.as_uri())
        page.wait_for_function("() => [...document.querySelectorAll('.plot')].every((plot) => plot.data)")
        return page

    yield visit
    page.close()
    assert problems == []


def test_clicking_a_node_shows_its_map_facts_and_structure(demo, visit):
    page = visit(demo / "pathways/report.html")

    def panel():
        return page.evaluate(
            "[byId('node-map').data[0].z, byId('node-structure').data[0].x, byId('node-facts').innerText]"
        )

    before, node = panel(), page.locator("#graph .point").nth(1)
    node.scroll_into_view_if_needed()
    box = node.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    page.wait_for_selector("text=Mean contacts of node 1")
    assert all(old != new for old, new in zip(before, panel(), strict=True))


def test_the_landscape_changes_colour_level_and_mode(demo, visit):
    page, seen = visit(demo / "landscape/report.html"), []
    for control, value in (("#colour", "substate"), ("#colour", "energy"), ("#colour", "run"), ("#level", "5")):
        page.select_option(control, value)
        seen.append(tuple(page.evaluate("byId('projection').data[0].marker.color")))
    assert len(set(seen)) == 4
    still = page.evaluate("byId('movie').data[1].x[75]")
    page.click("#play")
    page.wait_for_function("(still) => byId('movie').data[1].x[75] !== still", arg=still)
    page.click("#play")


@pytest.mark.parametrize("name", ["pathways", "landscape"])
def test_nothing_sticks_out_on_a_phone(name, demo, visit):
    page = visit(demo / name / "report.html")
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_timeout(500)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_names_stay_text_in_the_report_the_script_and_the_tables(visit, tmp_path):
    example, group = sw.example("hairpin"), "</script><img src=x onerror=alert(1)>"
    (tmp_path / "top.pdb").write_text(
        example["topology"].read_text().replace("   G A", " <b> A").replace("   C A", " =\"' A")
    )
    runs = [shutil.copy(run, tmp_path / f'=<img src=x>"{k}.xtc') for k, run in enumerate(example["runs"])]
    result = sw.pathways(**example | {"runs": runs, "topology": tmp_path / "top.pdb"}, groups=[group, "=b"])
    sw.save(result, tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    assert page.locator("main img").count() == 0
    assert group in page.inner_text("main") and '=<img src=x>"0.xtc' in page.inner_text("main")
    assert group in page.locator("#shares .legendtext").first.text_content()
    assert page.evaluate("byId('node-structure').data.at(-1).hovertext[0]") == "&lt;b&gt;1"
    assert "'=<img" in (tmp_path / "out/events.csv").read_text()
    sw.export.representatives(result, tmp_path / "typical")
    assert not set('<="') & set((tmp_path / "typical/view.pml").read_text())
