from dataclasses import replace

from fridgesnap_ml.classification.paper import config as paper
from fridgesnap_ml.classification.paper.search import search

PAPERS_WINNERS = {"densenet121", "adagrad", 224, 0.5, "swish"}


def run(grid):
    """Search with scores that favour the paper's winners, and note each trial."""
    spent = set()

    def score(trials, seeds):
        spent.update(trials)
        return [(len(PAPERS_WINNERS & set(vars(trial).values())), 0) for trial in trials]

    return search(grid, score), spent


def test_the_default_grid_is_the_papers_three_steps():
    rows, spent = run(paper.Grid())
    assert [sum(row.table == table for row in rows) for table in (2, 3, 4)] == [7, 17, 2]
    assert len({row.trial for row in rows if row.table == 3}) == 14
    assert len(spent) == 7 + 13 + 1
    assert [row.trial for row in rows if row.table == 4] == [paper.BASELINE, paper.OPTIMAL]


def test_a_trials_stored_name_is_fixed():
    assert replace(paper.OPTIMAL, backbone="densenet121_tv").key == "5047b054fa"


def test_the_grid_strategy_is_the_full_product():
    rows, _ = run(paper.Grid(strategy="grid"))
    assert len({row.trial for row in rows if row.table == 3}) == 7 * 6 * 4 * 2 * 5
    assert rows[-1].trial == paper.OPTIMAL
