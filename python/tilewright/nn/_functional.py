"""One call of a layer: Tilewright multiplies what it serves, and PyTorch everything else."""

import functools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.fx import Proxy

from .._call import Activation, Call, Precision
from .._imports import is_imported
from .._native import can_skip_dispatcher, fast_linear
from .._torch.autocast import region_dtype
from .._torch.dispatch import gemm
from .._torch.tensors import FP8, WIDE, float32_precision, has_tangent
from ._modes import Serving, foreign_mode, is_of_pytorch

_MOST_AXES = 14  # as in python/native/array.cpp
# PyTorch's own subclasses that give F.linear its usual meaning. A wrapper holds a tensor in that attribute.
_STAND_INS = ("FakeTensor", "FunctionalTensor")
_WRAPPERS = {"DTensor": "_local_tensor", "AsyncCollectiveTensor": "elem"}


def why_unserved(name: str, tensor: Any, arch: str | None) -> str | None:
    """What keeps Tilewright from multiplying this tensor, whatever the other operands are."""
    kind = type(tensor)
    if kind is not Tensor and kind is not torch.nn.Parameter:
        if is_of_pytorch(kind) and kind.__name__ in _WRAPPERS:
            return why_unserved(name, getattr(tensor, _WRAPPERS[kind.__name__]), arch)
        if not (is_of_pytorch(kind) and kind.__name__ in _STAND_INS):
            return f"the {name} is a {kind.__name__}, which may define its own linear function"
    if tensor.is_cpu and arch is None:
        return f"the {name} is on the CPU, and no arch is given"
    if not (tensor.is_cuda or tensor.is_cpu or tensor.is_meta):
        return f"the {name} is on {tensor.device}"
    if tensor.is_nested or tensor.layout != torch.strided:
        return f"the {name} is nested or sparse"
    if tensor.dtype not in WIDE and tensor.dtype not in FP8:
        return f"the {name} has dtype {tensor.dtype}"
    return None


def _why_mismatched(input: Tensor, weight: Tensor, bias: Tensor | None, is_transposed: bool) -> str | None:
    if weight.ndim != 2 or not 1 <= input.ndim <= _MOST_AXES:
        return f"the input has {input.ndim} axes and the weight has {weight.ndim}"
    outputs, inputs = weight.shape if is_transposed else weight.shape[::-1]
    if input.shape[-1] != inputs:
        return f"the input has {input.shape[-1]} features, but the weight takes {inputs}"
    if bias is not None and (bias.ndim != 1 or bias.shape[0] != outputs or bias.dtype not in WIDE):
        return "the bias is not one float for each output"
    if input.device != weight.device or (bias is not None and bias.device != weight.device):
        return "the input, the weight and the bias are not on one device"
    if region_dtype(input) is not None:
        agree = input.dtype in WIDE and weight.dtype in WIDE
    else:
        agree = input.dtype in ((torch.bfloat16, *FP8) if weight.dtype in FP8 else (weight.dtype,))
    return None if agree else f"the input has dtype {input.dtype}, and the weight {weight.dtype}"


def is_eager(*tensors: Tensor) -> bool:
    """Whether the tensors are plain, and no compiler, mode, transform or profiler is active.

    Native code answers this several times as fast as Python could test the parts.
    """
    return not is_dynamo_compiling() and can_skip_dispatcher([*tensors])


def why_intercepted(tensors: tuple[Tensor | None, ...], batch_invariant: bool) -> str | None:
    """What in PyTorch's present state needs the call to be made of PyTorch's own operators."""
    if torch._C._are_functorch_transforms_active():
        return "a transform of torch.func is active"
    if any(tensor is not None and has_tangent(tensor) for tensor in tensors):
        return "a forward-mode derivative is needed"
    if is_imported("torch.onnx") and torch.onnx.is_in_onnx_export():
        return "ONNX has no operator for Tilewright"
    if torch.jit.is_tracing() and not batch_invariant:  # type: ignore[attr-defined, no-untyped-call]
        return "a traced module must run without Python"
    return None


