"""The fast path beside the registered operators. test_gpu_fast_path.py runs the same tests on a GPU."""

import contextlib
import gc
import weakref

import pytest
import torch
from layers import Recorder
from linear_reference import assert_near
from steps import KINDS, Step, assert_same_bits, poisoned_memory
from tilewright import linear, matmul
from tilewright._torch import fast_path
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint

pytestmark = needs_fast_path = pytest.mark.skipif(
    not fast_path.IS_CONNECTED, reason="this PyTorch has no DLPack exchange interface"
)


class FunctionRecorder(TorchFunctionMode):
    def __init__(self):
        self.seen = []

    def __torch_function__(self, function, types, arguments=(), options=None):
        self.seen.append(function)
        return function(*arguments, **(options or {}))


def ours_among(functions):
    return [each for each in functions if getattr(each, "namespace", None) == "tilewright"]


def assert_all_near(got, wanted):
    for pair in zip(got, wanted, strict=True):
        assert_near(*pair, 0.02)


def by_operators(work):
    with Recorder() as recorder:
        results = work()
    assert ours_among(recorder.seen)
    return results


@pytest.mark.parametrize("kind", KINDS)
class OnAnyDevice:
    device = None

    @pytest.fixture
    def called(self, monkeypatch):
        """Every operator that Python calls, on any thread. A mode would turn the fast path off."""
        seen, call = [], torch._ops.OpOverload.__call__

        def recording(operator, /, *arguments, **options):
            seen.append(operator)
            return call(operator, *arguments, **options)

        monkeypatch.setattr(torch._ops.OpOverload, "__call__", recording)
        return seen

    @pytest.mark.parametrize("trains", [False, True])
    @pytest.mark.parametrize("casts", [False, True])
    def test_it_calls_no_operator_and_gives_their_bits(self, kind, trains, casts, called):
        step = Step(kind, self.device, torch.float32 if casts else torch.bfloat16, trains)
        step.forward = torch.autocast(self.device, torch.bfloat16, enabled=casts)(step.forward)
        results = step()
        assert ours_among(called) == []
        assert len(results) == 1 + trains * len(step.leaves)
        assert_same_bits(results, by_operators(step))
        assert ours_among(called)

    def test_each_gradient_alone(self, kind):
        step = Step(kind, self.device)
        leaves, (_, *wanted) = step.leaves, step()
        for leaf, gradient in zip(leaves, wanted, strict=True):
            for each in leaves:
                each.requires_grad_(each is leaf)
            step.leaves = [leaf]
            assert_same_bits(step()[1], gradient)

    def test_a_function_mode_sees_the_operator_but_a_default_device_does_not(self, kind, called):
        step = Step(kind, self.device)
        with torch.device("meta"):
            results = step()
        assert ours_among(called) == []
        with FunctionRecorder() as recorder:
            assert_same_bits(step(), results)
        assert ours_among(recorder.seen)

    @pytest.mark.parametrize("recomputes_by_operator", [False, True])
    def test_a_checkpoint_may_recompute_by_the_other_route(self, kind, recomputes_by_operator):
        step = Step(kind, self.device)
        contexts = [Recorder(), contextlib.nullcontext()][:: -1 if recomputes_by_operator else 1]
        y = checkpoint(step.forward, step.x, use_reentrant=False, context_fn=lambda: contexts)
        assert_same_bits((y.detach(), *step.backward(y)), step())

    def test_the_result_may_be_changed_in_place_but_not_a_saved_input(self, kind):
        step = Step(kind, self.device)
        assert_same_bits(step.backward(step.forward(step.x).add_(1)), step()[1:])
        if kind not in ("int4 linear", "int4 mlp"):  # they have no plain weight
            y = step.forward(step.x)
            next(each for each in step.leaves[1:] if each.ndim > 1).detach().add_(1)
            with pytest.raises(RuntimeError, match="modified by an inplace operation"):
                step.backward(y)

    def test_a_retained_graph_serves_twice_and_a_dropped_one_is_freed_at_once(self, kind):
        step = Step(kind, self.device)
        gc.disable()
        try:
            x = step.x.clone()
            y = step.forward(x)
            first = torch.autograd.grad(y, step.leaves, step.incoming, retain_graph=True)
            assert_same_bits(torch.autograd.grad(y, step.leaves, step.incoming, retain_graph=True), first)
            references = weakref.ref(x), weakref.ref(y)
            del x, y
            assert [each() for each in references] == [None, None]
        finally:
            gc.enable()

    def test_inference_mode_records_nothing(self, kind):
        step = Step(kind, self.device)
        with torch.inference_mode():
            y = step.forward(step.x)
        assert y.is_inference() and not y.requires_grad
        assert_same_bits(y, Step(kind, self.device, trains=False)()[0])

    def test_an_input_and_a_gradient_with_uneven_rows(self, kind):
        step = Step(kind, self.device)
        wanted = step()
        x, step.incoming = (
            each.transpose(0, 1).contiguous().transpose(0, 1) for each in (step.x, step.incoming)
        )
        y = step.forward(x)
        assert_all_near((y.detach(), *step.backward(y)), wanted)

    def test_torch_compile_traces_the_operators(self, kind):
        step = Step(kind, self.device)
        wanted = step()
        torch.compiler.reset()
        step.forward = torch.compile(step.forward, fullgraph=True, backend="aot_eager")
        assert_all_near(step(), wanted)


class TestOnTheSimulator(OnAnyDevice):
    device = "cpu"


@pytest.mark.parametrize("kind", KINDS)
def test_no_result_depends_on_what_new_memory_held(kind):
    wanted = Step(kind)()
    with poisoned_memory():
        assert_same_bits(Step(kind)(), wanted)


@pytest.mark.parametrize("is_column_major", [False, True])
@pytest.mark.parametrize("b_transposed", [False, True])
def test_the_gradient_of_b_is_laid_out_like_b(is_column_major, b_transposed):
    a, b = torch.randn(3, 5), torch.randn(7, 5) if b_transposed else torch.randn(5, 7)
    b = (b.T.contiguous().T if is_column_major else b).requires_grad_()
    incoming = torch.randn(3, 7)
    (gradient,) = torch.autograd.grad(
        torch.ops.tilewright.matmul(a, b, b_transposed=b_transposed), b, incoming
    )
    assert gradient.stride() == b.stride()
    torch.testing.assert_close(gradient.T if b_transposed else gradient, a.T @ incoming)


@pytest.mark.parametrize("function", [linear, matmul])
def test_other_derivatives_are_refused_and_not_dropped(function):
    x = torch.randn(8, 8)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: function(x, x), (x,), (x,))
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        function(torch.autograd.forward_ad.make_dual(x, x), x)
    with pytest.raises(NotImplementedError, match=r"torch\.func"):
        torch.func.grad(lambda w: function(x, w).sum())(x)


def test_a_plain_linear_has_a_second_derivative():
    x, weight = torch.randn(3, 8, requires_grad=True), torch.randn(4, 8, requires_grad=True)

    def second(function):
        grads = torch.autograd.grad(function(x, weight).square().sum(), (x, weight), create_graph=True)
        return torch.autograd.grad(sum(each.square().sum() for each in grads), (x, weight))

    torch.testing.assert_close(second(linear), second(torch.nn.functional.linear), rtol=1e-4, atol=1e-2)
