"""Eager calls on PyTorch tensors."""

import contextlib
import sys

import pytest
import tilewright
import torch
from layers import Recorder
from tilewright import _native, matmul
from tilewright._torch import fast_path
from torch.testing import assert_close

META = torch.ones(4, 6, device="meta")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["fast path", "operator"])
def either_route(request, monkeypatch):
    """The second case imitates a PyTorch without the exchange interface, which has no fast path."""
    if request.param == "operator":
        monkeypatch.setattr(sys.modules[matmul.__module__], "fast_matmul", lambda call: None)
        for name in ("fast_matmul", "launch_tensors"):
            monkeypatch.setattr(_native, name, lambda call: None)


@pytest.mark.usefixtures("either_route")
class TestBothRoutes:
    @pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
    @pytest.mark.parametrize(
        ("a_shape", "b_shape"),
        [((7, 19), (19, 11)), ((19,), (19,)), ((2, 1, 7, 19), (3, 19, 11)), ((0, 4), (4, 3))],
    )
    def test_gemm(self, a_shape, b_shape, dtype):
        a, b = torch.randn(a_shape, dtype=dtype), torch.randn(b_shape, dtype=dtype)
        result = matmul(a, b)
        assert result.is_contiguous()
        assert_close(result, (a.double() @ b.double()).to(dtype))

    def test_views_and_settings(self):
        a, b = torch.randn(9, 12)[1:, 2:].t(), torch.randn(8).expand(6, 8).t()
        c, bias = torch.randn(10, 6), torch.randn(6)
        result = matmul(a, b, c=c, beta=0.5, alpha=2, bias=bias, activation="relu", out_dtype=torch.float16)
        assert_close(result, (2 * a @ b + 0.5 * c + bias).relu().half())
        assert matmul(a, b, out_dtype="bf16").dtype == torch.bfloat16

    def test_a_negated_view(self):
        a, b = torch.randn(4, 5, dtype=torch.complex64).conj().imag, torch.randn(5, 3)
        assert_close(matmul(a, b), a @ b)

    @pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
    @pytest.mark.parametrize("name", ["a", "b", "c", "bias", "out"])
    @pytest.mark.parametrize("mode", [contextlib.nullcontext, Recorder])
    def test_each_argument_negated(self, mode, name, dtype):
        shapes = {"a": (4, 8), "b": (8, 6), "c": (4, 6), "bias": (6,), "out": (4, 6)}
        given = {each: torch.randint(-3, 4, shape).to(dtype) for each, shape in shapes.items()}
        given[name] = torch._neg_view(given[name])
        with mode():
            assert matmul(**given) is given["out"]
        assert torch.equal(given["out"], given["a"] @ given["b"] + given["c"] + given["bias"])

    def test_negated_scales_and_quantize(self):
        x = torch.randn(4, 32, dtype=torch.bfloat16)
        a, scales = tilewright.quantize(negative := torch._neg_view(x), "row")
        with Recorder():
            through_dispatcher, _ = tilewright.quantize(negative, "row")
        assert torch.equal(through_dispatcher.float(), a.float())
        assert_close(tilewright.dequantize(a, scales, "row"), -x.float(), rtol=0.07, atol=0.01)
        negated = torch._neg_view(scales)
        assert_close(tilewright.dequantize(a, negated, "row"), x.float(), rtol=0.07, atol=0.01)
        results = [matmul(a, a.t(), scale_a=s, scale_b=scales.t(), scaling="row") for s in (scales, negated)]
        assert torch.equal(results[0], -results[1])

    def test_c_is_added_by_default(self):
        a, b, c = torch.randn(4, 6), torch.randn(6, 5), torch.randn(4, 5)
        assert_close(matmul(a, b, c=c), torch.addmm(c, a, b))
        assert_close(torch.ops.tilewright.matmul(a, b, c), torch.addmm(c, a, b))

    def test_memory_that_starts_at_an_odd_byte(self):
        a = torch.randn(4, 4)
        odd = torch.frombuffer(bytearray(1) + a.numpy().tobytes(), dtype=a.dtype, offset=1).view(4, 4)
        assert torch.equal(matmul(odd, odd), matmul(a, a))

    def test_out_counts_as_changed(self):
        weight, out = torch.randn(4, 4, requires_grad=True), torch.zeros(4, 4)
        loss = (weight * out).sum()
        assert matmul(torch.eye(4), torch.ones(4, 4), out=out) is out
        assert out.sum() == 16
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()

    def test_rows_past_the_groups_are_zero(self):
        torch.full((5, 64), torch.nan)  # leaves dirty memory behind
        result = matmul(
            torch.ones(5, 4), torch.ones(2, 4, 64), offsets=torch.tensor([1, 3], dtype=torch.int32)
        )
        assert result.mean(1).tolist() == [4, 4, 4, 0, 0]

    @pytest.mark.parametrize(
        ("scaling", "dtype"), [("row", None), ("mx", "e2m1"), ("mx", "e3m2"), ("nvfp4", None)]
    )
    def test_quantised(self, scaling, dtype):
        a, scale_a = tilewright.quantize(torch.randn(6, 64), scaling, dtype=dtype)
        b, scale_b = tilewright.quantize(
            torch.randn(64, 10, requires_grad=True), scaling, dtype=dtype, side="b"
        )
        wanted = tilewright.dequantize(a, scale_a, scaling) @ tilewright.dequantize(
            b, scale_b, scaling, side="b"
        )
        result = matmul(a, b, scale_a=scale_a, scale_b=scale_b, scaling=scaling, out_dtype=torch.float32)
        assert_close(result, wanted, atol=0.02, rtol=0)

    def test_pytorchs_fp4_in_either_order(self):
        a = torch.randn(6, 64, dtype=torch.bfloat16)
        b, scales = tilewright.quantize(torch.randn(64, 10), "mx", dtype=torch.float4_e2m1fn_x2, side="b")
        assert (b.dtype, b.shape, scales.dtype) == (torch.float4_e2m1fn_x2, (32, 10), torch.float8_e8m0fnu)
        by_rows = b.view(torch.uint8).contiguous().view(b.dtype)
        assert torch.equal(*(matmul(a, each, scale_b=scales, scaling="mx") for each in (b, by_rows)))

    @pytest.mark.parametrize(
        ("error", "words", "changes"),
        [
            (TypeError, "^a has dtype float64", {"a": torch.ones(4, 6).double()}),
            (TypeError, "^b must be a PyTorch tensor", {"b": torch.ones(6, 5).numpy()}),
            (TypeError, "^b must be a PyTorch tensor", {"b": None}),
            (TypeError, "^b must be a dense tensor", {"b": torch.ones(6, 5).to_sparse()}),
            (TypeError, "^alpha must be a number, not Tensor", {"alpha": torch.tensor(2.0)}),
            (
                TypeError,
                "^beta must be a number",
                {"c": torch.ones(5), "beta": torch.nn.Parameter(torch.ones(()))},
            ),
            (TypeError, "^a has dtype complex64", {"a": torch.ones(4, 6, dtype=torch.complex64).conj()}),
            (TypeError, "^out has dtype complex64", {"out": torch.ones(4, 5, dtype=torch.complex64).conj()}),
            (
                TypeError,
                "^a has dtype float64",
                {"a": META.double().requires_grad_(), "b": META.double().t()},
            ),
            (ValueError, "^a has shape", {"b": torch.ones(5, 5)}),
            (ValueError, "^activation = 'tanh'", {"activation": "tanh"}),
            (TypeError, "^activation must be a str", {"activation": 1}),
            (TypeError, "^arch must be a str", {"arch": 90}),
            (TypeError, "^batch_invariant must be a bool", {"batch_invariant": 1}),
            (TypeError, "^a must be a dense tensor", {"a": torch.nested.nested_tensor([torch.ones(4, 6)])}),
            (TypeError, "^a.dtype = f32 with b.dtype = f16", {"b": torch.ones(6, 5).half()}),
            (TypeError, "^out_dtype = float64", {"out_dtype": torch.float64}),
            (ValueError, "^out has stride 0 along axis 0", {"out": torch.ones(5).expand(4, 5)}),
            (ValueError, "^out cannot", {"out": torch.ones(4, 5), "bias": torch.ones(5, requires_grad=True)}),
            (ValueError, "^bias is on meta", {"bias": torch.ones(5, device="meta")}),
        ],
    )
    def test_a_wrong_argument_is_named(self, error, words, changes):
        with pytest.raises(error, match=words):
            matmul(**{"a": torch.ones(4, 6), "b": torch.ones(6, 5)} | changes)


