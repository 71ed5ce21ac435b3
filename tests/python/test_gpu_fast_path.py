"""The fast path on a real GPU: the tests of test_fast_path.py, and those that need streams or graphs."""

import threading

import pytest
import torch
from steps import KINDS, Step, assert_same_bits
from test_fast_path import OnAnyDevice, needs_fast_path
from tilewright import linear

pytestmark = [pytest.mark.gpu, needs_fast_path]

each_kind = pytest.mark.parametrize("kind", KINDS)


class TestOnAGpu(OnAnyDevice):
    device = "cuda"


@each_kind
@pytest.mark.parametrize("trains", [False, True])
def test_both_passes_join_the_current_stream(kind, trains):
    with torch.cuda.stream(torch.cuda.Stream()):
        step = Step(kind, "cuda", trains=trains)
        wanted = step()
        late = {each: each.clone() for each in (step.x.detach(), step.incoming)}
        for each in late:
            each.zero_()
        step()  # leaves other values in the memory that the next step gets
        torch.cuda.synchronize()
        torch.cuda._sleep(50_000_000)  # on any other stream a kernel would still read zeros
        for each, values in late.items():
            each.copy_(values)
        assert_same_bits(step(), wanted)


@each_kind
@pytest.mark.parametrize("trains", [False, True])
def test_both_passes_replay_in_a_graph(kind, trains):
    step, graph = Step(kind, "cuda", trains=trains), torch.cuda.CUDAGraph()
    step()
    with torch.cuda.graph(graph):
        captured = step()
    for _ in range(3):
        step.x.detach().normal_()
        step.incoming.normal_()
        graph.replay()
        assert_same_bits(captured, step())


@each_kind
def test_a_step_keeps_no_memory(kind):
    step = Step(kind, "cuda")
    step()
    before = torch.cuda.memory_allocated()
    step()
    assert torch.cuda.memory_allocated() <= before


@each_kind
def test_a_thread_that_has_not_used_cuda(kind):
    step, results = Step(kind, "cuda"), []
    wanted = step()
    thread = threading.Thread(target=lambda: results.append(step()))
    thread.start()
    thread.join()
    assert_same_bits(results, [wanted])


@each_kind
def test_a_device_that_is_not_current(kind):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    step = Step(kind, "cuda:1")
    with torch.cuda.device(1):
        wanted = step()
    assert_same_bits(step(), wanted)
    assert torch.cuda.current_device() == 0


def test_the_workspace_of_a_layer_is_pytorchs():
    x, weight, gain = (
        torch.randn(shape, device="cuda").half() for shape in [(512, 4096), (16, 4096), (4096,)]
    )
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    y = linear(x, weight, norm=gain)  # which normalizes x into the workspace
    assert torch.cuda.max_memory_allocated() - before >= x.nbytes
    assert torch.cuda.memory_allocated() - before <= y.nbytes
