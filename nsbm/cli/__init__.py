"""The `nsbm` command. No numerical library is imported until the arguments have been parsed."""

import os
import signal
import sys
import threading
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from nsbm.cli.parser import build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`. Return 0, or 2 for invalid input, or 130 on SIGINT."""
    options = build_parser().parse_args(arguments)
    try:
        with _interrupt_on_sigterm():
            return _run_with_console(options)
    except KeyboardInterrupt:
        print("nsbm: interrupted", file=sys.stderr)
        return 130


def _run_with_console(options: Namespace) -> int:
    """Run the command in `options`, print its warnings and errors, and return the exit status."""
    from nsbm.cli.messages import Console  # imports beamcore, and therefore NumPy

    console = Console(vars(options))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = console.buffer_warning
            warnings.simplefilter("always", UserWarning)
            from nsbm.cli.commands import run_command

            run_command(options, console)
    except BrokenPipeError:
        # The reader closed the pipe. Redirecting avoids a second error at the final flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        if os.environ.get("NSBM_TRACEBACK"):
            raise
        console.print_error(error)
        return 2
    return 0


@contextmanager
def _interrupt_on_sigterm() -> Iterator[None]:
    """Raise KeyboardInterrupt on SIGTERM, so that partially written files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
