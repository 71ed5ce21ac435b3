"""Tunes the GEMMs that this program has run, through the command."""

import subprocess
import tempfile

from . import _native
from ._paths import COMMAND


def tune(device: object = "cuda:0", *, again: bool = False) -> None:
    """Times the launches of every GEMM that this program has run on the GPU, and stores the winners.

    Run a model once at each size that matters, and then call this. Later calls and programs use the winners.
    Shapes that are already in the GPU's table are skipped, unless `again` is set.
    """
    name = f"cuda:{device}" if isinstance(device, int) else "cuda:0" if str(device) == "cuda" else str(device)
    suite = _native.tuning_suite(name)
    if len(suite.splitlines()) == 1:
        raise RuntimeError(
            f"this program has run no GEMM on {name} that can be tuned; run the model once first"
        )
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        file.write(suite)
        file.flush()
        command = [str(COMMAND), "tune", file.name, "--device", name, *["--again"] * again]
        try:
            finished = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
        finally:  # an interrupted run keeps the rows that it has finished
            _native.reload_tuning()
    if finished.returncode != 0:
        raise RuntimeError(
            finished.stderr.strip() or "a kernel was wrong or failed; the report above names it"
        )
