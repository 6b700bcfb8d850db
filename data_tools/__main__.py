import sys

from data_tools.support.cli import dispatch

dispatch("python -m data_tools", {x: f"data_tools.{x}" for x in ("dedup", "audit")}, sys.argv[1:])
