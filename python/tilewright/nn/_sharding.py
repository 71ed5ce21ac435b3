"""Under tensor or expert parallelism each rank quantizes its own shard, and remembers where that belongs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor


def is_dtensor(tensor: object) -> bool:
    return hasattr(tensor, "placements")


def local_part(tensor: Any) -> Any:
    return tensor.detach().to_local() if is_dtensor(tensor) else tensor.detach()


def _from_local(local: Tensor, mesh: Any, placements: Sequence[Any], shape: Sequence[int]) -> Any:
    """The shape is given because the ranks' shards may differ in size."""
    from torch.distributed.tensor import DTensor

    whole = torch.empty(shape, device="meta")
    return DTensor.from_local(local, mesh, placements, shape=whole.shape, stride=whole.stride())


class Sharding(NamedTuple):
    """Of the DTensor that a Weight has replaced."""

    mesh: Any
    placements: tuple[Any, ...]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, parameter: Any) -> "Sharding":
        return cls(parameter.device_mesh, parameter.placements, tuple(parameter.shape))

    def as_dtensor(self, local: Tensor) -> Any:
        return _from_local(local, *self)

    def shard_of(self, tensor: Any) -> Any:
        """This rank's part of a DTensor, or of a plain tensor that every rank has."""
        from torch.distributed.tensor import distribute_tensor

        if is_dtensor(tensor):
            return local_part(tensor.redistribute(self.mesh, self.placements))
        return local_part(distribute_tensor(tensor.detach(), self.mesh, self.placements, src_data_rank=None))

    def multiply(self, x: Any, by_shard: Callable[[Tensor], Tensor]) -> Any:
        """x @ weight.T for a DTensor `x`. `by_shard` multiplies a plain tensor by this rank's shard."""
        from torch.distributed.tensor import Partial, Replicate, Shard

        features = Shard(x.ndim - 1)
        # The placements of x, of its gradient and of the result, for each placement of the weight.
        rules = {
            Replicate(): (Replicate(), Replicate(), Replicate()),
            Shard(0): (Replicate(), Partial(), features),
            Shard(1): (features, features, Partial()),
        }
        if not rules.keys() >= set(self.placements):
            raise ValueError(f"a quantized weight with placements {self.placements} takes only local tensors")
        of_x, of_gradient, of_result = zip(*(rules[each] for each in self.placements), strict=True)
        y = by_shard(x.redistribute(self.mesh, of_x).to_local(grad_placements=of_gradient))
        return _from_local(y, self.mesh, of_result, (*x.shape[:-1], self.shape[0]))
