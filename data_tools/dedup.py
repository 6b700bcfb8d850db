"""Find the copies in a folder of photos, edited or not. The folder is never changed."""

from argparse import Namespace
from pathlib import Path

from data_tools.duplicates.methods import METHODS
from data_tools.support import cli
from data_tools.support.outputs import Outputs, require_outside


def parser() -> cli.Parser:
    parser = cli.Parser("data_tools.dedup", __doc__)
    parser.add_data(cli.DATA_HELP)
    parser.add_argument("--out", type=Path, required=True, help="folder for the table and gallery")
    parser.add_argument(
        "--method",
        choices=METHODS,
        default="confirmed",
        help="the default confirms each match; the others are the paper's",
    )
    parser.add_argument(
        "--threshold",
        type=int,
        help="bits by which hashes may differ (default: 4, or 0 for colour and crop-resistant)",
    )
    parser.add_argument("--export", type=Path, metavar="CLEAN", help="write a de-duplicated copy")
    return parser


def main(arguments: Namespace) -> None:
    from data_tools.datasets.location import without_format
    from data_tools.duplicates.findings import find_duplicates
    from data_tools.quality import duplicates_report

    source = without_format(arguments.data)[1]
    out = Outputs(arguments.out, duplicates_report.NAMES, [source])
    if clean := arguments.export:
        for folder in (clean, duplicates_report.conflicts_folder(clean)):
            # Each is replaced whole, so nothing else may lie inside it.
            require_outside(arguments.out, folder)
            require_outside(source, folder)
            Outputs(folder, inputs=[source]).require_untouched()
    findings = find_duplicates(arguments.data, arguments.method, arguments.threshold)
    duplicates_report.write_findings(findings, out)
    print(duplicates_report.summarise(findings))
    print(
        f"Table: {arguments.out / 'duplicates.csv'}\nGallery: {arguments.out / 'duplicates.html'}"
    )
    if clean:
        duplicates_report.export_clean(findings, clean)
        print(f"Clean copy: {clean}")
        if findings.table.spans_classes.any():
            print(f"Conflicting labels to settle: {duplicates_report.conflicts_folder(clean)}")


if __name__ == "__main__":
    cli.run(parser, main)
