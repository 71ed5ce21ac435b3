"""The public functions matmul and plan."""

from typing import Any, NamedTuple

from ._call import Activation, Array, Call, Packed, Precision, Scales, Scaling, opened
from ._imports import is_eager_with_torch
from ._native import fast_matmul
from ._recognition import framework_of


def matmul(
    a: Array | Packed[Array],
    b: Array | Packed[Array],
    *,
    out: Array | None = None,
    out_dtype: object = None,
    c: Array | None = None,
    alpha: float = 1.0,
    beta: float | None = None,
    bias: Array | None = None,
    activation: Activation | None = None,
    scale_a: Scales[Array] | None = None,
    scale_b: Scales[Array] | None = None,
    scaling: Scaling | None = None,
    offsets: Array | None = None,
    precision: Precision | None = None,
    batch_invariant: bool = False,
    arch: str | None = None,
) -> Array:
    """activation(alpha a b + beta c + bias), as the same kind of array as `a`.

    Vectors and batches follow torch.matmul. On a GPU the work joins the current stream; arrays in host
    memory run on the simulator. A wrong argument raises TypeError or ValueError.

    Args:
        a: (..., M, K), with any strides.
        b: (..., K, N), with any strides.
        out: where the result goes. It may be `c`, and overlaps nothing else.
        out_dtype: by default that of `out`, or else of `a`; bfloat16 for FP8, FP6, FP4 and scaled int8,
            and int32 for plain int8.
        c: broadcast to the shape of a b. It is read only if `beta` is not 0.
        alpha: a number, never an array.
        beta: a number too. By default it is 1 if `c` is given.
        bias: (N,), or (..., N) with one row for each matrix of a batch or for each group.
        activation: "swiglu" gives N/2 columns, silu(first half) * second half.
        scale_a: what the elements of `a` are multiplied by, as `quantize` gives it. By `scaling` its shape is
            (1, 1), (M, 1), (M, K/128), (M, K/32) or (M, K/16), rounded up.
        scale_b: the same for `b`: (1, 1), (1, N), (K/128, N/128), (K/128, N), (K/32, N) or (K/16, N).
        offsets: the running ends of G groups, in int32. With `b` (G, K, N) they split M, and rows past the
            last end are zero, or in `out` untouched. With `b` (K, N) they split K, which gives (G, M, N).
        precision: "tf32" or "tf32x3" put float32 on the tensor cores; "fast" accumulates FP8 with fewer bits.
            For PyTorch's tensors, "pytorch" is "tf32" whenever PyTorch's settings allow TF32.
        batch_invariant: a row of the result has the same bits whatever other rows come with it.
        arch: the simulated GPU, by default "sm90".
    """
    # This is a plain tuple in the order of Call, because building a Call would slow every eager call.
    call = (a, b, c, bias, scale_a, scale_b, None, None, offsets, out_dtype, alpha, beta, activation, scaling,
            precision, batch_invariant, arch, None, None, None, False, out)  # fmt: skip
    result: Any = fast_matmul(call) if is_eager_with_torch() else None
    if result is None:
        result = general_matmul(Call(*call))
    return result  # type: ignore[no-any-return]


def general_matmul(call: Call) -> Any:
    """Checks and normalizes the arguments, and hands them to the framework of `a`."""
    call = opened(call)
    framework = framework_of("a", call.a)
    result = framework.matmul(framework.accept_all(call))
    return framework.deliver(result, call.a) if call.out is None else call.out


class Plan(NamedTuple):
    """What `matmul` would do."""

    kernel: str
    workspace_bytes: int
    estimated_microseconds: float
    explanation: str
    """The launch in words, and every kernel with its estimate or the reason that ruled it out."""

    def __str__(self) -> str:
        return self.explanation


def plan(a: object, b: object, **options: Any) -> Plan:
    """Takes the arguments of `matmul`, and multiplies nothing."""
    for name in options:
        if name not in (matmul.__kwdefaults__ or ()):
            raise TypeError(f"plan() got an unexpected keyword argument {name!r}")
    call = opened(Call(a, b, **options))
    framework = framework_of("a", call.a)
    return Plan(*framework.plan(framework.accept_all(call)))
