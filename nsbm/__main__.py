"""`python -m nsbm` runs the command."""

import sys

from nsbm.cli import main

if __name__ == "__main__":
    sys.exit(main())
