"""The package's folder is also a whole installation for C and C++."""

from pathlib import Path

from . import _native

# An editable installation keeps the sources apart from what was built.
PACKAGE = Path(_native.__file__).parent
COMMAND = PACKAGE / "bin" / "tilewright"


def include_dir() -> str:
    """The folder of the C and C++ headers, for a compiler's -I."""
    return str(PACKAGE / "include")


def cmake_dir() -> str:
    """The value of tilewright_DIR with which CMake's find_package(tilewright) finds this package."""
    return str(PACKAGE / "lib" / "cmake" / "tilewright")
