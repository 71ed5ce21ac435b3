"""The gated activations that Tilewright has, in PyTorch's terms, and a test of whether a function is one."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

GATES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "swiglu": lambda gate, up: F.silu(gate) * up,
    "geglu": lambda gate, up: F.gelu(gate) * up,
    "geglu_tanh": lambda gate, up: F.gelu(gate, approximate="tanh") * up,
    "clamped_swiglu": lambda gate, up: (
        gate.clamp(max=7) * torch.sigmoid(1.702 * gate.clamp(max=7)) * (up.clamp(-7, 7) + 1)
    ),
}


@torch.inference_mode(False)  # which also turns gradients on
def _value_and_gradients(function: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """On values wide enough to meet any clamp."""
    sizes = torch.logspace(-2, 4, 40, dtype=torch.float64, device="cpu")
    grid = torch.stack(torch.meshgrid([torch.cat([-sizes, sizes])] * 2, indexing="ij")).requires_grad_()
    value = function(grid[0].clone(), grid[1].clone())
    return torch.cat([value[None].double(), *torch.autograd.grad(value.sum(), grid)])


def name_of_gate(function: Callable[[Tensor, Tensor], Tensor]) -> str | None:
    """Tries function(gate, up) on sample values."""
    try:
        got = _value_and_gradients(function)
    except RuntimeError:  # it expects its own width, type or device
        return None
    matches = (
        name for name, gate in GATES.items() if torch.allclose(got, _value_and_gradients(gate), 1e-6, 1e-6)
    )
    return next(matches, None)
