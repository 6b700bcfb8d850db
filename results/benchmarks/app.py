"""How rightly the app marks a recipe's line as had or missing.

For random lines of ronaldlong46/public-domain-recipes, `model_labelled_ingredients.csv` gives a
name, as a person might type it, that has the ingredient, and a near miss that lacks it. The
matcher was developed on the other half of the recipes.
"""

import time
from argparse import Namespace
from pathlib import Path

import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from data_tools.support import cli
from fridgesnap_ml.app.cookbook import Cookbook, read_cookbook
from fridgesnap_ml.app.fridge import Item
from fridgesnap_ml.app.suggestions import compare
from results.benchmarks.common import benchmark_parser, record


def matching_scores(cookbook: Cookbook) -> pd.DataFrame:
    labels = pd.read_csv(Path(__file__).with_name("model_labelled_ingredients.csv"))
    marks = [
        compare(cookbook.recipes[row.recipe], [Item(1, name, time.time())]).marks[row.line]
        for row in labels.itertuples()
        for name in (row.has_it, row.lacks_it)
    ]
    kinds = ["have", "missing"]
    precision, recall, _, names = precision_recall_fscore_support(
        kinds * len(labels), marks, labels=kinds
    )
    return pd.DataFrame({"mark": kinds, "names": names, "precision": precision, "recall": recall})


def main(arguments: Namespace) -> None:
    scores = matching_scores(read_cookbook(arguments.data / "recipes"))
    record("benchmarks/matching", scores.to_dict("records"))


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("app", __doc__), main)
