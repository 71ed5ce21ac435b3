"""tilewright.tune, with a stand-in for the command wherever that needs a GPU."""

import csv
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tilewright

ARCH = "sm90,sms=7"  # no other test uses it, so only these calls have run on it


def test_it_tunes_what_has_run_and_then_takes_the_winners(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with pytest.raises(RuntimeError, match="run the model once"):
        tilewright.tune("sim:" + ARCH)

    a, b = np.ones((24, 2048), np.float16), np.ones((64, 2048), np.float16).T
    tilewright.matmul(a, b, arch=ARCH)
    tilewright.matmul(a[:8], b, arch=ARCH, batch_invariant=True)
    with pytest.raises(RuntimeError, match="GPU"):
        tilewright.tune("sim:" + ARCH)

    row, winner = "gemm,f16,k,k,1,24,64,2048,none", "sm90_16bit_128x128@streamk=1"
    digest = 0xCBF29CE484222325
    for letter in "".join(name + " " for name in tilewright.kernel_names()).encode():
        digest = (digest ^ letter) * 0x100000001B3 % 2**64

    def command(arguments, **_):
        assert [",".join(line) for line in csv.reader(Path(arguments[2]).read_text().splitlines())][1:] == [
            row
        ]
        assert arguments[3:] == ["--device", "sim:" + ARCH, "--again"]
        table = tmp_path / f"tilewright/tuning/sim-sm90-7-SMs-{digest:016x}.txt"
        table.parent.mkdir(parents=True)
        table.write_text(
            f"tilewright-tuning 1\ncard sim:sm90, 7 SMs\nkernels {digest:016x}\n{row} {winner}\nend\n"
        )
        return subprocess.CompletedProcess(arguments, 0)

    monkeypatch.setattr(subprocess, "run", command)
    tilewright.tune("sim:" + ARCH, again=True)
    plan = tilewright.plan(a, b, arch=ARCH)
    assert plan.kernel.startswith("sm90_16bit_128x128@") and "streamk=1" in plan.kernel
    assert (tilewright.matmul(a, b, arch=ARCH) == 2048).all()
