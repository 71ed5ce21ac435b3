"""The `tilewright` command: hands the process over to the program in the package."""

import os
import signal
import sys

from ._paths import COMMAND


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(COMMAND, ["tilewright", *sys.argv[1:]])


if __name__ == "__main__":
    main()
