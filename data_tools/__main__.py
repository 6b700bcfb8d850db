from data_tools.support.cli import list_commands

list_commands("data_tools", ["dedup", "audit"])
