"""tilewright.experts, on the simulator."""

import ml_dtypes
import numpy as np
import pytest
import torch
from linear_reference import ACTIVATIONS, OperatorChecker, assert_near, experts_by_pytorch
from steps import poisoned_memory
from tilewright import Weight, experts

E, H, INNER, TOP = 5, 136, 40, 2


@pytest.fixture(autouse=True)
def seeded_and_poisoned():
    torch.manual_seed(0)
    with poisoned_memory():
        yield


def routed(routing, tokens, count=E, top=TOP):
    if routing == "all to one":
        return torch.full((tokens, top), count - 1)
    if routing == "elsewhere":  # as under expert parallelism
        return torch.randint(-2, count + 3, (tokens, top), dtype=torch.int32)
    if routing == "none":
        return torch.full((tokens, top), 1 << 32)
    return (torch.rand(tokens, top) ** 3 * (count - 1)).long()  # skewed, and the last expert is empty


def layer(
    tokens, routing="skewed", activation="swiglu", dtype=torch.bfloat16, h=H, inner=INNER, count=E, top=TOP
):
    n = 2 * inner if "glu" in str(activation) else inner
    floats = {
        "x": torch.randn(tokens, h),
        "gate_up": torch.randn(count, n, h) / h**0.5,
        "down": torch.randn(count, h, inner) / inner**0.5,
        "gate_up_bias": torch.randn(count, n),
        "down_bias": torch.randn(count, h),
    }
    routing = {
        "indices": routed(routing, tokens, count, top),
        "weights": torch.rand(tokens, top),
        "activation": activation,
    }
    return {name: each.to(dtype) for name, each in floats.items()} | routing


def quantized(arguments, format):
    return arguments | {name: Weight.from_dense(arguments[name], format) for name in ("gate_up", "down")}


@pytest.mark.parametrize("format", ["bf16", "fp8", "fp8_block", "int8", "int4", "mxfp4", "nvfp4"])
@pytest.mark.parametrize(
    ("tokens", "arch"), [(1, "sm90"), (20, "sm90"), (150, "sm90"), (70, "sm120"), (9, "sm75")]
)
def test_every_format(format, tokens, arch):
    arguments = quantized(layer(tokens, "elsewhere" if tokens > 1 else "skewed"), format)
    assert_near(experts(**arguments, arch=arch), experts_by_pytorch(**arguments))


def check_as_close_as_pytorch(arguments):
    leaves = [
        each.requires_grad_()
        for each in torch.utils._pytree.tree_leaves(arguments)
        if torch.is_tensor(each) and each.is_floating_point()
    ]
    grad = torch.randn_like(arguments["x"])

    def results(y):
        return y, *torch.autograd.grad(y, leaves, grad.to(y.dtype))

    ours, exact = results(experts(**arguments)), results(experts_by_pytorch(**arguments))
    theirs = results(experts_by_pytorch(**arguments, dtype=grad.dtype))
    for mine, wanted, peer in zip(ours, exact, theirs, strict=True):
        assert (mine.double() - wanted).norm() <= 1.5 * (peer.double() - wanted).norm() + 1e-6 * wanted.norm()
    for mine, again in zip(ours, results(experts(**arguments)), strict=True):
        assert torch.equal(mine, again)


