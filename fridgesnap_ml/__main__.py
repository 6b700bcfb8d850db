from data_tools.support.cli import list_commands

list_commands(
    "fridgesnap_ml", ["sweep", "train", "predict", "evaluate", "explain", "export", "cache", "app"]
)
