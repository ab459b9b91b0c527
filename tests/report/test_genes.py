from types import SimpleNamespace

import pytest

from evosent.report.genes import experiments_table


@pytest.mark.parametrize(
    ("published", "expected"),
    [(False, ["80.0", "70.0", "25.0"]), (True, ["80.0 (84.7)", "70.0 (64.4)", "25.0 (92.0)"])],
)
def test_an_experiment_stands_beside_the_papers_figures_for_it(published, expected):
    shares = {"best_fitness": 0.8, "best_epoch_fitness": 0.85, "best_mean_fitness": 0.7, "dummy_share": 0.25}
    search = SimpleNamespace(summary_={"best_gene": "", "looked_up": 1, "trainings": 2} | shares)
    table = experiments_table({1: search, 4: search}, published)
    assert table.loc[0, ["best fitness", "best mean fitness", "dummies"]].tolist() == expected
    assert table["design"].tolist() == ["mutation 0.7, filters to 20", "mutation 0.6, filters to 12, batch norm"]
