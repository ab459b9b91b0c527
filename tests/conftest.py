import os
import shutil
import tempfile

import pytest
from hypothesis import settings

if "PYTEST_XDIST_WORKER" in os.environ:  # each has one core, where more threads would only wait for each other
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

collect_ignore = ["runs/format_1_run"]  # its notebook is data

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    # nbval's kernels get no fixtures, and must neither reuse the user's cache nor add to the user's runs.
    scratch = tempfile.TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    os.environ.update(EVOSENT_CACHE=f"{scratch.name}/cache", EVOSENT_RUNS=f"{scratch.name}/runs")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EVOSENT_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        pytest.skip("Chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=quiet) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """With no network, which no report may ask for."""
    page, requested = browser.new_context(offline=True).new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    yield page
    assert [url for url in requested if not url.startswith(("file:", "data:"))] == []


def pytest_collection_modifyitems(items):
    # scikit-learn's checks include one for other array libraries, which it then always skips.
    items[:] = [item for item in items if "check_array_api" not in item.name]
    for notebook in {item.parent for item in items if hasattr(item.parent, "skip_compare")}:
        notebook.skip_compare += ("stderr",)  # progress, and the lines that say what was read, are not stored


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data"):
        from evosent.data import is_present

        if not all(map(is_present, ["masc", "fer2013", "amazon"])):
            pytest.skip("the public datasets are not in EVOSENT_DATA")
    if item.get_closest_marker("pretrained"):
        import huggingface_hub

        try:
            huggingface_hub.get_hf_file_metadata(
                huggingface_hub.hf_hub_url(item.callspec.params["name"], "config.json")
            )
        except Exception as error:  # each HTTP client has errors of its own
            pytest.skip(f"Hugging Face cannot be reached: {type(error).__name__}")
