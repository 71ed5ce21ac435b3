"""Adds our behaviour to a class that is known only at run time."""

import functools
from typing import Any


def _new(mixin: type, kind: type) -> Any:
    return object.__new__(mixed(mixin, kind))


@functools.cache
def mixed(mixin: type, kind: type) -> Any:
    """A subclass of both. It keeps the name of `kind`, by which transformers knows some modules.

    A mixin's class method `_members` may give it members that depend on `kind`.
    """

    def reduce(self: Any, _protocol: int) -> tuple[Any, ...]:
        """A pickle cannot find this class by its name."""
        return _new, (mixin, kind), self.__getstate__()

    members = mixin._members(kind) if hasattr(mixin, "_members") else {}
    return type(kind.__name__, (mixin, kind), {"__module__": __name__, "__reduce_ex__": reduce} | members)


def is_mixed(kind: type) -> bool:
    return kind.__module__ == __name__
