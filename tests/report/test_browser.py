"""Reports as a reader meets them: in a real browser, with no network."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from evosent import load_texts
from evosent.runs.notebook import shipped_project

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = "<script>document.title = 'run'</script><img src=x><b>رائع</b> $x^$"
pytestmark = [pytest.mark.browser, pytest.mark.skipif(not BROWSER, reason="Chromium is not on the PATH")]


@pytest.fixture
def page():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=BROWSER, args=QUIET) as browser:
        page, requested = browser.new_context(offline=True).new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        yield page
        assert [url for url in requested if not url.startswith(("file:", "data:"))] == []


def follow_every_link(page, index):
    page.goto(index.as_uri())
    links = set(page.eval_on_selector_all("main a:not(.anchor-link)", "links => links.map(link => link.href)"))
    assert links
    for link in sorted(links):
        page.goto(link)
        assert page.locator(":target").count() == ("#" in link)
        widths = page.eval_on_selector_all("main img", "images => images.map(image => image.naturalWidth)")
        assert len(widths) >= 3
        assert min(widths) > 0
        page.locator("nav a").last.click()
        assert page.locator("h2:target").is_visible()


def test_the_published_index_leads_to_reports_with_figures(page):
    follow_every_link(page, shipped_project() / "outputs/reports/index.html")


def test_a_users_markup_shows_as_text_and_their_arabic_runs_right_to_left(page, tmp_path):
    reviews = load_texts("demo-arabic").replace({"positive": "<i>$5$</i>", "negative": "$_^"})
    reviews.loc[0, "text"] = MARKUP
    reviews.to_excel(tmp_path / "reviews.xlsx", index=False)
    command = [Path(sys.executable).with_name("evosent"), "run", "demo/05_best_model", "--out", "runs", "--jobs", "1"]
    for name, value in {"dataset": "reviews.xlsx", "methods": "", "positive_label": "<i>$5$</i>"}.items():
        command += ["-p", name, value]
    subprocess.run(command, cwd=tmp_path, check=True)

    follow_every_link(page, tmp_path / "runs/index.html")
    assert page.get_by_role("cell", name=MARKUP, exact=True).first.is_visible()
    assert page.locator("script, td b, td i, td img").count() == 0
    arabic = page.get_by_role("cell", name=reviews.loc[1, "text"], exact=True).first
    assert arabic.evaluate("cell => getComputedStyle(cell).direction") == "rtl"
