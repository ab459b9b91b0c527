import json

import pytest

from evosent import InputError
from evosent.runs.notebook import assignments, read_notebook, shipped_project
from evosent.runs.parameters import _TYPES, check_parameters, read_schema, validate
from evosent.runs.plan import plan

CELL = """
repeats: PositiveInt = 2
rate: Share = 0.2
flag: bool = True
models: list[str] = ["cnn"]  # any of: cnn, lstm
output_dir: str = ""
"""


def checked(injected=""):
    namespace = {
        "In": ["", CELL, f"# Parameters\n{injected}"],
        "repeats": 2,
        "rate": 0.2,
        "flag": True,
        "models": ["cnn"],
        "output_dir": "",
    }
    exec(injected, namespace)
    check_parameters(namespace)
    return namespace


def test_what_papermill_and_yaml_pass_as_text_takes_its_stated_type():
    values = checked("flag = 'false'\nrate = '1e-3'\nmodels = 'lstm, cnn'\noutput_dir = 2024")
    assert [values[name] for name in ("flag", "rate", "models", "output_dir")] == [
        False,
        0.001,
        ["lstm", "cnn"],
        "2024",
    ]


@pytest.mark.parametrize(
    ("injected", "message"),
    [
        ("repeets = 3", "Unknown parameter 'repeets'. Did you mean 'repeats'"),
        ("repeats = 'many'", "'repeats' cannot be 'many'"),
        ("repeats = 0", "greater than 0"),
        ("repeats = True", "not a switch"),
        ("rate = 20", "less than or equal to 1"),
        ("models = ['ltsm']", "Did you mean 'lstm'"),
    ],
)
def test_a_bad_parameter_is_named(injected, message):
    with pytest.raises(InputError, match=message):
        checked(injected)


STUDIES = sorted(shipped_project().glob("notebooks/0[1-9]*.ipynb"))
GA_CELL = read_notebook(STUDIES[0]).parameters


def run_cell(cell, kernel=None):
    kernel = kernel or {"In": [], **_TYPES}
    kernel["In"].append(cell)
    exec(cell, kernel)
    return check_parameters(kernel), kernel


@pytest.mark.parametrize("is_used", [False, True], ids=["fresh", "used"])
@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_any_parameter_misspelt_in_the_cell_is_named(path, is_used):
    cell = "\n" + read_notebook(path).parameters
    for name, _ in assignments(cell):
        slip = name[0] + name[2:]
        with pytest.raises(InputError, match=f"'{slip}'. Did you mean '{name}'"):
            run_cell(cell.replace(f"\n{name}:", f"\n{slip}:"), run_cell(cell)[1] if is_used else None)


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        (GA_CELL.replace("population_size", "populaton_size"), "population_size"),
        (GA_CELL.replace("dataset:", "datasets:"), "dataset"),
        (GA_CELL + "\ngeneratons = 5", "generations"),
    ],
    ids=["replaced", "another variable's name", "added"],
)
def test_a_slip_is_named_even_once_jupyterlab_has_saved_it(cell, meant, tmp_path, monkeypatch):
    notebook = json.loads(STUDIES[0].read_text(encoding="utf-8"))
    next(each for each in notebook["cells"] if "parameters" in each["metadata"].get("tags", ()))["source"] = cell
    (tmp_path / "mine.ipynb").write_text(json.dumps(notebook))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        run_cell(cell)


def test_a_parameter_added_on_purpose_counts_with_or_without_a_type():
    added = "\ndropout = 0.3\nmore_epochs: int = 2 * epochs\nwidths = (4, 2)\ncap = None\nverbose = True"
    parameters, _ = run_cell(GA_CELL + added)
    assert [parameters[name] for name, _ in assignments(added)] == [0.3, 30, (4, 2), None, True]
    given = {"dropout": "1", "verbose": "false", "more_epochs": "7"}
    assert validate(read_schema(GA_CELL + added), given).items() >= {
        ("dropout", 1),
        ("verbose", False),
        ("more_epochs", 7),
    }


def test_a_parameter_that_loses_its_type_still_counts_and_is_still_checked():
    assert run_cell(GA_CELL.replace("epochs: PositiveInt = 15", "epochs = 50"))[0]["epochs"] == 50
    with pytest.raises(InputError, match="'epochs' cannot be 0"):
        run_cell(GA_CELL.replace("epochs: PositiveInt = 15", "epochs = 0"))


def test_a_parameter_whose_line_is_deleted_does_not_live_on():
    _, kernel = run_cell(GA_CELL + "\ndropout = 0.3")
    assert "dropout" not in run_cell(GA_CELL, kernel)[1]


@pytest.mark.parametrize("profile", ["demo", "quick", "full", "paper"])
def test_every_shipped_file_fits_its_notebook(profile):
    jobs = plan([profile], {}, {})
    assert [job.problem for job in jobs] == [""] * len(jobs)
    assert {job.notebook for job in jobs} >= set(shipped_project().glob("notebooks/0[1-4]*.ipynb"))
    assert all({"dataset", "seed", "repeats", "output_dir", "show_examples"} <= set(job.schema()) for job in jobs)
    assert profile != "full" or not any(job.values["show_examples"] for job in jobs)


def test_commas_list_datasets_unless_they_are_in_a_files_name(tmp_path):
    (file := tmp_path / "a,b.csv").write_text("text,label")
    found = [
        plan(["demo/04_aaco_svm"], {"dataset": source}, {})[0].values["dataset"] for source in ("masc,ajgt", str(file))
    ]
    assert found == [["masc", "ajgt"], str(file)]


def test_a_sweep_is_every_combination_and_a_parameter_goes_only_where_it_exists():
    jobs = plan(
        ["demo/01_arabic_ga_dnn", "demo/04_aaco_svm"], {"ants": "7"}, {"seed": ["0", "1"], "generations": ["5", "6"]}
    )
    assert [job.values for job in jobs] == [
        *({"seed": seed, "generations": generations} for seed in (0, 1) for generations in (5, 6)),
        *({"ants": 7, "seed": seed} for seed in (0, 1)),
    ]
