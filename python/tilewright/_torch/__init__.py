"""PyTorch support. Importing this package registers torch.ops.tilewright and connects the fast path.

A call takes one of two routes. The native fast path serves eager calls on plain tensors. Every call that it
declines goes to the registered operator. Each module imports only modules that are listed above it:

tensors    describes tensors to the library, and holds the operator's kernel
autocast   casts the operands in an autocast region, and caches the casts of weights
observers  shows GEMMs to the FLOP counter, the profiler and selective checkpointing
sharding   lists the ways in which DTensor may split a GEMM
eager      calls the fast path, and records its calls for autograd
layer_dispatch  chooses the route of linear, mlp or experts
dispatch   chooses the route of every other call
gradients  computes the backward pass of both routes
operators  registers the operators
layer_gradients, layer_operators  do the same for linear, mlp and experts
fast_path  gives the native fast path the PyTorch functions that it calls
"""

from . import fast_path, layer_operators, operators  # noqa: F401
from .dispatch import PYTORCH

__all__ = ["PYTORCH"]
