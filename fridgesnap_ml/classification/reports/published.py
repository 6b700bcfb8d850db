"""The classification paper's own figures, under our names: its "validation" is our test."""

from pathlib import Path

import pandas as pd

from fridgesnap_ml.classification.reports.tables import for_reading
from fridgesnap_ml.core.runs.folder import Run


def published(table: str) -> pd.DataFrame:
    """The paper's own figures.

    Args:
        table: "table1" to "table4".

    Returns:
        That table as the paper prints it, under our column names.
    """
    if table == "table1":
        return pd.read_csv(Path(__file__).with_name("published_table1.csv"))
    figures = pd.read_csv(Path(__file__).with_name("published.csv"))
    return figures[figures.table == table].drop(columns="table").reset_index(drop=True)


def beside_paper(run: Run, table: str) -> pd.DataFrame:
    """A sweep's table, with the paper's accuracy beside each row.

    Args:
        run: A finished sweep.
        table: "table2", "table3" or "table4".

    Returns:
        That table, with the column `paper_test_accuracy`.
    """
    ours = for_reading(run.table(table))
    rows = ours["value"] if table == "table3" else ours.iloc[:, 0]
    theirs = published(table).set_index("value").test_accuracy
    return ours.assign(paper_test_accuracy=rows.map(theirs)).round(3)
