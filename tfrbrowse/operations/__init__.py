"""A module for each command. The command line, Python and the browser all call these.

Each holds one Request, named after its module. It imports the rest only when it runs, so that
listing the commands stays quick.
"""

OPERATIONS = [
    "count",
    "cat",
    "schema",
    "verify",
    "audit",
    "spec",
    "check",
    "convert",
    "text",
    "stats",
    "diff",
    "sql",
]
