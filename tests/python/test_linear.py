"""tilewright.linear and tilewright.mlp, on the simulator."""

import ml_dtypes
import numpy as np
import pytest
import tilewright
import torch
from linear_reference import ACTIVATIONS, OperatorChecker, assert_near, in_float64
from tilewright import Weight, linear, mlp
from torch.utils.flop_counter import FlopCounterMode

N, K = 48, 264


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape).to(dtype)


def weight_as(kind, dtype=torch.bfloat16):
    w = normal(N, K, dtype=dtype) / 16
    if kind == "pair":
        return tuple(half.clone() for half in w.chunk(2))
    if kind == "two weights":
        return tuple(Weight.from_dense(half, "int8") for half in w.chunk(2))
    return w if kind == "plain" else Weight.from_dense(w, kind)


def all_options(tokens, activation, dtype=torch.bfloat16):
    return {
        "bias": normal(N, dtype=dtype),
        "norm": normal(K, dtype=dtype),
        "activation": activation,
        "residual": normal(*tokens, N // 2 if "glu" in str(activation) else N, dtype=dtype),
    }


@pytest.mark.parametrize("kind", ["plain", "pair", "two weights", "bf16", "int4", "fp8"])
@pytest.mark.parametrize("tokens", [(), (0,), (2, 3), (70,)])
def test_everything_at_once(kind, tokens):
    x, weight, options = normal(*tokens, K), weight_as(kind), all_options(tokens, "swiglu")
    y = linear(x, weight, **options)
    assert y.dtype == x.dtype
    assert_near(y, in_float64(x, weight, **options))
    with FlopCounterMode(display=False) as counter:  # under which the operator runs, and not the fast path
        assert torch.equal(linear(x, weight, **options), y)
    assert counter.get_total_flops() == 2 * x.numel() * N


@pytest.mark.parametrize("arch", ["sm75", "sm80", "sm89", "sm100", "sm120"])
def test_other_gpus(arch):
    x, weight, options = normal(3, K), weight_as("nvfp4"), all_options((3,), "gelu")
    assert_near(linear(x, weight, **options, arch=arch), in_float64(x, weight, **options))


def test_any_strides():
    x, weight = normal(K, 4, 3).permute(2, 1, 0)[:, ::2], normal(K, N).T / 16
    options = {
        "bias": normal(2 * N)[::2],
        "norm": normal(1).expand(K),
        "residual": normal(N, 2, 3).permute(2, 1, 0),
    }
    assert_near(linear(x, weight, **options), in_float64(x, weight, **options))
    assert_near(linear(x[0], Weight.from_dense(weight, "bf16")), in_float64(x[0], weight))


@pytest.mark.parametrize("size", [6e4, 1e-4])
def test_the_norm_of_float16_keeps_its_range(size):
    x, weight = (torch.rand(2, K) * size).half(), weight_as("int4", torch.float16)
    options = {"norm": torch.full((K,), 8 if size > 1 else 0.01).half(), "eps": 0}
    assert_near(linear(x, weight, **options), in_float64(x, weight, **options), 1e-3)


def test_no_depth():
    options = {"bias": normal(N), "norm": normal(0), "residual": normal(2, N)}
    assert torch.equal(linear(normal(2, 0), normal(N, 0), **options), options["bias"] + options["residual"])


@pytest.mark.parametrize("kind", ["plain", "pair", "mxfp4"])
def test_mlp(kind):
    x, gate_up, down, norm = (
        normal(5, K),
        weight_as(kind),
        Weight.from_dense(normal(K, N // 2), "int4"),
        normal(K),
    )
    hidden = in_float64(x, gate_up, norm=norm, activation="swiglu")
    assert_near(mlp(x, gate_up, down, norm=norm, residual=x), in_float64(hidden, down, residual=x))


def test_numpy_and_jax_give_the_same_bits():
    def as_numpy(tensor):
        return tensor.float().numpy().astype(ml_dtypes.bfloat16)

    x, w, norm = normal(3, K), weight_as("plain"), normal(K)
    y = linear(as_numpy(x), Weight.from_dense(as_numpy(w), "int4"), norm=as_numpy(norm))
    assert np.array_equal(y, as_numpy(linear(x, Weight.from_dense(w, "int4"), norm=norm)))
    jax = pytest.importorskip("jax")
    arrays = [jax.numpy.asarray(as_numpy(each)) for each in (x, w, norm)]
    y = jax.jit(lambda x, w, norm: linear(x, w, norm=norm))(*arrays)
    assert np.array_equal(y, as_numpy(linear(x, w, norm=norm)))
    with pytest.raises(TypeError, match="JAX"):
        Weight.from_dense(arrays[1], "int4")


@pytest.mark.parametrize("kind", ["plain", "int4"])
def test_batch_invariance(kind):
    x, weight, norm = normal(70, K), weight_as(kind), normal(K)
    whole = linear(x, weight, norm=norm, batch_invariant=True)
    for part in (slice(0, 1), slice(3, 20), slice(30, 70)):
        assert torch.equal(linear(x[part], weight, norm=norm, batch_invariant=True), whole[part])


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("kind", ["plain", "pair", "int4"])
def test_gradients(kind, activation):
    activation = "swiglu" if kind == "pair" else activation
    x, weight, options = (
        normal(2, 3, K, dtype=torch.float32),
        weight_as(kind, torch.float32),
        all_options((2, 3), activation, torch.float32),
    )
    weights = () if kind == "int4" else weight if kind == "pair" else (weight,)
    leaves = [
        each.requires_grad_() for each in (x, *weights, options["bias"], options["norm"], options["residual"])
    ]
    grad = torch.randn_like(options["residual"])
    wanted = torch.autograd.grad(in_float64(x, weight, **options), leaves, grad.double())
    for ours, theirs in zip(
        torch.autograd.grad(linear(x, weight, **options), leaves, grad), wanted, strict=True
    ):
        assert_near(ours, theirs, 1e-5)


@pytest.mark.parametrize("format", ["int4", "fp8_block", "nvfp4", "bf16"])
def test_lora_trains_through_a_frozen_weight(format):
    x, weight = normal(4, K).requires_grad_(), weight_as(format)
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
        y = linear(x, weight)
    assert [each.nbytes for each in kept] == [weight.nbytes]  # neither x nor a dense copy
    grad = normal(4, N)
    assert_near(torch.autograd.grad(y, x, grad)[0], grad.double() @ weight.to_dense().double())


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("kind", "tokens"), [("plain", 3), ("plain", 150), ("int8", 70)])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_training_an_mlp_repeats_no_gemm(kind, tokens, activation, dtype):
    inner = N // 2 if "glu" in str(activation) else N
    x, gate_up, norm = normal(tokens, K, dtype=dtype), weight_as(kind, dtype), 4 * normal(K, dtype=dtype)
    down, grad = normal(K, inner, dtype=dtype) / 16, normal(tokens, K, dtype=dtype)
    leaves = [each.requires_grad_() for each in (x, norm, down, gate_up) if isinstance(each, torch.Tensor)]
    with FlopCounterMode(display=False) as counter:
        y = mlp(x, gate_up, down, norm=norm, activation=activation, residual=x)
        grads = torch.autograd.grad(y, leaves, grad)
    assert counter.get_total_flops() == 2 * tokens * K * (3 * inner + (len(leaves) - 1) * N)
    wanted = in_float64(in_float64(x, gate_up, norm=norm, activation=activation), down, residual=x)
    # Rounding takes a few inputs across a kink.
    tolerance = 0.08 if activation in ("relu", "clamped_swiglu") else 0.01
    for ours, theirs in zip(
        (y, *grads), (wanted, *torch.autograd.grad(wanted, leaves, grad.double())), strict=True
    ):
        assert_near(ours, theirs, tolerance)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_float16_gives_no_nan_gradient_where_pytorch_gives_none(activation):
    values = torch.tensor([-6e4, -300, -20, 0, 20, 300, 6e4]).half()
    x = torch.cartesian_prod(values, values).repeat_interleave(8, 1).requires_grad_()
    eye, down = torch.eye(16).half(), torch.full((8, 8 if "glu" in str(activation) else 16), 2.0**-14).half()
    grad = torch.ones(len(x), 8).half()
    ours = torch.autograd.grad(mlp(x, eye, down, activation=activation), x, grad)[0]
    theirs = torch.autograd.grad(ACTIVATIONS[activation](x @ eye) @ down.T, x, grad)[0]
    assert not (ours.isnan() & ~theirs.isnan()).any()


@pytest.mark.parametrize("kind", ["plain", "pair", "int4"])
@pytest.mark.parametrize("trains", [False, True])
def test_opcheck(kind, trains):
    x, weight, options = normal(3, K).requires_grad_(trains), weight_as(kind), all_options((3,), "swiglu")
    with OperatorChecker() as checker:
        y = linear(x, weight, **options).sum() + mlp(x, weight, normal(K, N // 2)).sum()
        if trains:
            y.backward()
    assert checker.check() >= (
        {"linear_keeping", "mlp_keeping", "activation_gradient"} if trains else {"linear"}
    )


@pytest.mark.parametrize("dynamic", [None, True])
def test_compile(dynamic):
    def block(x, gate_up, down, norm):
        return mlp(x, gate_up, down, norm=norm, residual=x)

    torch.compiler.reset()
    compiled = torch.compile(block, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    for tokens, format in ((2, "int4"), (5, "int4"), (5, "fp8")):
        x = normal(tokens, K).requires_grad_()
        arguments = (x, weight_as(format), Weight.from_dense(normal(K, N // 2), format), normal(K))
        ours, eager = compiled(*arguments), block(*arguments)
        assert torch.equal(ours, eager)
        assert torch.equal(*(torch.autograd.grad(y.sum(), x)[0] for y in (ours, eager)))


@pytest.mark.parametrize("kind", ["plain", "int4"])
def test_autocast(kind):
    x, weight, options = (
        normal(3, K, dtype=torch.float32),
        weight_as(kind, torch.float32),
        all_options((3,), "silu", torch.float32),
    )
    with torch.autocast("cpu", torch.bfloat16):
        y = linear(x, weight, **options)
        assert (y.dtype, linear(x, weight).dtype) == (
            torch.float32,
            torch.bfloat16,
        )  # a residual keeps its type
    assert_near(y, in_float64(x, weight, **options))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x": normal(2, K + 8)}, ValueError, "their K differ"),
        ({"x": normal(2, K).int()}, TypeError, "x has dtype int32"),
        ({"x": normal()}, ValueError, "at least one axis"),
        ({"x": np.zeros((2, K), np.float16)}, TypeError, "weight must be a NumPy array"),
        ({"weight": None}, TypeError, "weight must be"),
        ({"weight": normal(N, K).half()}, TypeError, "weight has dtype f16, but x has bf16"),
        ({"weight": normal(2, N, K)}, ValueError, r"must be \(N, K\)"),
        ({"weight": (normal(N, K),) * 2}, ValueError, "swiglu"),
        (
            {"weight": (normal(N, K), normal(8, K)), "activation": "swiglu"},
            ValueError,
            r"weight\[1\] has shape",
        ),
        ({"weight": normal(3, K), "activation": "swiglu"}, ValueError, "is odd"),
        ({"weight": lambda: Weight.from_dense(normal(2, N, K), "int4")}, ValueError, "stack of 2 experts"),
        ({"weight": lambda: weight_as("f16")}, ValueError, "with a weight in f16"),
        ({"bias": normal(N + 1)}, ValueError, "bias has shape"),
        ({"bias": normal(N).float()}, TypeError, "bias has dtype f32"),
        ({"norm": normal(N)}, ValueError, "norm has shape"),
        ({"residual": normal(N)}, ValueError, "residual has shape"),
        ({"eps": -1.0}, ValueError, "eps = -1"),
        ({"eps": torch.tensor(1e-5)}, TypeError, "eps must be a number"),
        ({"activation": "tanh"}, ValueError, "activation = 'tanh'"),
        ({"batch_invariant": "yes"}, TypeError, "batch_invariant must be a bool"),
    ],
)
def test_refusals(change, error, message):
    arguments = {"x": normal(2, K), "weight": weight_as("int4")} | change
    if callable(arguments["weight"]):
        arguments["weight"] = arguments["weight"]()
    with pytest.raises(error, match=message):
        tilewright.linear(**arguments)


@pytest.mark.parametrize("function", ["linear", "mlp", "experts"])
def test_an_activation_refuses_to_record_its_backward_pass(function):
    """The gradient of a sum needs no gradient itself, so nothing later would notice the missing curvature."""
    x, first, second = (torch.randn(shape, requires_grad=True) for shape in ((3, 8), (16, 8), (8, 8)))
    routing = torch.zeros(3, 1, dtype=torch.int64), torch.ones(3, 1)
    arguments = {
        "linear": (x, first),
        "mlp": (x, first, second),
        "experts": (x, *routing, first[None], second[None]),
    }
    y = getattr(tilewright, function)(*arguments[function], activation="swiglu")
    with pytest.raises(NotImplementedError, match="only a first derivative"):
        torch.autograd.grad(y.sum(), x, create_graph=True)


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize("multiply", [tilewright.linear, lambda x, w: tilewright.matmul(x, w.T)])
def test_a_wide_gradient_with_unaligned_rows(multiply, compiles):
    x, w = (torch.randn(shape, requires_grad=True) for shape in ((2, 3, 8), (1027, 8)))
    grad = torch.randn(2, 3, 1027)
    y = torch.compile(multiply, backend="aot_eager", fullgraph=True, disable=not compiles)(x, w)
    wanted = torch.autograd.grad(x @ w.T, (x, w), grad)
    torch.testing.assert_close(torch.autograd.grad(y, (x, w), grad), wanted, rtol=1e-4, atol=1e-3)
