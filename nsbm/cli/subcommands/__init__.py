"""One module for each subcommand, named after it and listed in `nsbm.cli.parser.SUBCOMMANDS`.

Each defines `DESCRIPTION`, `USAGE`, `add_arguments` and `run_subcommand`.
Numerical libraries are imported inside functions, so that --help does not load them.
"""