def python_calls(work):
    names = []
    sys.setprofile(lambda frame, event, _: names.append(frame.f_code.co_name) if event == "call" else None)
    try:
        work()
    finally:
        sys.setprofile(None)
    return names


@pytest.mark.skipif(not fast_path.IS_CONNECTED, reason="this PyTorch has no DLPack exchange interface")
def test_the_fast_path_stays_out_of_python():
    a, weight, bias = torch.randn(2, 3, 8), torch.nn.Parameter(torch.randn(8, 8)), torch.randn(8)
    with torch.no_grad():
        matmul(a, weight)
        assert len(python_calls(lambda: matmul(a, weight, bias=bias, activation="gelu"))) <= 5


@pytest.mark.skipif(not fast_path.IS_CONNECTED, reason="this PyTorch has no DLPack exchange interface")
def test_calls_that_need_python_first_still_skip_the_operator():
    a, leaf = torch.randn(4, 32, dtype=torch.bfloat16), torch.randn(32, 8, requires_grad=True)
    b, scales = tilewright.quantize(leaf, "nvfp4", side="b")

    def with_a_default_device():
        with torch.device("cpu"):
            matmul(a, a.t())

    for work in (
        lambda: matmul(a, b, scale_b=scales, scaling="nvfp4"),
        lambda: matmul(a, a.t(), out_dtype="f32"),
        lambda: matmul(a.float(), leaf).sum().backward(),
        with_a_default_device,
    ):
        assert "_call_operator" not in python_calls(work)
    assert "_call_operator" in python_calls(lambda: matmul(torch._neg_view(a), a.t()))


