"""The table that is made of Nsight Compute's counters, with a stand-in for the profiler."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "bench" / "counters.py"
STAND_IN = """\
import sys
option = lambda name: sys.argv[sys.argv.index(name) + 1]
kernels = {
    "4 tilewright": "void gemm_detail::warp_specialized_gemm<gemm_detail::sm90_16bit_128x256, M, O>(P<T2>)",
    "4 cublaslt": "void cublasLt::splitKreduce_kernel<32, 16>(float *)",
}
if "layers.py" in sys.argv:
    kernels = {"block llama-1b 16 ours": "void linear_mma_sync<16>(A)"} if "bench" not in sys.argv else {}
with open(option("--log-file"), "w") as log:
    print("==PROF== Connected", file=log)
    print('"ID","thread Domain:Push/Pop_Range","Kernel Name","Metric Name","Metric Value"', file=log)
    for number, (label, kernel) in enumerate(kernels.items() if option("--rows") == "4" else []):
        for metric in option("--metrics").split(","):
            value = "91.25" if "tensor" in metric else f"{number + 2},000,000"
            print(f'"{number}","7 ""<domain>:{label}:none"" ","{kernel}","{metric}","{value}"', file=log)
"""


def run(folder, rows, program="tilewright"):
    command = [sys.executable, SCRIPT, program, "--rows", rows]
    return subprocess.run(command, env={"PATH": str(folder)}, capture_output=True, text=True, check=False)


def install_stand_in(folder):
    (folder / "ncu").write_text(f"#!{sys.executable}\n{STAND_IN}")
    (folder / "ncu").chmod(0o755)


def test_each_kernel_gets_a_line(tmp_path):
    install_stand_in(tmp_path)
    assert run(tmp_path, "4").stdout.splitlines()[2:] == [
        "| 4 | tilewright | `sm90_16bit_128x256` | 2000.0 | 91.2 | 2.0 | 2.0 | 64.0 | 2.0 |",
        "| 4 | cublaslt | `splitKreduce_kernel` | 3000.0 | 91.2 | 3.0 | 3.0 | 96.0 | 3.0 |",
    ]


def test_a_benchmark_in_python_names_its_rows(tmp_path):
    install_stand_in(tmp_path)
    assert "| block llama-1b 16 | ours | `linear_mma_sync` |" in run(tmp_path, "4", "layers.py").stdout


def test_a_missing_profiler_and_an_empty_log_are_named(tmp_path):
    missing = run(tmp_path, "4")
    assert (missing.returncode, "'ncu'" in missing.stderr) == (2, True)
    install_stand_in(tmp_path)
    empty = run(tmp_path, "5")
    assert (empty.returncode, "recorded no kernel" in empty.stderr) == (2, True)
