"""The command `pdes-sim`, which the package installs as a script."""

import signal
import sys
from pathlib import Path

from . import _native
from .errors import InternalError


def main() -> int:
    # Python's handler would wait for the command to end.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(Path(sys.argv[0]).absolute(), _native.__file__, sys.argv[1:])


def script() -> Path:
    """Where the script was installed, which need not be on the PATH."""
    from importlib.metadata import files

    for file in files("pdes-sim") or []:
        if file.name == "pdes-sim":
            return Path(file.locate()).resolve()
    raise InternalError("the package was installed without its command")
