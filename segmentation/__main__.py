from data_tools.support.cli import list_commands

list_commands(
    "segmentation",
    ["ablation", "train", "predict", "leftovers", "serve", "evaluate", "explain", "export"],
)
