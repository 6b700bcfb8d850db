"""The segmentation paper's own figures, on FoodSeg103. It does not say how its mIoU is averaged."""

from pathlib import Path

import pandas as pd

from fridgesnap_ml.core.runs.folder import Run


def published() -> pd.DataFrame:
    """The paper's Tables 4 and 5, by model."""
    return pd.read_csv(Path(__file__).with_name("published.csv"), index_col="model")


def beside_paper(run: Run, table: str) -> pd.DataFrame:
    """An ablation's table, with the paper's figures beside each row.

    Args:
        run: A finished ablation.
        table: "table4" or "table5".

    Returns:
        That table, with the paper's figures in columns that start with `paper_`.
    """
    joined = run.table(table).join(published().add_prefix("paper_"), on="model")
    return joined.dropna(axis=1, how="all").round(3)
