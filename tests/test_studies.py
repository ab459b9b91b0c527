"""The studies as a reader meets them: run from the command line, and opened in a real browser with no network."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from evosent import load_faces, load_texts, predict
from evosent.runs.notebook import shipped_project

EVOSENT = Path(sys.executable).with_name("evosent")
EXAMPLES = re.findall(r"```python\n(.*?)```", (shipped_project() / "docs/your-model.md").read_text("utf-8"), re.DOTALL)
MARKUP = "<script>document.title = 'run'</script><video src=x><q>رائع</q> $x^$"
LEADS = {  # what each claim's words say, written down apart from the notebooks
    "01_arabic_ga_dnn": {
        "The GA's F1 beats back-propagation on the features": ("ga-dnn", "bp-dnn", "f1"),
        "The GA's F1 beats back-propagation on single words": ("ga-dnn", "bp-dnn-unigrams", "f1"),
        "The F1 of forest beats the GA's": ("forest", "ga-dnn", "f1"),
    },
    "02_cnn_lstm_vs_classical": {
        "The CNN-LSTM beats the best classical model": ("cnn-lstm", "best-classical", "accuracy"),
        "The CNN-LSTM beats the LSTM": ("cnn-lstm", "lstm", "accuracy"),
        "The CNN-LSTM beats the CNN": ("cnn-lstm", "cnn", "accuracy"),
        "The LSTM beats the CNN": ("lstm", "cnn", "accuracy"),
        "gru beats the CNN-LSTM": ("gru", "cnn-lstm", "accuracy"),
    },
    "04_aaco_svm": {
        "The ants beat random search": ("aaco-svm", "random-svm", "accuracy"),
        "AACO-SVM's accuracy beats EFAN's": ("aaco-svm", "efan", "accuracy"),
        "AACO-SVM's accuracy beats EBC's": ("aaco-svm", "ebc", "accuracy"),
        "AACO-SVM's F1 beats EBC's": ("aaco-svm", "ebc", "f1"),
        "swarm beats the ants": ("swarm", "aaco-svm", "accuracy"),
    },
}


def evosent(*arguments, cwd):
    subprocess.run([EVOSENT, *arguments], cwd=cwd, check=True)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The demo studies. Those on texts each get one of the manual's examples of a user's model, and save it."""
    project = tmp_path_factory.mktemp("project")
    evosent("init", ".", cwd=project)
    for name, example in zip(LEADS, EXAMPLES, strict=True):
        notebook = nbformat.read(path := project / f"notebooks/{name}.ipynb", 4)
        [cell] = [cell for cell in notebook.cells if cell.source.startswith("my_models = {}")]
        cell.source = f"{example}[saved] = my_models\n{cell.source.splitlines()[-1]}"
        nbformat.write(notebook, path)
    (project / "01_arabic_ga_dnn.yaml").write_text("{generations: 50, epochs: 50, repeats: 2, paper_repeats: 1}")
    studies = ["01_arabic_ga_dnn.yaml", "demo/02_cnn_lstm_vs_classical", "demo/03_cnn_ga_faces", "demo/04_aaco_svm"]
    evosent("run", *studies, "--out", "runs", "--jobs", "1", cwd=project)
    return {path.parent.name.partition("-")[0]: path.parent for path in project.glob("runs/*/run.json")}


def strict(folder, name):
    return pd.read_csv(folder / f"{name}.csv").query("protocol == 'strict'")


@pytest.mark.parametrize("study", LEADS)
def test_each_claim_measures_the_models_that_it_names_in_that_order(runs, study):
    means, claims = (
        strict(runs[study], "metrics").groupby("model").mean(numeric_only=True),
        strict(runs[study], "claims"),
    )
    expected = {
        claim: means.at[model, metric] - means.at[rival, metric]
        for claim, (model, rival, metric) in LEADS[study].items()
    }
    assert claims.set_index("claim")["ours"][list(expected)].to_dict() == pytest.approx(expected)
    assert claims["primary"].sum() == 3


def test_the_lead_at_iteration_50_is_that_of_the_curves(runs):
    folder = runs["01_arabic_ga_dnn"]
    ga, rival = (strict(folder, f"histories/{model}") for model in ("ga-dnn", "bp-dnn"))
    lead = ga.query("generation == 50")["accuracy"].mean() - rival.query("epoch == 50")["accuracy"].mean()
    assert strict(folder, "claims").set_index("claim").at["The GA leads at iteration 50", "ours"] == pytest.approx(lead)


def test_the_faces_claims_are_the_final_genes_and_the_searchs_and_its_best_model_is_saved(runs):
    folder = runs["03_cnn_ga_faces"]
    claims, accuracy = pd.read_csv(folder / "claims.csv"), strict(folder, "metrics").set_index("model")["accuracy"]
    fitness = pd.read_csv(folder / "histories/cnn-ga.csv")["score"].max()
    assert claims["ours"][:2].tolist() == pytest.approx([accuracy["cnn-final-gene"], fitness])
    assert "ground a simulation" in claims["reason"][2]
    images, labels = load_faces("demo-faces")
    pixels = pd.DataFrame({"pixels": [" ".join(map(str, image.ravel())) for image in images]})
    assert (predict(folder, pixels)["predicted"] == labels).mean() > 0.75


