import io

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.dummy import DummyClassifier

from evosent.data import text_datasets
from evosent.data.splits import make_splits
from evosent.evaluation import Results, compare
from evosent.report import plots, tables
from evosent.report.display import Table, write_csv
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
    Table(tables.class_table(trial)).export(tmp_path, "classes")
    assert r"\$\$ dear\_\%" in (tmp_path / "classes.tex").read_text()


def test_the_papers_figures_stay_out_of_a_table_on_a_users_data(results):
    assert list(tables.score_table(results, paper={"majority": 0.9})) == ["dataset", "model", "ours, strict"]


def test_a_report_has_contents_and_folded_code_and_needs_no_network(tmp_path):
    new = nbformat.v4
    outputs = [new.new_output("stream", name="stderr", text="fits: 3 of 9"), new.new_output("stream", text=MARKUP)]
    cells = [new.new_markdown_cell("# Title\n\n## The paper's data"), new.new_code_cell("x = '<b>'", outputs=outputs)]
    nbformat.write(new.new_notebook(cells=cells), tmp_path / "in.ipynb")
    render(tmp_path / "in.ipynb", tmp_path / "out.html")
    page = BeautifulSoup((tmp_path / "out.html").read_text(encoding="utf-8"), "html.parser")
    assert page.title.text == "Title"
    assert page.find(id=page.nav.a["href"][1:]).name == "h2"
    assert "x = '<b>'" in page.details.text
    assert not page.details.has_attr("open")
    assert MARKUP in page.text
    assert "fits" not in page.text
    assert not page.find_all(["script", "link", "img"])
