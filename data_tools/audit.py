"""Count a data set by class and split (the paper's Table 1), and list what is wrong with it."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.files import require_outside, write_csv

_EXAMPLES = 5


def parser() -> cli.Parser:
    parser = cli.Parser("data_tools.audit", __doc__)
    parser.add_argument("data", metavar="DIR", help=cli.DATA_HELP)
    parser.add_argument("--out", type=Path, help="folder for table1.csv and problems.csv")
    parser.add_split_seed()
    return parser


def main(arguments: Namespace) -> None:
    from data_tools.datasets.health import audit

    if arguments.out:
        require_outside(arguments.out, Path(arguments.data))
    result = audit(arguments.data, arguments.split_seed)
    print_table(f"Table 1: {result.title}", result.composition)
    print("", *result.notes, sep="\n")
    for problem, rows in result.problems.groupby("problem", sort=False):
        more = f", the first {_EXAMPLES} (--out lists all)" if len(rows) > _EXAMPLES else ""
        print(f"\n{str(problem).capitalize()}: {len(rows)}{more}")
        for row in rows.head(_EXAMPLES).itertuples():
            print(f"  {row.name}: {row.detail}")
    if result.problems.empty:
        print("No unreadable, tiny or flat images, and no imbalance.")
    if arguments.out:
        write_csv(arguments.out / "table1.csv", result.composition)
        write_csv(arguments.out / "problems.csv", result.problems)


if __name__ == "__main__":
    cli.run(parser, main)
