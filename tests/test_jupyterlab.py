"""A student's first hour, in a real JupyterLab."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
BIN = Path(sys.executable).parent
LONG = 300_000  # milliseconds


@pytest.fixture
def lab(tmp_path, browser):
    """A page, the address of a project's files in JupyterLab, and that project."""
    subprocess.run([BIN / "evosent", "init", project := tmp_path / "project"], check=True)
    private = {
        f"JUPYTER{name}_DIR": str(tmp_path / name) for name in ("_RUNTIME", "_CONFIG", "LAB_SETTINGS", "LAB_WORKSPACES")
    }
    environment = {name: value for name, value in os.environ.items() if name != "EVOSENT_RUNS"} | private
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    offline = ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen([BIN / "jupyter-lab", *options, *offline], cwd=project, env=environment) as server:
        try:
            while not (found := [path for path in tmp_path.glob("_RUNTIME/jpserver-*.json") if path.stat().st_size]):
                assert server.poll() is None
                time.sleep(0.2)
            about, page = json.loads(found[0].read_text()), browser.new_page(viewport={"width": 1366, "height": 768})
            yield page, f"{about['url']}lab/tree/{{}}?token={about['token']}", project
        finally:
            server.terminate()


def wait_for_kernel(page):
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'", timeout=LONG
    )


def run_all(page):
    wait_for_kernel(page)
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")


def edit(page, old, new):
    script = """([old, now]) => {
        const cell = jupyterapp.shell.currentWidget.content.widgets.map(cell => cell.model.sharedModel).find(
            cell => cell.getMetadata("tags")?.includes("parameters"));
        cell.setSource(cell.getSource().replace(old, now));
    }"""
    page.evaluate(script, [old, new])


def scroll_to(page, source):
    script = """source => {
        const notebook = jupyterapp.shell.currentWidget.content;
        const place = notebook.widgets.findIndex(cell => cell.model.sharedModel.getSource().includes(source));
        return notebook.scrollToItem(place, "center");
    }"""
    page.evaluate(script, source)


def test_running_editing_playing_and_finding_a_run(lab):
    page, address, project = lab
    page.goto(address.format("notebooks/04_aaco_svm.ipynb"))
    findings = page.locator(".jp-CodeCell .jp-OutputArea").first
    wait_for_kernel(page)
    edit(page, 'run_name: str = ""', 'run_name: str = "first"')
    run_all(page)
    expect(page.locator("#evosent-banner")).to_contain_text("Training", timeout=LONG)
    expect(findings).to_contain_text("ants=5", timeout=LONG)

    saved = (project / "outputs/runs/first/run.json").read_bytes()
    scroll_to(page, "def ants_at")
    picture = page.locator(".widget-interact img").first
    before = picture.get_attribute("src")
    page.locator(".noUi-handle").first.press("ArrowLeft")
    expect(picture).not_to_have_attribute("src", before, timeout=30_000)
    scroll_to(page, "widgets.try_texts")
    page.get_by_label("review", exact=True).fill("Terrible, a boring waste of money")
    page.keyboard.press("Enter")
    expect(page.locator(".widget-interact td[data-column=predicted]")).to_have_text("negative", timeout=30_000)
    assert (project / "outputs/runs/first/run.json").read_bytes() == saved

    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.reload()
    wait_for_kernel(page)
    edit(page, "iterations:", "iteratons:")
    run_all(page)
    expect(page.get_by_text("Did you mean 'iterations'?")).to_be_visible(timeout=LONG)
    scroll_to(page, "show_findings()")
    expect(findings).to_contain_text("has not finished")
    for old, new in {
        "iteratons:": "iterations:",
        "ants: PositiveInt = 5": "ants: PositiveInt = 3",
        '"first"': '"second"',
    }.items():
        edit(page, old, new)
    run_all(page)
    expect(findings).to_contain_text("ants=3", timeout=LONG)

    page.evaluate("jupyterapp.commands.execute('docmanager:open', {path: 'notebooks/00_overview.ipynb'}).then(() => 0)")
    page.wait_for_function("jupyterapp.shell.currentWidget.title.label == '00_overview.ipynb'")
    run_all(page)
    expect(page.get_by_text("How far second is ahead of first")).to_be_visible(timeout=LONG)
    expect(page.locator("td[data-column='what differs']")).to_have_text(["ants=3", "ants=5"])
    page.get_by_role("link", name="first", exact=True).click()
    summary = page.frame_locator(".jp-HTMLViewer iframe")
    summary.get_by_text("This run's settings", exact=True).click(timeout=30_000)
    expect(summary.get_by_text("ants=5")).to_be_visible()
