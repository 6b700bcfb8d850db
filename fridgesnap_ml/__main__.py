from data_tools.support.cli import list_commands

list_commands(
    "fridgesnap_ml",
    [
        "predict",
        "detect",
        "search",
        "serve",
        "app",
        "accounts",
        "train",
        "review",
        "compare",
        "ensemble",
        "evaluate",
        "explain",
        "export",
        "sweep",
        "prepare",
        "cache",
    ],
)
