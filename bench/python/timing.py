"""The method of `tilewright bench` (src/tools/bench/method.cpp), for work that PyTorch enqueues."""

import argparse
import collections
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import torch

ROTATED_BYTES = 3e9  # so that L2 holds a negligible share of the operands
QUEUED_REPLAYS = 3  # so that the device never waits for the host
REPLAY_SECONDS = 2e-3  # long enough that the gap between replays is lost in it


class Windows(NamedTuple):
    """In seconds."""

    warm_up: float
    settle: float
    measure: float


# Under its power cap an H100's clock swings with a period of 1 s. A memory-bound kernel does not follow it.
COMPUTE_BOUND = Windows(1.0, 0.25, 1.0)
MEMORY_BOUND = Windows(0.05, 0.02, 0.08)


class Contender(NamedTuple):
    replay: Callable[[], object]
    calls: int = 1  # in one replay
    results: object = None  # these two must outlive the replays
    operands: object = None
    one_call: Callable[[int], object] | None = None  # on an operand set, if `replay` makes several


def parser_with_device(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--rehearse", action="store_true", help="tiny sizes on the simulator; the times mean nothing"
    )
    return parser


def add_profile_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--profile", action="store_true", help="show one call of each side to bench/counters.py"
    )


def chosen_device(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> str:
    if arguments.rehearse:
        print("A rehearsal on the simulator: the times mean nothing.")
        return "cpu"
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; --rehearse needs none")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    return "cuda"


def set_count(set_bytes: float, device: str) -> int:
    """How many copies of the operands to rotate through."""
    return 2 if device == "cpu" else min(max(math.ceil(ROTATED_BYTES / set_bytes), 2), 16384)


def graph_of(call: Callable[[int], object], sets: int, device: str) -> Contender:
    """A CUDA graph of whole rotations, where call(i) works on operand set i. Results rotate too."""
    results = [call(i) for i in range(sets)]  # also does whatever a first call must, which a capture forbids
    if device == "cpu":
        return Contender(lambda: call(0))

    def capture(rotations: int) -> Contender:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for i in range(rotations * sets):
                results[i % sets] = call(i % sets)
        return Contender(graph.replay, rotations * sets, results, one_call=call)

    once = capture(1)
    rotations = math.ceil(REPLAY_SECONDS / (sets * _play(once, 0, 0, device)))
    return once if rotations == 1 else capture(rotations)


def _replay_times(contender: Contender, device: str) -> Iterator[float]:
    """The seconds from the end of each replay to the end of the next."""
    if device == "cpu":
        while True:
            start = time.perf_counter()
            contender.replay()
            yield time.perf_counter() - start
    ends: collections.deque[torch.cuda.Event] = collections.deque()
    while True:
        while len(ends) <= QUEUED_REPLAYS:
            contender.replay()
            ends.append(torch.cuda.Event(enable_timing=True))  # type: ignore[no-untyped-call]
            ends[-1].record()
        ends[1].synchronize()
        previous = ends.popleft()
        yield previous.elapsed_time(ends[0]) / 1e3


def _play(contender: Contender, settle: float, measure: float, device: str) -> float:
    times = _replay_times(contender, device)
    while settle > 0:
        settle -= next(times)
    # The window closes at the end of a replay: the one nearest to its length.
    measured = [next(times)]
    total = measured[0]
    while total + measured[-1] / 2 < measure:
        measured.append(next(times))
        total += measured[-1]
    return total / (len(measured) * contender.calls)


def sustain(contenders: Sequence[Contender], windows: Windows, device: str) -> list[float]:
    """Seconds per call of each contender alone, at the clock that its own power draw settles to."""
    if device == "cpu":
        windows = Windows(0, 0, 0)
    return [
        _play(contender, windows.settle + (windows.warm_up if place == 0 else 0), windows.measure, device)
        for place, contender in enumerate(contenders)
    ]


def profile(label: str, contenders: Mapping[str, Contender]) -> None:
    """Makes one call of each in an NVTX range, after a replay has left in L2 what it would in the timing."""
    for name, contender in contenders.items():
        contender.replay()
        torch.cuda.synchronize()
        # A range holds only its own thread's kernels, so the backward pass must stay on this one.
        with (
            torch.autograd.set_multithreading_enabled(False),
            torch.cuda.profiler.profile(),
            torch.cuda.nvtx.range(f"{label} {name}"),
        ):
            contender.one_call(0) if contender.one_call else contender.replay()
            torch.cuda.synchronize()


def relative_error(got: torch.Tensor, wanted: torch.Tensor) -> float:
    return float((got.double() - wanted).square().sum().div(wanted.double().square().sum()).sqrt())
