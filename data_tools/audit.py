"""Count a data set by class and split (the paper's Table 1), and list what is wrong with it."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.files import write_csv
from data_tools.support.outputs import Outputs

_EXAMPLES = 5


def parser() -> cli.Parser:
    parser = cli.Parser("data_tools.audit", __doc__)
    parser.add_data(cli.DATA_HELP)
    parser.add_argument("--out", type=Path, help="folder for audit.html and two CSV files")
    parser.add_argument(
        "--quick", action="store_true", help="skip the checks that need a model and its download"
    )
    parser.add_split_seed()
    return parser


def main(arguments: Namespace) -> None:
    from data_tools.datasets.health import audit
    from data_tools.datasets.location import without_format
    from data_tools.quality.audit_report import write_audit_page

    names = ("table1.csv", "problems.csv")
    outputs = (
        Outputs(arguments.out, [*names, "audit.html"], [without_format(arguments.data)[1]])
        if arguments.out
        else None
    )
    result = audit(arguments.data, arguments.split_seed, quick=arguments.quick)
    print_table(f"Table 1: {result.title}", result.composition)
    print("", *result.notes, sep="\n")
    for problem, rows in result.problems.groupby("problem", sort=False):
        more = f", the first {_EXAMPLES} (--out lists all)" if len(rows) > _EXAMPLES else ""
        print(f"\n{str(problem).capitalize()}: {len(rows)}{more}")
        for row in rows.head(_EXAMPLES).itertuples():
            print(f"  {row.name}: {row.detail}")
    if result.problems.empty:
        print("No problem was found.")
    if outputs:
        for name, table in zip(names, (result.composition, result.problems), strict=True):
            with outputs.write(name) as draft:
                write_csv(draft, table)
        with outputs.write("audit.html") as draft:
            write_audit_page(draft, result)
        print(f"\nPage: {arguments.out / 'audit.html'}")


if __name__ == "__main__":
    cli.run(parser, main)
