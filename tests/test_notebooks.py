"""nbval runs each notebook on the demo data. These check what it cannot."""

import re
import subprocess
import sys

import nbformat
import papermill
import pytest

from evosent.runs.notebook import shipped_project
from evosent.runs.overview import STUDIES
from evosent.runs.plan import Job

NOTEBOOKS = sorted(shipped_project().glob("notebooks/*.ipynb"))
COLONY = shipped_project() / "notebooks/04_aaco_svm.ipynb"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_committed_executed_and_clean(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells)  # nbval compares nothing in a cell without one
    assert not [output for cell in cells for output in cell.outputs if output.get("name") == "stderr"]
    assert not any("injected-parameters" in cell.metadata.get("tags", ()) for cell in cells)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_papermill_sees_every_parameter(path):
    assert list(papermill.inspect_notebook(path)) == list(Job("", path, {}).schema())


def test_plain_papermill_from_another_folder_names_a_misspelt_parameter(tmp_path):
    command = [sys.executable, "-m", "papermill", COLONY, "out.ipynb", "-p", "iteratons", "3"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode
    assert "Unknown parameter 'iteratons'. Did you mean 'iterations'?" in result.stderr


@pytest.mark.parametrize("path", NOTEBOOKS[1:], ids=lambda path: path.stem)
def test_a_notebook_imports_one_level_deep_and_has_the_title_that_the_index_gives_it(path):
    cells = nbformat.read(path, as_version=4).cells
    assert cells[0].source.startswith(f"# {STUDIES[path.stem]}\n")
    assert not re.search(r"from evosent\.\w+\.", "\n".join(cell.source for cell in cells))
