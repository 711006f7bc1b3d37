"""The `purr` command."""

import signal
import sys

from purrceptron._native import run_command


def main() -> int:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["purr", *sys.argv[1:]])
