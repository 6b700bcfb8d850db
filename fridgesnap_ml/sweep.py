"""Run the classification paper's sweep: Tables 2, 3 and 4, a report and the best model."""

from argparse import Namespace

from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.files import cache_root, format_bytes
from fridgesnap_ml.classification.paper.config import Grid
from fridgesnap_ml.classification.sweep import Sweep
from fridgesnap_ml.core.backbones.registry import BACKBONES
from fridgesnap_ml.core.options import add_run_options
from fridgesnap_ml.core.settings import add_flags


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.sweep", __doc__)
    add_run_options(parser, cli.DATA_HELP)
    add_flags(parser, Grid(), Sweep())
    parser.epilog = f"Backbones: {', '.join(BACKBONES)}, or keras:<Model>."
    parser.add_argument(
        "--dry-run", action="store_true", help="list the trials and the disk needed"
    )
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.classification.paper.plan import plan
    from fridgesnap_ml.classification.reports.tables import print_run
    from fridgesnap_ml.core.training.driver import drive

    grid_settings, settings = (
        {name: getattr(arguments, name, None) for name in each.described()}
        for each in (Grid, Sweep)
    )
    sweep = Sweep(grid=Grid().with_settings(**grid_settings)).with_settings(**settings)
    if arguments.dry_run:
        manifest = sweep.manifest(arguments.data, None)
        needs = plan(manifest, sweep.grid)
        print_table(f"Trials on {len(manifest.photos)} photos of {manifest.title}", needs.trials)
        print(
            f"\nDisk needed: at most {format_bytes(needs.cache_bytes)} more in {cache_root()}, "
            f"and {format_bytes(needs.run_bytes)} in {arguments.out}"
        )
        return 0
    run = drive(sweep, arguments.data, arguments.out)
    print_run(run)
    return 1 if run.failures else 0


if __name__ == "__main__":
    cli.run(parser, main)
