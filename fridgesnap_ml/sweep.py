"""Run the classification paper's sweep: Tables 2, 3 and 4, a report and the best model."""

from argparse import Namespace
from dataclasses import fields

from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.files import cache_root, format_bytes
from fridgesnap_ml.classification.paper import config as paper
from fridgesnap_ml.core.backbones.registry import BACKBONES
from fridgesnap_ml.core.options import add_corrections, add_ray, add_run_options, add_tensorboard

_SWITCH_VALUES = {"both": (False, True), "on": (True,), "off": (False,)}


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.sweep", __doc__)
    add_run_options(parser, cli.DATA_HELP)
    parser.add_argument(
        "--limit-per-class", type=cli.positive, metavar="N", help="use fewer photos"
    )
    parser.add_list(
        "--backbones --backbone",
        str,
        f"keras:<Model>, or {', '.join(BACKBONES)} (default: the first seven)",
    )
    parser.add_list("--optimizers", str.lower, f"default: {' '.join(paper.OPTIMIZERS)}")
    parser.add_list("--sizes", cli.positive, f"default: {' '.join(map(str, paper.SIZES))}")
    parser.add_list("--dropouts", float, f"default: {' '.join(map(str, paper.DROPOUTS))}")
    parser.add_list("--activations", str.lower, f"default: {' '.join(paper.ACTIVATIONS)}")
    parser.add_list("--learning-rates --learning-rate", cli.rate, "default: 0.001")
    parser.add_list("--batch-sizes --batch-size", cli.positive, "default: 16, and 32 in Table 4")
    parser.add_list("--hidden-units", cli.positive, "the head's width (default: 1024)")
    parser.add_list("--patiences --patience", cli.positive, "in epochs (default: 5)")
    parser.add_list("--poolings --pooling", str.lower, "flatten (default), avg or max")
    for name, help in paper.SWITCHES.items():
        parser.add_argument(
            "--" + name.replace("_", "-"),
            nargs="?",
            const="both",
            choices=_SWITCH_VALUES,
            help=f"{help}. Alone, Table 3 tries it on and off",
        )
    parser.add_list("--seeds", cli.seed, "train each configuration with each seed (default: 0)")
    parser.add_list("--tuning-seeds", cli.seed, "seeds for Table 3; they override --seeds there")
    parser.add_argument("--epochs", type=cli.positive, help="at most this many (default: 50)")
    parser.add_argument(
        "--strategy",
        choices=("steps", "grid"),
        help="one factor at a time (default), or the full product",
    )
    parser.add_argument(
        "--scaling",
        choices=paper.SCALINGS,
        help="unit divides by 255, whatever the backbone expects",
    )
    parser.add_argument(
        "--single-run", action="store_true", help="give close calls no more seeds, like the paper"
    )
    parser.add_argument("--with-ours", action="store_true", help="add our best recipe to Table 4")
    add_corrections(parser)
    add_ray(parser)
    add_tensorboard(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="list the trials and the disk needed"
    )
    return parser


def main(arguments: Namespace) -> int:
    given = {field.name: getattr(arguments, field.name) for field in fields(paper.Grid)}
    given |= {name: _SWITCH_VALUES.get(given[name]) for name in paper.SWITCHES}
    grid = paper.Grid(**{name: value for name, value in given.items() if value is not None})

    from data_tools.datasets.manifest import load_manifest
    from fridgesnap_ml.classification.paper.plan import plan
    from fridgesnap_ml.classification.reports.tables import print_run
    from fridgesnap_ml.classification.training.sweep import sweep

    if arguments.dry_run:
        manifest = load_manifest(arguments.data, arguments.limit_per_class, arguments.split_seed)
        needs = plan(manifest, grid)
        print_table(f"Trials on {len(manifest.photos)} photos of {manifest.title}", needs.trials)
        print(
            f"\nDisk needed: at most {format_bytes(needs.cache_bytes)} more in {cache_root()}, "
            f"and {format_bytes(needs.run_bytes)} in {arguments.out}"
        )
        return 0
    run = sweep(
        arguments.data,
        arguments.out,
        grid,
        limit_per_class=arguments.limit_per_class,
        split_seed=arguments.split_seed,
        corrections=arguments.corrections,
        with_ours=arguments.with_ours,
        ray=arguments.ray,
        tensorboard=arguments.tensorboard,
    )
    print_run(run)
    return 1 if run.failures else 0


if __name__ == "__main__":
    cli.run(parser, main)
