"""A decoder layer that hands its norms and residuals to the GEMMs of its attention and its MLP."""

import ast
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

from .._torch.autocast import region_dtype
from ._attention import FusedAttention
from ._dataflow import Call, First, Input, Sum, Value, result_of
from ._fused import Fused, can_fuse, is_observed
from ._gated_mlp import FusedMlp
from ._norm import FusedNorm, gain_and_eps
from ._source import definition_of, recompiled


class _Branch(NamedTuple):
    """x + post_norm(module(norm(x))), by the names of the submodules."""

    norm: str
    module: str
    keyword: str | None  # under which the module gets its input
    returns_tuple: bool  # whose first item is the result
    post_norm: str | None


class _Pattern(NamedTuple):
    attention: _Branch
    mlp: _Branch
    forward: Callable[..., Any]


def _branch_of(value: Value | None) -> tuple[_Branch, Value, list[Call]] | None:
    """The branch that ends in `value`, its input, and its calls in their order."""
    if not isinstance(value, Sum):
        return None
    for x, inner in ((value.left, value.right), (value.right, value.left)):
        calls: list[Call] = []
        tuples = []
        while inner is not x and isinstance(inner, (Call, First)):
            if isinstance(inner, Call):
                calls.insert(0, inner)
            else:
                tuples.append(inner.of)
            inner = inner.input if isinstance(inner, Call) else inner.of
        if inner is x and len(calls) in (2, 3) and tuples in ([], [calls[1]]):
            norm, module, *after = calls
            if not any(each.others or each.keyword for each in (norm, *after)):
                post_norm = after[0].module if after else None
                return _Branch(norm.module, module.module, module.keyword, bool(tuples), post_norm), x, calls
    return None


class FusedDecoderLayer(Fused):
    _description = "norms and residuals with the GEMMs beside them"

    @staticmethod
    @functools.cache
    def _recognize(kind: Any) -> _Pattern | None:
        if (definition := definition_of(kind.forward)) is None:
            return None
        result, calls = result_of(definition)
        if (second := _branch_of(result)) is None or (first := _branch_of(second[1])) is None:
            return None
        if first[1] != Input() or calls != first[2] + second[2] or second[2][1].others:
            return None
        # The copy keeps the signature and the decorators, and passes on what attention would have got.
        this, x = (ast.Name(each.arg, ast.Load()) for each in definition.args.args[:2])
        call = ast.Call(ast.Attribute(this, "_decode", ast.Load()), [x], first[2][1].others)
        definition.body = [ast.Return(call)]
        return _Pattern(first[0], second[0], recompiled(kind.forward, definition))

    @classmethod
    def _why_unfused(cls, module: Any, pattern: _Pattern) -> str | None:
        for branch, kind in ((pattern.attention, FusedAttention), (pattern.mlp, FusedMlp)):
            if isinstance(module._modules.get(branch.module), kind) and isinstance(
                module._modules.get(branch.norm), FusedNorm
            ):
                return None
        return "neither its attention nor its MLP is fused and follows an RMSNorm"

    @classmethod
    def _members(cls, kind: Any) -> dict[str, Any]:
        pattern: Any = cls._recognize(kind)
        return {"_pattern": pattern, "forward": pattern.forward}

    def _decode(self, x: Tensor, /, **arguments: Any) -> Tensor:
        attention, mlp, _ = self._pattern
        fuses = can_fuse(x) and region_dtype(x) is None
        y = self._fused_attention(attention, x, arguments) if fuses else None
        x = self._unfused(attention, x, arguments) if y is None else y
        y = self._fused_mlp(mlp, x) if fuses and type(x) is Tensor else None
        return self._unfused(mlp, x, {}) if y is None else y

    def _unfused(self, branch: _Branch, x: Tensor, arguments: dict[str, Any]) -> Tensor:
        y, module = getattr(self, branch.norm)(x), getattr(self, branch.module)
        y = module(y, **arguments) if branch.keyword is None else module(**{branch.keyword: y}, **arguments)
        return self._added(branch, x, y[0] if branch.returns_tuple else y)

    def _added(self, branch: _Branch, x: Tensor, y: Tensor) -> Tensor:
        return x + (y if branch.post_norm is None else getattr(self, branch.post_norm)(y))

    def _fused_attention(self, branch: _Branch, x: Tensor, arguments: dict[str, Any]) -> Tensor | None:
        module: Any = self._modules.get(branch.module)
        if not isinstance(module, FusedAttention) or is_observed(module):
            return None
        if not branch.returns_tuple or branch.keyword not in (None, module._pattern.input):
            return None
        norm = gain_and_eps(self._modules.get(branch.norm), x)
        if norm is None or (qkv := module._project(x, norm, None)) is None:
            return None
        adds = branch.post_norm is None and module._pattern.output is not None
        y: Tensor = module._attend(
            x, **arguments, tilewright_qkv=qkv, tilewright_residual=x if adds else None
        )[0]
        return y if adds else self._added(branch, x, y)

    def _fused_mlp(self, branch: _Branch, x: Tensor) -> Tensor | None:
        module, norm = self._modules.get(branch.module), self._modules.get(branch.norm)
        if not isinstance(module, FusedMlp) or is_observed(module) or branch.returns_tuple:
            return None
        if not isinstance(norm, FusedNorm):
            return None
        adds = branch.post_norm is None
        y = module._fused(x, norm, x if adds else None)
        return y if adds or y is None else self._added(branch, x, y)
