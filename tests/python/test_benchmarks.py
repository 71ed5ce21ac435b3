"""The benchmarks' rehearsals, which check results as real runs do, and their method on a pretend clock."""

import contextlib
import importlib.util
import operator
import os
import re
import sys
import time
from pathlib import Path

import pytest
import torch
from linear_reference import assert_near
from torch.utils._pytree import tree_leaves

BENCH = Path(__file__).parents[2] / "bench"


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(BENCH / "python")
    monkeypatch.setattr(sys, "argv", ["benchmark", "--rehearse"])

    def load(name):
        """By its path, because the tests have a module named layers too."""
        spec = importlib.util.spec_from_file_location(name, BENCH / "python" / f"{name}.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


def test_suite(load, capsys, monkeypatch):
    suite = load("suite")
    assert len(suite.read_rows(BENCH / "suite.csv")) == 36
    assert suite.main() == 0
    assert capsys.readouterr().out.count(" error ") == 4
    monkeypatch.setattr(suite, "OUR_TOLERANCE", 1e-4)
    assert suite.main() == 1


def test_models(load, capsys):
    pytest.importorskip("transformers")
    assert load("models").main() == 0
    assert capsys.readouterr().out.count("ratio") == 5


def test_end_to_end(load, capsys, monkeypatch):
    pytest.importorskip("transformers")
    end_to_end = importlib.import_module("end_to_end")  # its worker imports it by this name too
    monkeypatch.setattr(sys, "argv", [*sys.argv, "loop-1b-*", "compiled-1b", "train-moe", "vit-1"])
    assert end_to_end.main() == 0
    assert capsys.readouterr().out.count(" ratio ") == 5


def test_a_row_of_end_to_end_that_fails_or_disagrees(load, capsys):
    pytest.importorskip("transformers")
    end_to_end = load("end_to_end")
    sides = [end_to_end.Side(name, "cpu", None) for name in ("peer", "ours")]

    def negated_for_us(measure, row, side):
        outcome = measure(row, side)
        return outcome._replace(result=-outcome.result) if side.name == "ours" else outcome

    def without_peer(measure, row, side):
        if side.name == "peer":
            raise end_to_end.WorkerError("crashed")
        return measure(row, side)

    assert not any(end_to_end.run_row("vit-1", sides, call) for call in (negated_for_us, without_peer))
    assert re.search(r"WRONG\n.*peer crashed  ours +\d.*FAILED\n", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ((operator.truediv, 1, 0), "ZeroDivisionError"),
        ((os._exit, 3), "crashed"),
        ((time.sleep, 60), "more than"),
    ],
)
def test_a_worker_is_replaced_after_a_failure(load, call, cause):
    module = importlib.import_module("worker")
    with contextlib.closing(module.Worker(60)) as worker:
        first = worker.call(os.getpid)
        assert worker.call(os.getpid) == first != os.getpid()
        worker.timeout = 0.1 if call[0] is time.sleep else 60
        with pytest.raises(module.WorkerError, match=cause):
            worker.call(*call)
        worker.timeout = 60
        assert worker.call(os.getpid) != first


def test_weights(load, capsys, monkeypatch):
    weights = load("weights")
    assert weights.main() == 0
    assert "int4 4x64x256" in capsys.readouterr().out
    monkeypatch.setattr(weights, "TOLERANCE", 1e-4)
    assert weights.main() == 1


def test_layers(load, capsys, monkeypatch):
    layers = load("layers")
    assert layers.main() == 0
    assert capsys.readouterr().out.count(" error ") == 6
    monkeypatch.setattr(sys, "argv", [*sys.argv, "--family", "experts"])
    monkeypatch.setattr(layers.workloads.Experts, "ours", staticmethod(lambda x, **_: (x,)))
    assert layers.main() == 1


@pytest.mark.parametrize("family", ["experts", "experts_train"])
def test_the_peer_of_experts_does_the_same_work(load, family):
    layers = load("layers")
    work = layers.workloads.of_row(
        {"family": family, "tokens": 9, "hidden": 32, "inner": 16, "experts": 4, "top": 2}, "cpu"
    )
    operands = work.operands()
    got, wanted = (layers.step_of(f, operands, family != "experts")() for f in (work.peer(), work.reference))
    assert layers.worst_error(got, wanted) < 0.02


def test_host_time(load, capsys):
    host_time = load("host_time")
    host_time.main()
    assert len(capsys.readouterr().out.splitlines()) == 2 + len(host_time.ROWS)


def test_both_sides_of_host_time_do_the_same_work(load):
    host_time = load("host_time")
    torch.manual_seed(0)
    names = host_time.names_for_rows("cpu")
    for row in host_time.ROWS:
        with torch.autocast("cpu", torch.bfloat16, enabled=row.casts):
            theirs, ours = (tree_leaves(eval(statement, names)) for statement in (row.theirs, row.ours))
        for got, wanted in zip(ours, theirs, strict=True):
            assert_near(got, wanted, 0.15 if "int4" in row.name else 0.02)


def test_the_window_is_one_period_after_the_clock_has_settled(load, monkeypatch):
    timing = load("timing")
    now = [0.0]

    class Event:
        def __init__(self, enable_timing):
            assert enable_timing

        def record(self):
            self.time = now[0]

        def synchronize(self):
            pass

        def elapsed_time(self, later):
            return (later.time - self.time) * 1e3

    def replay():
        """10 calls: fast while the GPU is cold, then 1 ms and 3 ms in turns of half a second."""
        now[0] += 1e-4 if now[0] < 0.7 else 1e-3 if now[0] % 1 < 0.5 else 3e-3

    monkeypatch.setattr(timing.torch.cuda, "Event", Event)
    (seconds,) = timing.sustain([timing.Contender(replay, 10)], timing.COMPUTE_BOUND, "cuda")
    assert seconds == pytest.approx(1 / (10 * (500 + 500 / 3)), rel=0.01)