def test_quantize_uses_its_operator_under_a_mode():
    with Recorder() as recorder:
        tilewright.quantize(torch.randn(4, 32), "row")
    assert torch.ops.tilewright.convert_into.default in recorder.seen


def test_the_cached_workspace_tells_alignments_apart():
    memory, b = torch.randn(64 * 64 + 1, dtype=torch.bfloat16), torch.randn(64, 64, dtype=torch.bfloat16)
    aligned, unaligned = memory[:-1].view(64, 64), memory[1:].view(64, 64)
    assert tilewright.plan(aligned, b).workspace_bytes < tilewright.plan(unaligned, b).workspace_bytes
    matmul(aligned, b)
    assert "general_matmul" not in python_calls(lambda: matmul(unaligned, b)) or not fast_path.IS_CONNECTED
    assert_close(matmul(unaligned, b), unaligned @ b)


def test_modes_and_subclasses_see_the_operator():
    class Marked(torch.Tensor):
        pass

    a = torch.randn(4, 4)
    with Recorder() as recorder:
        assert_close(matmul(a, a), a @ a)
    assert recorder.seen[0] == torch.ops.tilewright.matmul.default
    assert type(matmul(a, a.as_subclass(Marked))) is Marked
    assert matmul(a.to("meta"), torch.empty(3, 4, 7, device="meta")).shape == (3, 4, 7)
    assert "tilewright.matmul" in torch.fx.symbolic_trace(lambda x, y: matmul(x, y)).code


def test_inference_mode_a_default_device_and_vmap():
    a, b = torch.randn(3, 4, 4), torch.randn(4, 4)
    with torch.inference_mode():
        assert matmul(a, b).is_inference()
        assert_close(matmul(a, b, out=torch.empty(3, 4, 4)), a @ b)
    with torch.device("meta"):
        assert_close(matmul(a, b), a @ b)
    assert_close(torch.vmap(lambda x: matmul(x, b))(a), a @ b)


def test_forward_mode_is_refused_and_not_dropped():
    a = torch.randn(4, 4)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError):
        matmul(torch.autograd.forward_ad.make_dual(a, a), a)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: matmul(x, a), (a,), (a,))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(torch.vmap(lambda x: matmul(x, a)), (a,), (a,))
    with pytest.raises(NotImplementedError, match=r"torch\.func"):
        torch.func.grad(lambda x: matmul(x, a).sum())(a)


def test_a_negated_tensor_read_through_dlpack():
    class Lent:
        __dlpack__ = torch.eye(4).__dlpack__
        __dlpack_device__ = torch.eye(4).__dlpack_device__

    assert (matmul(Lent(), torch._neg_view(torch.ones(4, 4))) == -1).all()


def test_autocast_gives_a_narrow_weight_its_bfloat16_input():
    a = torch.randn(4, 64)
    b, scales = tilewright.quantize(torch.randn(64, 8), "mx", side="b", dtype="e2m1")
    with torch.autocast("cpu", torch.bfloat16):
        result = matmul(a, b, scale_b=scales, scaling="mx")
    assert torch.equal(result, matmul(a.bfloat16(), b, scale_b=scales, scaling="mx"))


@pytest.mark.parametrize("through_operator", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast(dtype, through_operator):
    a, b, bias = torch.randn(5, 16), torch.randn(16, 8, requires_grad=True), torch.randn(8)
    gemm = torch.ops.tilewright.matmul if through_operator else matmul
    with torch.autocast("cpu", dtype=dtype):
        result = gemm(a, b, bias=bias, precision="tf32")
        assert gemm(a, b.detach()).dtype == dtype
        assert gemm(a, b, out_dtype=torch.float32).dtype == torch.float32
    assert torch.equal(result, matmul(a.to(dtype), b.to(dtype), bias=bias.to(dtype)))
    result.sum().backward()
    assert_close(b.grad, a.sum(0)[:, None].expand(16, 8), atol=0.05, rtol=0)