def allows_tf32() -> bool:
    """torch.compile calls this without tracing it, and compiles again when the setting changes."""
    return float32_precision() is not None


allows_tf32._dynamo_marked_constant = True  # type: ignore[attr-defined]


def keep_promise(weight: Tensor, batch_invariant: bool, arch: str | None, reason: str) -> None:
    if batch_invariant and (arch is not None or weight.is_cuda):
        raise RuntimeError("batch_invariant cannot be kept, because only PyTorch serves this call: " + reason)


def _original(input: Tensor, weight: Tensor, bias: Tensor | None, is_transposed: bool) -> Tensor:
    """What the layer computed before it was converted, by the same functions."""
    if is_transposed:
        return F.linear(input, weight, bias)
    rows = input.reshape(-1, input.size(-1))
    result = torch.mm(rows, weight) if bias is None else torch.addmm(bias, rows, weight)
    return result.view(input.size()[:-1] + result.size()[1:])


def by_pytorch(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    is_transposed: bool,
    activation: str | None,
    batch_invariant: bool,
    arch: str | None,
    reason: str,
) -> Tensor:
    """A call that Tilewright does not serve, for the given `reason`. TorchScript compiles this function."""
    keep_promise(weight, batch_invariant, arch, reason)
    result = _original(input, weight, bias, is_transposed)
    if activation is None:
        return result
    if activation == "relu":
        return F.relu(result)
    if activation == "gelu":
        return F.gelu(result)
    if activation == "gelu_tanh":
        return F.gelu(result, approximate="tanh")
    if activation == "silu":
        return F.silu(result)
    if activation != "swiglu":
        raise ValueError(f"activation = '{activation}' is not one of matmul's")
    if result.size(-1) % 2 != 0:
        raise ValueError(f"activation = 'swiglu' pairs two halves, but there are {result.size(-1)} outputs")
    gate, value = result.chunk(2, -1)
    return F.silu(gate) * value


def linear(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    is_transposed: bool,
    activation: Activation | None,
    precision: Precision | None,
    batch_invariant: bool,
    arch: str | None,
) -> Any:
    """`is_transposed` says that the weight is (outputs, inputs). The settings are those of a layer."""
    if isinstance(input, Proxy) or isinstance(weight, Proxy):  # the graph of torch.fx chooses when it runs
        arguments = (input, weight, bias, is_transposed, activation, precision, batch_invariant, arch)
        proxy: Any = input if isinstance(input, Proxy) else weight
        return proxy.tracer.create_proxy("call_function", linear, arguments, {})
    if precision is None or (weight.dtype is not torch.float32 and precision != "fast"):
        precision = "pytorch"
    if arch is not None and weight.is_cuda:
        arch = None
    # A plain tuple in the order of Call, as in matmul. Passing the weight as it is saves making a view.
    call = (input, weight, None, bias, None, None, None, None, None, None, 1.0, None, activation, None,
            precision, batch_invariant, arch, None, None, None, is_transposed, None)  # fmt: skip
    if not is_dynamo_compiling() and (result := fast_linear(call)) is not None:
        return result
    reason = (
        why_unserved("weight", weight, arch)
        or why_unserved("input", input, arch)
        or (None if bias is None else why_unserved("bias", bias, arch))
        or why_intercepted((input, weight, bias), batch_invariant)
        or _why_mismatched(input, weight, bias, is_transposed)
    )
    if reason is None and activation is None and (mode := foreign_mode()):
        reason = f"{mode} is active, and may define its own linear function"
        if not torch.compiler.is_compiling():
            settings: Any = {"precision": precision, "batch_invariant": batch_invariant, "arch": arch}
            serving = Serving(functools.partial(linear, activation=None, **settings), input.shape)
            with serving.beneath_all_modes():
                result = _original(input, weight, bias, is_transposed)
            keep_promise(weight, batch_invariant and not serving.served, arch, reason)
            return result
    if reason is None:
        return gemm(Call(*call))
    return by_pytorch(input, weight, bias, is_transposed, activation, batch_invariant, arch, reason)
