import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EVOSENT_CACHE", str(tmp_path_factory.mktemp("cache")))


def pytest_collection_modifyitems(items):
    # scikit-learn's checks include one for other array libraries, which it then always skips.
    items[:] = [item for item in items if "check_array_api" not in item.name]


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data"):
        from evosent.data import is_present

        if not all(map(is_present, ["masc", "fer2013", "amazon"])):
            pytest.skip("the public datasets are not in EVOSENT_DATA")
