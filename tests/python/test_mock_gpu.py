"""The paths for CUDA without a GPU: mock_gpu/ passes host memory off as a GPU's."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import tilewright

MOCKS = Path(__file__).parent / "mock_gpu"


def test_devices_streams_and_workspace(tmp_path):
    shim = tmp_path / "shim.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-I", tilewright.include_dir(), MOCKS / "shim.c", "-o", shim, "-ldl"],
        check=True,
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--noconftest",
        "-o",
        f"pythonpath={shlex.quote(str(MOCKS.parent))}",
        MOCKS / "cases.py",
    ]
    subprocess.run(command, env=os.environ | {"LD_PRELOAD": str(shim)}, check=True, timeout=600)
