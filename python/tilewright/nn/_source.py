"""Reads the source of a module's `forward`, and compiles an edited copy of it."""

import ast
import copy
import functools
import linecache
import types
from collections.abc import Callable, Iterator
from typing import Any

# The decorators of these modules rename keywords, checkpoint the call, or choose the functions that it calls.
# Any other may use the tensors.
_HARMLESS_DECORATORS = ("transformers.utils.deprecation", "transformers.modeling_layers", "kernels.")


def _codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield each
            yield from _codes_in(each)


@functools.lru_cache(maxsize=4)
def _parsed(text: str) -> tuple[ast.Module, list[types.CodeType]]:
    return ast.parse(text), list(_codes_in(compile(text, "<source>", "exec", dont_inherit=True)))


def undecorated(function: Any) -> Any:
    """None if the function has a decorator whose effect is not known."""
    while hasattr(function, "__wrapped__"):
        if not getattr(function, "__globals__", {}).get("__name__", "").startswith(_HARMLESS_DECORATORS):
            return None
        function = function.__wrapped__
    return function if isinstance(function, types.FunctionType) else None


def definition_of(forward: Any) -> ast.FunctionDef | None:
    """A copy of the function's syntax tree. None unless its file still compiles to the code that runs."""
    function = undecorated(forward)
    if function is None:
        return None
    code = function.__code__
    # A closure and a private name have their meaning only inside their class.
    if code.co_freevars or any("__" in name.removesuffix("__")[1:] for name in code.co_names):
        return None
    try:
        tree, codes = _parsed("".join(linecache.getlines(code.co_filename, function.__globals__)))
    except SyntaxError:  # the file has been edited since it was imported
        return None
    if code not in codes:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first_line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            if (node.name, first_line) == (code.co_name, code.co_firstlineno):
                return copy.deepcopy(node) if len(node.args.args) >= 2 and not node.args.posonlyargs else None
    return None


def is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def called_child(definition: ast.FunctionDef, node: ast.AST) -> str | None:
    """The name in a call `self.name(...)`."""
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if is_name(
            owner, definition.args.args[0].arg
        ):
            return name
    return None


def recompiled(forward: Any, definition: ast.FunctionDef) -> Callable[..., Any]:
    """The edited `definition` of `forward`, with the same globals, defaults and decorators."""
    inner = getattr(forward, "__wrapped__", None)
    if inner is None:
        module = ast.fix_missing_locations(ast.Module([definition], []))
        codes = _codes_in(compile(module, forward.__code__.co_filename, "exec", dont_inherit=True))
        code, closure = next(each for each in codes if each.co_name == definition.name), None
    else:
        edited = types.CellType(recompiled(inner, definition))
        code = forward.__code__
        closure = tuple(edited if cell.cell_contents is inner else cell for cell in forward.__closure__)
    function = types.FunctionType(code, forward.__globals__, None, forward.__defaults__, closure)
    function.__kwdefaults__ = forward.__kwdefaults__
    return functools.update_wrapper(function, forward)
