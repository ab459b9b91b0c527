import io
import re
from dataclasses import replace

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier

from evosent.data import text_datasets
from evosent.data.splits import make_splits
from evosent.evaluation import Published, Results, compare
from evosent.report import plots, tables
from evosent.report.display import Table, spreadsheet_csv, write_csv
from evosent.report.html import render

MARKUP = '<img src=x onerror="alert(1)"> & مرحبا'


@pytest.fixture
def results():
    labels = [r"$\cheap", "$$ dear_%"] * 20
    table = pd.DataFrame({"text": [f"review {n}" for n in range(40)], "label": labels})
    splits = make_splits(text_datasets(table, positive_label=labels[0]), "strict", 2, 0, test=0.3, validation=0.2)
    return Results(compare({"majority": DummyClassifier()}, splits))


def test_a_text_with_markup_shows_as_text_in_its_own_direction():
    page = BeautifulSoup(Table(pd.DataFrame({MARKUP: [MARKUP]}), MARKUP)._repr_html_(), "html.parser")
    assert page.img is None
    assert (page.td.text, page.td["dir"], page.th.text, page.p.text) == (MARKUP, "auto", MARKUP, MARKUP)


@pytest.mark.parametrize("n_rows", [40, 41])
def test_a_long_table_folds_away_under_its_caption(n_rows):
    page = BeautifulSoup(Table(pd.DataFrame({"row": range(n_rows)}), MARKUP).folded_if_long(), "html.parser")
    assert (len(page("td")), page.text.count(MARKUP), page.img) == (n_rows, 1, None)
    assert bool(page.summary and MARKUP in page.summary.text) == (n_rows > 40)


def test_a_csv_opens_in_excel_with_its_arabic_and_runs_no_formula(tmp_path):
    write_csv(pd.DataFrame({"=name": ["=1+1", "@x", "-1", "جميل"], "score": [-0.5] * 4}), path := tmp_path / "out.csv")
    assert path.read_bytes().decode().split("\r\n")[:5] == [
        "\ufeff'=name,score",
        "'=1+1,-0.5",
        "'@x,-0.5",
        "-1,-0.5",
        "جميل,-0.5",
    ]


def test_awkward_labels_break_no_plot_and_no_latex(results, tmp_path):
    trial = results.first("majority")
    for figure in (plots.plot_confusion(trial), plots.plot_ranking(trial, "roc")):
        figure.savefig(io.BytesIO())
        assert all((figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()))
    Table(tables.class_table(trial.truth, trial.predicted, trial.split.data.classes)).export(tmp_path, "classes")
    assert r"\$\$ dear\_\%" in (tmp_path / "classes.tex").read_text()


def test_a_latex_table_has_a_caption_a_label_and_each_datasets_best_in_bold():
    scores = ["9.5 (8.0 to 11.0)", "81.0 (80.0 to 82.0)", "70.0", ""]
    frame = pd.DataFrame({"dataset": ["[a]", "[a]", "b", "b"], "model": ["linear", "mine"] * 2, "test_score": scores})
    frame.attrs["scores"] = ["test_score"]
    latex = Table(frame, "50% of it").latex("scores")
    assert re.findall(r"\\textbf{(.*?)}", latex) == scores[1:3]
    for part in (
        r"\caption{50\% of it}\label{tab:scores}",
        "Dataset & Model & Test score",
        "\n{[}a{]} & Logistic regression",
    ):
        assert part in latex


def test_arabic_class_names_are_drawn_joined_and_with_no_missing_letter(results, recwarn):
    def width(name):
        trial = results.first("majority")
        data = replace(trial.split.data, classes=(name, "b"))
        figure = plots.plot_confusion(replace(trial, split=replace(trial.split, data=data)))
        figure.savefig(io.BytesIO())
        return figure.axes[0].get_yticklabels()[0].get_window_extent().width

    assert width("سلبي") < 0.8 * width("\N{ZERO WIDTH NON-JOINER}".join("سلبي"))
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_no_score_reads_minus_zero():
    assert tables.percent(-0.0001, -0.0004, 0.01) == "0.0 (0.0 to 1.0)"


def test_the_papers_figures_stay_out_of_a_table_on_a_users_data(results):
    assert list(tables.score_table(results, published=Published("model accuracy\nmajority 90"))) == [
        "dataset",
        "model",
        "ours, strict",
    ]


def test_a_report_has_contents_and_folded_code_and_needs_no_network(tmp_path):
    new = nbformat.v4
    outputs = [new.new_output("stream", name="stderr", text="fits: 3 of 9"), new.new_output("stream", text=MARKUP)]
    cells = [new.new_markdown_cell("# Title\n\n## The paper's data"), new.new_code_cell("x = '<b>'", outputs=outputs)]
    render([*cells, new.new_markdown_cell(r"$$\frac{a}{b}$$")], tmp_path / "out.html")
    page = BeautifulSoup((tmp_path / "out.html").read_text(encoding="utf-8"), "html.parser")
    assert page.title.text == "Title"
    assert page.find(id=page.nav.a["href"][1:]).name == "h2"
    assert "x = '<b>'" in page.details.text
    assert not page.details.has_attr("open")
    assert MARKUP in page.text
    assert page.math.mfrac.text == "ab"
    assert "fits" not in page.text
    assert not page.find_all(["script", "link", "img"])


@given(st.lists(st.none() | st.text('a ج,\t"\r\n').map("x{}".format) | st.just(""), min_size=1), st.sampled_from(",\t"))
def test_a_csv_is_written_as_pandas_writes_it(texts, separator):
    others = {"id": pd.array([2**62 + 1] * len(texts)), "share": 1 / 3, "gap": float("nan"), "seen": True}
    for frame in (alone := pd.DataFrame({'a, "b"': texts}), alone.assign(**others)):
        expected = frame.to_csv(index=False, sep=separator, lineterminator="\r\n")
        assert spreadsheet_csv(frame, separator=separator) == expected
