from data_tools.support.cli import list_commands

list_commands(
    "segmentation", ["ablation", "train", "predict", "serve", "evaluate", "explain", "export"]
)
