import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evosent import InputError, load_model
from evosent.runs.folder import (
    check_free,
    note_elsewhere,
    read_record,
    save_run,
    save_run_beside,
    scratch,
    write_record,
)
from evosent.runs.overview import compare_runs, finished_runs, front_page
from evosent.runs.provenance import PACKAGE, code_hash

FORMAT_1 = Path(__file__).with_name("format_1_run")


def save(folder, seed=0, predictions="right", table="one", how=save_run):
    with scratch(folder) as staging:
        (staging / "tables").mkdir()
        for name in ("metrics.csv", f"tables/{table}.csv"):
            (staging / name).write_text(str(seed))
        (staging / "predictions.csv").write_text(predictions)
        write_record(staging / "run.json", {"settings": {"seed": seed}, "featured": "linear"})
        return how(staging, folder)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def test_a_run_with_other_settings_is_refused_by_name_and_the_same_one_is_not(tmp_path):
    save(tmp_path, 0)
    save(tmp_path, 0)
    with pytest.raises(InputError, match=r"other settings \(seed\)"):
        check_free(tmp_path, {"seed": 1})


def test_a_run_with_other_results_is_refused_or_goes_beside(tmp_path):
    save(folder := tmp_path / "run")
    before = contents(folder)
    with pytest.raises(InputError, match="same settings and other results"):
        save(folder, predictions="wrong")
    saved = [save(folder, predictions=each, how=save_run_beside).name for each in ("wrong", "odd", "wrong", "right")]
    assert saved == ["run-2", "run-3", "run-2", "run"]
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["metrics.csv", "tables/one.csv", "run.json"])
def test_someones_own_files_are_never_replaced(name, tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        save(tmp_path)
    assert contents(tmp_path) == {name: b"mine"}


def test_saving_again_keeps_notes_and_edits_and_drops_only_its_own_outdated_files(tmp_path):
    save(tmp_path)
    (tmp_path / "tables/notes.csv").write_text("mine")
    save(tmp_path, table="two")
    assert sorted(path.name for path in tmp_path.glob("tables/*")) == ["notes.csv", "two.csv"]
    (tmp_path / "tables/two.csv").write_text("edited")
    with pytest.raises(InputError, match="two.csv is not as evosent wrote it"):
        check_free(tmp_path, {"seed": 0})


def test_a_save_interrupted_between_two_files_can_be_repeated(tmp_path, monkeypatch):
    def replace_once(path, target):
        monkeypatch.setattr(Path, "replace", lambda *_: 1 / 0)
        path.rename(target)

    save(tmp_path)
    whole = contents(tmp_path)
    monkeypatch.setattr(Path, "replace", replace_once)
    with pytest.raises(ZeroDivisionError):
        save(tmp_path)
    assert not (tmp_path / "run.json").exists()
    monkeypatch.undo()
    save(tmp_path)
    assert contents(tmp_path) == whole


def test_a_run_of_format_1_opens_whole(tmp_path):
    for name in "ab":
        shutil.copytree(FORMAT_1, tmp_path / name)
    run, other = runs = finished_runs(tmp_path)
    assert run.record["format_version"] == 1
    assert "strict accuracy of 74.2" in front_page(runs)
    assert run.claims_table().frame["claim"].tolist() == ["An invented claim"]
    assert compare_runs(run, other).frame["by"].str.startswith("0.0 (").tolist() == [True]
    assert load_model(run.folder).predict(["wonderful, I love it", "terrible, a waste"]).tolist() == [
        "positive",
        "negative",
    ]


def test_a_run_of_format_1_is_replaced_only_by_itself_and_keeps_its_notes(tmp_path):
    folder, again = (shutil.copytree(FORMAT_1, tmp_path / name) for name in ("run", "again"))
    (folder / "tables/notes.txt").write_text("mine")
    record = read_record(folder / "run.json")
    write_record(again / "run.json", record | {"format_version": 2, "settings": record["settings"] | {"labels": ""}})
    other = shutil.copytree(again, tmp_path / "other")
    (other / "predictions.csv").write_text("wrong")
    with pytest.raises(InputError, match="other results"):
        save_run(other, folder)
    save_run(again, folder)
    assert read_record(folder / "run.json")["format_version"] == 2
    assert contents(folder).keys() == contents(FORMAT_1).keys() | {"tables/notes.txt"}


def test_the_overview_finds_a_run_that_was_saved_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOSENT_RUNS", str(tmp_path / "runs"))
    note_elsewhere(shutil.copytree(FORMAT_1, tmp_path / "thesis/final"))
    assert [run.link for run in finished_runs(tmp_path / "runs")] == ["../thesis/final/report.html"]


def test_of_several_writers_on_one_folder_exactly_one_wins_whole(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        errors = [future.exception() for future in [pool.submit(save, tmp_path, seed) for seed in range(6)]]
    assert sorted(type(error).__name__ for error in errors) == ["InputError"] * 5 + ["NoneType"]
    winner = read_record(tmp_path / "run.json")["settings"]["seed"]
    assert {(tmp_path / name).read_text() for name in ("metrics.csv", "tables/one.csv")} == {str(winner)}


def test_a_run_from_a_later_release_asks_for_an_upgrade(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="format 99.*Upgrade"):
        read_record(tmp_path / "run.json")


@pytest.mark.parametrize(
    ("edited", "retrains"),
    [
        ("text/wordlists/positive.txt", True),
        ("nets/cnn_lstm.py", True),
        ("search/genetic.py", True),
        ("report/plots.py", False),
    ],
)
def test_only_code_that_computes_names_the_cache(edited, retrains, tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "evosent", ignore=shutil.ignore_patterns("__pycache__"))
    with (copy / edited).open("a") as file:
        file.write("\n# edited")
    assert (code_hash(copy) != code_hash()) == retrains
