"""The value that a `forward` without branches returns, as an expression of its arguments and submodules."""

import ast
from dataclasses import dataclass

from ._source import called_child


@dataclass(frozen=True)
class Input:
    """The first argument."""


@dataclass(frozen=True, eq=False)
class Call:
    """Of a submodule. Every argument but `input` is a constant, or is passed on as it was received."""

    module: str
    input: "Value"
    keyword: str | None  # under which `input` is given
    others: list[ast.keyword]


@dataclass(frozen=True)
class First:
    """The first item of a tuple."""

    of: "Value"


@dataclass(frozen=True)
class Sum:
    left: "Value"
    right: "Value"


@dataclass(frozen=True)
class Product:
    left: "Value"
    right: "Value"


Value = Input | Call | First | Sum | Product


class _UnknownCodeError(Exception):
    pass


class _Interpreter:
    def __init__(self, definition: ast.FunctionDef) -> None:
        self.definition = definition
        arguments = definition.args
        _, first, *others = (*arguments.args, *arguments.kwonlyargs, *filter(None, [arguments.kwarg]))
        self.untouched = {each.arg for each in others}
        self.values: dict[str, Value] = {first.arg: Input()}
        self.calls: list[Call] = []

    def _is_passed_on(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Constant) or (isinstance(node, ast.Name) and node.id in self.untouched)

    def _call(self, module: str, node: ast.Call) -> Call:
        others = [each for each in node.keywords if self._is_passed_on(each.value)]
        inputs: list[tuple[ast.expr, str | None]] = [(each, None) for each in node.args]
        inputs += [(each.value, each.arg) for each in node.keywords if each not in others]
        if len(inputs) != 1:
            raise _UnknownCodeError
        self.calls.append(Call(module, self._evaluate(inputs[0][0]), inputs[0][1], others))
        return self.calls[-1]

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(id=name) if name in self.values:
                return self.values[name]
            case ast.BinOp(left, ast.Add(), right):
                return Sum(self._evaluate(left), self._evaluate(right))
            case ast.BinOp(left, ast.Mult(), right):
                return Product(self._evaluate(left), self._evaluate(right))
            case ast.Subscript(value, ast.Constant(0)):
                return First(self._evaluate(value))
            case ast.Call() if module := called_child(self.definition, node):
                return self._call(module, node)
        raise _UnknownCodeError

    def _forget(self, name: str) -> None:
        self.untouched.discard(name)
        self.values.pop(name, None)

    def run(self) -> Value:
        for statement in self.definition.body:
            match statement:
                case ast.Expr(ast.Constant()):
                    pass
                case ast.Assign([ast.Name(id=name)], value):
                    self.values[name] = self._evaluate(value)
                    self.untouched.discard(name)
                case ast.Assign([ast.Tuple([ast.Name(id=name), ast.Name(id=dropped)])], value):
                    self.values[name] = First(self._evaluate(value))
                    self.untouched.discard(name)
                    self._forget(dropped)
                case ast.Return(ast.expr() as value):
                    return self._evaluate(value)
                case _:
                    break
        raise _UnknownCodeError


def result_of(definition: ast.FunctionDef) -> tuple[Value | None, list[Call]]:
    """The returned value, or None if the code does anything else, and all calls in their order."""
    interpreter = _Interpreter(definition)
    try:
        return interpreter.run(), interpreter.calls
    except _UnknownCodeError:
        return None, []
