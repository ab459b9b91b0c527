import pytest

from evosent import InputError
from evosent.runs.parameters import check_parameters
from evosent.runs.plan import plan, shipped_project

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