@pytest.mark.parametrize("routing", ["skewed", "all to one", "elsewhere", "none"])
@pytest.mark.parametrize("seed", range(4))
def test_outputs_and_gradients_on_random_shapes(routing, seed):
    torch.manual_seed(seed)
    tokens, h, inner, count, top = (
        int(torch.randint(least, most, ()))
        for least, most in ((8, 12 << seed), (30, 200), (30, 200), (2, 9), (2, 5))
    )
    h, inner = (h, inner) if seed == 1 else (h // 8 * 8, inner // 8 * 8)
    check_as_close_as_pytorch(layer(tokens, routing, h=h, inner=inner, count=count, top=top))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_every_activation(activation, dtype):
    arguments = layer(40, "elsewhere", activation, dtype)
    check_as_close_as_pytorch(arguments | {"x": 3 * arguments["x"]})


@pytest.mark.parametrize("tokens", [4, 60])
def test_gpt_oss_as_transformers_holds_it(tokens):
    """Its weights are transposed, and gate and up columns alternate."""
    arguments = layer(tokens, activation="clamped_swiglu")
    stored = arguments["gate_up"].mT.contiguous()
    pair = (stored[..., ::2].mT, stored[..., 1::2].mT)
    check_as_close_as_pytorch(arguments | {"gate_up": pair, "down": arguments["down"].mT.contiguous().mT})


def test_gradients_through_frozen_experts():
    check_as_close_as_pytorch(quantized(layer(50, "elsewhere"), "mxfp4"))


def test_many_pairs_and_many_experts():
    arguments = layer(1100, "elsewhere", h=8, inner=8, count=300, top=3)
    assert_near(experts(**arguments), experts_by_pytorch(**arguments))


@pytest.mark.parametrize(("tokens", "top"), [(0, 2), (3, 0)])
def test_no_pairs(tokens, top):
    arguments = layer(tokens, top=top)
    y = experts(**arguments | {"down": arguments["down"].requires_grad_()})
    y.sum().backward()
    assert y.shape == (tokens, H)
    assert not y.any() and not arguments["down"].grad.any()


@pytest.mark.parametrize("format", ["bf16", "int4"])
def test_batch_invariance_and_leading_axes(format):
    arguments = quantized(layer(60), format) | {"batch_invariant": True}
    part = {name: arguments[name][6:12].unflatten(0, (2, 3)) for name in ("x", "indices", "weights")}
    assert torch.equal(experts(**arguments | part).flatten(0, 1), experts(**arguments)[6:12])


def test_numpy_and_jax_give_the_same_bits():
    arguments = layer(6, "elsewhere")
    wanted = experts(**arguments).float().numpy()
    del arguments["activation"]
    arrays = {
        name: each.float().numpy().astype(ml_dtypes.bfloat16)
        if each.dtype == torch.bfloat16
        else each.numpy()
        for name, each in arguments.items()
    }
    assert np.array_equal(experts(**arrays), wanted)
    assert np.array_equal(pytest.importorskip("jax").jit(experts)(**arrays), wanted)


@pytest.mark.parametrize("format", [None, "int4"])
def test_opcheck_and_compile(format):
    arguments = layer(6) if format is None else quantized(layer(6), format)
    x = arguments["x"].requires_grad_()
    with OperatorChecker() as checker:
        eager = experts(**arguments)
        for_x = torch.autograd.grad(eager.sum(), x)[0]
        experts(**arguments | {"x": x.detach()})
    assert checker.check() >= {"experts", "experts_keeping", "activation_gradient", "sum_slots"}
    torch.compiler.reset()
    compiled = torch.compile(experts, fullgraph=True, backend="aot_eager")(**arguments)
    assert torch.equal(compiled, eager)
    assert torch.equal(torch.autograd.grad(compiled.sum(), x)[0], for_x)


def test_autocast():
    arguments = layer(6, dtype=torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        y = experts(**arguments)
    assert y.dtype == torch.bfloat16
    assert_near(y, experts_by_pytorch(**arguments), 0.01)


@pytest.mark.parametrize(
    ("name", "change", "error", "message"),
    [
        ("indices", lambda t: t.float(), TypeError, "indices has dtype f32"),
        ("indices", lambda t: t[1:], ValueError, "indices has shape"),
        ("weights", lambda t: t[:, 1:], ValueError, "weights has shape"),
        ("weights", lambda t: None, TypeError, "weights must be"),
        ("gate_up", lambda t: t[0], ValueError, r"must be \(E, N, K\)"),
        ("gate_up", lambda t: t[:, 2:], ValueError, r"must be \(E, 2 I, 136\)"),
        ("gate_up", lambda t: (Weight.from_dense(t, "int4"), t), ValueError, "joins a pair"),
        ("down", lambda t: t[1:], ValueError, "down has shape"),
        ("down", lambda t: t.half(), TypeError, "down has dtype f16"),
        ("down", lambda t: Weight.from_dense(t[0], "int4"), ValueError, "down is one matrix"),
        ("down_bias", lambda t: t[0], ValueError, "down_bias has shape"),
        ("activation", lambda t: "glu", ValueError, "activation = 'glu'"),
    ],
)
def test_refusals(name, change, error, message):
    arguments = layer(3)
    with pytest.raises(error, match=message):
        experts(**arguments | {name: change(arguments[name])})


def test_too_many_experts():
    with pytest.raises(ValueError, match="from 1 to 1024"):
        experts(**layer(1, h=8, inner=8, count=1025))