@pytest.mark.parametrize(
    ("study", "learners"),
    [
        ("01_arabic_ga_dnn", ["ga-dnn", "bp-dnn", "bp-dnn-unigrams", "linear-features", "ga-dnn-lexicon"]),
        ("02_cnn_lstm_vs_classical", ["cnn", "lstm", "cnn-lstm", "best-classical", "linear", "nb-svm"]),
        ("03_cnn_ga_faces", ["cnn-improved", "linear-pixels"]),
        ("04_aaco_svm", ["aaco-svm", "efan", "ebc", "linear-svm", "swarm"]),
    ],
)
def test_the_models_learn(runs, study, learners):
    means = strict(runs[study], "metrics").groupby("model")["accuracy"].mean()
    assert (means[learners] > means["majority"] + 0.05).to_dict() == dict.fromkeys(learners, True)


@pytest.mark.parametrize("study", LEADS)
def test_a_users_model_is_in_the_tables_and_is_saved_in_a_form_that_loads(runs, study):
    name = json.loads((runs[study] / "model/model.json").read_text())["model"]
    assert name in ("forest", "gru", "swarm")
    assert any(name in path.read_text("utf-8") for path in runs[study].glob("tables/table_*.csv"))
    reviews = load_texts("demo-english" if name == "swarm" else "demo-arabic")
    assert (predict(runs[study], reviews)["predicted"] == reviews["label"]).mean() > 0.6


def test_publishing_puts_the_picture_and_each_answer_on_the_front_pages(runs, tmp_path):
    for name, folder in runs.items():
        record = json.loads((shutil.copytree(folder, tmp_path / "runs" / name) / "run.json").read_text("utf-8"))
        record["parameters"]["show_examples"] = False
        (tmp_path / "runs" / name / "run.json").write_text(json.dumps(record))
    (tmp_path / "README.md").write_text("Mine\n<!-- evosent publish writes this -->\nstale\n<!-- up to here -->\n")
    evosent("publish", "runs", cwd=tmp_path)
    for page in ("README.md", "outputs/README.md"):
        text = (tmp_path / page).read_text("utf-8")
        assert "reports/claims.png" in text and record["answer"] in text and "stale" not in text
    assert (tmp_path / "outputs/reports/claims.png").is_file()
    assert 'href="../04_aaco_svm/report.html"' in (tmp_path / "outputs/reports/01_arabic_ga_dnn/report.html").read_text(
        "utf-8"
    )


def follow_every_link(page, index):
    page.goto(index.as_uri())
    links = set(page.eval_on_selector_all("main a:not(.anchor-link)", "links => links.map(link => link.href)"))
    assert links
    for link in sorted(links):
        page.goto(link)
        if "#" in link:
            assert page.locator(":target").is_visible()
        widths = page.eval_on_selector_all("main img", "images => images.map(image => image.naturalWidth)")
        assert len(widths) >= 3 and min(widths) > 0


@pytest.mark.browser
def test_the_published_index_leads_to_reports_with_figures(page):
    follow_every_link(page, shipped_project() / "outputs/reports/index.html")


@pytest.mark.browser
def test_the_first_screen_answers_and_every_link_lands(runs, page):
    follow_every_link(page, runs["04_aaco_svm"].parent / "index.html")
    page.set_viewport_size({"width": 1366, "height": 768})
    for folder in runs.values():
        page.goto((folder / "report.html").as_uri())
        assert page.locator(".answer").bounding_box()["y"] < 400
        assert page.locator("math").count() and page.get_by_text("What the verdicts mean").is_visible()
        files = page.eval_on_selector_all(
            "nav a:not([href^='#'])", "links => links.map(link => link.getAttribute('href'))"
        )
        assert len(files) == 7 and all((folder / name).is_file() for name in files)


@pytest.mark.browser
@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 718)], ids=["phone", "A4"])
def test_no_cell_of_a_table_is_cut_off(runs, page, media, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    for path in [runs["04_aaco_svm"].parent / "index.html", *(folder / "report.html" for folder in runs.values())]:
        page.goto(path.as_uri())
        page.eval_on_selector_all("details.more", "folds => folds.forEach(fold => fold.open = true)")
        ends = page.eval_on_selector_all("td, img", "cells => cells.map(cell => cell.getBoundingClientRect().right)")
        assert len(ends) > 50 and max(ends) <= width, path


@pytest.mark.browser
def test_a_users_split_classes_markup_and_arabic_come_out_as_written(page, tmp_path):
    reviews = load_texts("demo-arabic").replace({"positive": "<i>$5$</i>", "negative": "سلبي جدا"})
    reviews.loc[::7, "label"], reviews["set"] = "$_^", ["train"] * 240 + ["test"] * 80
    reviews.loc[0, "text"], reviews.loc[319, "text"] = MARKUP, reviews.loc[3, "text"]
    reviews.to_excel(tmp_path / "reviews.xlsx", index=False)
    given = {"dataset": "reviews.xlsx", "methods": "ga-dnn", "split_column": "set", "repeats": "2", "run_name": "mine"}
    evosent(
        "run",
        "demo/05_best_model",
        "--out",
        "runs",
        "--jobs",
        "1",
        *(f"-p{name}={value}" for name, value in given.items()),
        cwd=tmp_path,
    )
    assert set(pd.read_csv(tmp_path / "runs/mine/metrics.csv").query("protocol == 'paper'")["n_test"]) == {80}

    follow_every_link(page, tmp_path / "runs/index.html")
    assert page.get_by_text("of 80 test rows have a copy in training").is_visible()
    assert page.get_by_role("cell", name=MARKUP, exact=True).first.is_visible()
    assert page.locator("script, td q, td i, td video").count() == 0
    arabic = page.get_by_role("cell", name=reviews.loc[1, "text"], exact=True).first
    assert arabic.evaluate("cell => getComputedStyle(cell).direction") == "rtl"
