import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from evosent import InputError
from evosent.runs.folder import check_free, read_record, saving
from evosent.runs.provenance import PACKAGE, code_hash


def save(folder, seed, interrupt=False):
    with saving(folder, {"settings": {"seed": seed}}) as staging:
        (staging / "tables").mkdir()
        for name in ("metrics.csv", "tables/one.csv"):
            (staging / name).write_text("half" if interrupt else str(seed))
        if interrupt:
            raise KeyboardInterrupt


def test_a_run_with_other_settings_is_refused_by_name_and_the_same_one_is_not(tmp_path):
    save(tmp_path, 0)
    save(tmp_path, 0)
    with pytest.raises(InputError, match=r"other settings \(seed\)"):
        check_free(tmp_path, {"seed": 1})


def test_someones_own_files_are_never_replaced(tmp_path):
    (tmp_path / "figures").mkdir()
    with pytest.raises(InputError, match="'figures', which is not from a run"):
        save(tmp_path, 0)


def test_an_interrupted_save_leaves_the_finished_run_whole_and_can_be_repeated(tmp_path):
    save(tmp_path, 0)
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path, 0, interrupt=True)
    assert (tmp_path / "metrics.csv").read_text() == "0"
    save(tmp_path, 0)
    assert not (tmp_path / ".saving").exists()


def test_of_several_writers_on_one_folder_exactly_one_wins_whole(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        errors = [future.exception() for future in [pool.submit(save, tmp_path, seed) for seed in range(6)]]
    assert sorted(type(error).__name__ for error in errors) == ["InputError"] * 5 + ["NoneType"]
    winner = read_record(tmp_path / "run.json")["settings"]["seed"]
    assert {path.read_text() for path in tmp_path.rglob("*.csv")} == {str(winner)}


def test_a_run_from_a_later_release_asks_for_an_upgrade(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="format 99.*Upgrade"):
        read_record(tmp_path / "run.json")


@pytest.mark.parametrize(
    ("edited", "retrains"),
    [
        ("text/wordlists/positive.txt", True),
        ("models/svm/kernels.py", True),
        ("search/genetic.py", True),
        ("report/plots.py", False),
    ],
)
def test_only_code_that_computes_names_the_cache(edited, retrains, tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "evosent", ignore=shutil.ignore_patterns("__pycache__"))
    with (copy / edited).open("a") as file:
        file.write("\n# edited")
    assert (code_hash(copy) != code_hash()) == retrains


def test_records_are_written_in_format_2_and_read_in_both(tmp_path):
    (tmp_path / "old.json").write_text(json.dumps({"format_version": 1}))
    save(tmp_path, 0)
    assert [read_record(tmp_path / name)["format_version"] for name in ("old.json", "run.json")] == [1, 2]
