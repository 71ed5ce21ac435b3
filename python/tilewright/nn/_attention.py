"""Attention whose Q, K and V projections are one launch.

Attention differs too much between models to be written again here. So the module runs a copy of its own
`forward`, in which the calls of the projections are replaced by their results.
"""

import ast
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._linear import linear
from .._torch.autocast import region_dtype
from ._fused import can_fuse, operands_of, why_unfusable
from ._projections import NO_NORM, Projecting
from ._rows import Rows
from ._source import called_child, definition_of, is_name, recompiled

_METADATA = ("shape", "size", "dtype", "device", "ndim")
_MAY_SKIP = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)


class _Pattern(NamedTuple):
    input: str  # the name of the first argument
    projections: tuple[str, ...]
    output: str | None  # the layer whose result is returned first, and is not used otherwise
    forward: Callable[..., Any]  # also takes the keywords `tilewright_qkv` and `tilewright_residual`


def _is_contiguous(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Attribute(attr="contiguous"), []):
            return True
    return False


def _views_of_projections(definition: ast.FunctionDef, input: str) -> dict[str, ast.Attribute]:
    """Each `self.name(input).view` that runs in every call, by the name. It may also be a `reshape`."""
    views = {}
    for statement in definition.body:
        nodes = list(ast.walk(statement))
        if not isinstance(statement, ast.Assign) or any(isinstance(each, _MAY_SKIP) for each in nodes):
            continue
        for node in nodes:
            match node:
                case ast.Attribute(ast.Call(args=[argument], keywords=[]) as call, "view" | "reshape"):
                    if is_name(argument, input) and (name := called_child(definition, call)):
                        views[name] = node
    return views


def _needs_only_projections(definition: ast.FunctionDef, input: str, views: list[ast.Attribute]) -> bool:
    """Whether the code reads no value of its input elsewhere, and has no `view` that needs dense rows."""
    nodes = list(ast.walk(definition))
    attributes = [each for each in nodes if isinstance(each, ast.Attribute)]
    harmless = sum(is_name(each.value, input) and each.attr in _METADATA for each in attributes)
    return sum(is_name(each, input) for each in nodes) == harmless + len(views) and all(
        each in views or _is_contiguous(each.value) for each in attributes if each.attr == "view"
    )


def _output_call(definition: ast.FunctionDef) -> ast.Call | None:
    """The call in a closing `y = self.name(...); return y, ...`, if there is no other `return`."""
    if sum(isinstance(each, ast.Return) for each in ast.walk(definition)) != 1:
        return None
    match definition.body[-2:]:
        case [
            ast.Assign([ast.Name(id=name)], ast.Call(args=[ast.Name()], keywords=[]) as call),
            ast.Return(ast.Tuple([first, *others])),
        ] if is_name(first, name) and called_child(definition, call):
            return None if any(is_name(node, name) for each in others for node in ast.walk(each)) else call
    return None


class FusedAttention(Projecting):
    _description = "the Q, K and V projections"
    _attend: Any  # the edited `forward`

    @staticmethod
    @functools.cache
    def _recognize(kind: Any) -> _Pattern | None:
        if (definition := definition_of(kind.forward)) is None:
            return None
        input = definition.args.args[1].arg
        views = _views_of_projections(definition, input)
        if len(views) != 3 or not _needs_only_projections(definition, input, list(views.values())):
            return None
        for index, view in enumerate(views.values()):
            view.value = ast.Subscript(
                ast.Name("tilewright_qkv", ast.Load()), ast.Constant(index), ast.Load()
            )
            view.attr = "reshape"  # the three are columns of one matrix
        output = None
        if call := _output_call(definition):
            assert isinstance(call.func, ast.Attribute)
            output, call.func.attr = call.func.attr, "_output_with_residual"
            call.args.append(ast.Name("tilewright_residual", ast.Load()))
        for name in ("tilewright_qkv", "tilewright_residual"):
            definition.args.kwonlyargs.append(ast.arg(name))
            definition.args.kw_defaults.append(None)
        return _Pattern(input, tuple(views), output, recompiled(kind.forward, definition))

    @classmethod
    def _why_unfused(cls, module: Any, pattern: _Pattern) -> str | None:
        if reason := why_unfusable(module, pattern.projections):
            return reason
        has_bias = {module._modules[name].bias is not None for name in pattern.projections}
        return "only some of its projections have a bias" if len(has_bias) > 1 else None

    @classmethod
    def _members(cls, kind: Any) -> dict[str, Any]:
        pattern: Any = cls._recognize(kind)
        original, edited, input = kind.forward, pattern.forward, pattern.input

        @functools.wraps(original)
        def forward(self: FusedAttention, *args: Any, **kwargs: Any) -> Any:
            x: Any = args[0] if args else kwargs.get(input)
            qkv = self._project(x, NO_NORM, None) if can_fuse(x) and region_dtype(x) is None else None
            if qkv is None:
                return original(self, *args, **kwargs)
            return edited(self, *args, **kwargs, tilewright_qkv=qkv, tilewright_residual=None)

        return {"_pattern": pattern, "forward": forward, "_attend": edited}

    def _output_with_residual(self, x: Tensor, residual: Tensor | None) -> Any:
        name = self._pattern.output
        if residual is None:
            return getattr(self, name)(x)
        layer: Any = self._modules.get(name)
        if (
            x.dtype is residual.dtype
            and not torch.is_grad_enabled()
            and (operands := operands_of(x, (layer,)))
        ):
            (weight,), biases = operands
            if type(weight) is not Rows and (*x.shape[:-1], weight.shape[0]) == residual.shape:
                arch = None if x.is_cuda else layer.arch
                return linear(x, weight, bias=biases[0] if biases else None, residual=residual, arch=arch)
        return residual + getattr(self, name)(x)
