from fridgesnap_ml.experiments import paper
from fridgesnap_ml.experiments.search import search

PAPERS_WINNERS = {"densenet121", "adagrad", 224, 0.5, "swish"}


def run(grid):
    """Search with scores that favour the paper's winners, and count each trial's epochs."""
    spent = {}

    def score(trials, epochs):
        for trial in trials:
            spent[trial] = max(spent.get(trial, 0), epochs or trial.max_epochs)
        return [(len(PAPERS_WINNERS & set(vars(trial).values())), 0) for trial in trials]

    return search(grid, score), spent


def test_the_default_grid_is_the_papers_three_steps():
    rows, spent = run(paper.Grid())
    assert [sum(row.table == table for row in rows) for table in (2, 3, 4)] == [7, 17, 2]
    assert len({row.trial for row in rows if row.table == 3}) == 14
    assert len(spent) == 7 + 13 + 1
    assert [row.trial for row in rows if row.table == 4] == [paper.BASELINE, paper.OPTIMAL]


def test_the_grid_strategy_is_the_full_product():
    rows, _ = run(paper.Grid(strategy="grid"))
    assert len({row.trial for row in rows if row.table == 3}) == 7 * 6 * 4 * 2 * 5
    assert rows[-1].trial == paper.OPTIMAL


def test_pruning_finds_the_same_winner_with_a_fraction_of_the_epochs():
    rows, spent = run(paper.Grid(prune=True))
    assert rows[-1].trial == paper.OPTIMAL
    in_full = run(paper.Grid())[1]
    assert sum(spent.values()) < 0.5 * sum(in_full.values())
    for row in rows:
        if row.table == 2:
            assert spent.pop(row.trial) == in_full.pop(row.trial)
    assert sum(spent.values()) < 0.2 * sum(in_full.values())


def test_pruning_keeps_a_backbone_that_starts_slowly():
    def score(trials, epochs):
        leader = "vgg16" if epochs else "densenet121"
        return [(trial.backbone == leader, 0) for trial in trials]

    assert search(paper.Grid(prune=True), score)[-1].trial.backbone == "densenet121"
