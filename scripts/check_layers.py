#!/usr/bin/env python3
"""Fails on an include against the order of the layers, and on PTX or a test of the compiler outside arch/."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each layer of include/tilewright/ may include those before it.
HEADER_LAYERS = ["detail", "numeric", "layout", "tensor", "arch", "atom", "pipeline", "gemm"]
PUBLIC = {"numeric", "layout", "tensor", "arch", "atom", "pipeline", "gemm.h"}

MAY_INCLUDE: dict[str, set[str]] = {layer: set(HEADER_LAYERS[:i]) for i, layer in enumerate(HEADER_LAYERS)}
MAY_INCLUDE["gemm"].add("gemm.h")
MAY_INCLUDE |= {
    "gemm.h": set(),
    "drop_in": PUBLIC - {"gemm.h"},
    # The simulator shares no layout or descriptor code with the atoms, so that each checks the other.
    "src/sim": {"detail", "numeric", "arch", "src/process"},
    "src/process": set(),
    "src/io": {"numeric"},
    "src/record": set(),
    "src/routing": {"arch", "src/sim"},
    "src/gemm": {*HEADER_LAYERS, "gemm.h", "src/record", "src/routing", "src/sim"},
    "src/quantize": {*HEADER_LAYERS, "gemm.h", "src/gemm"},
    "src/linear": {*HEADER_LAYERS, "gemm.h", "src/gemm"},
    "src/reference": {"numeric", "tensor", "gemm.h"},
    "lessons": PUBLIC | {"src/reference"},
    "bench": PUBLIC | {"examples"},
    "examples": PUBLIC | {"gemm"},
    "python": PUBLIC | {"src/tools/layout", "src/sim"},
    "tuning": {"gemm", "gemm.h", "src/gemm", "src/io", "src/linear", "src/reference", "src/tools/bench"},
}
# Each tool may also use the public headers, and the libraries that any program needs.
TOOLS = {
    "layout": {"detail"},
    "check": {"src/sim"},
    "bench": set(),
    "selftest": {"src/record", "src/tools/check"},
    "tune": {"src/record", "src/tools/bench", "src/tools/selftest"},
    "explain": {"gemm", "src/gemm", "src/sim", "src/tools/check", "src/tools/selftest"},
    "lessons": {"lessons", "src/routing", "src/sim", "src/tools/bench", "src/tools/layout"},
}
TOOLS["cli"] = {"lessons", "src/record", *(f"src/tools/{tool}" for tool in TOOLS)}
MAY_INCLUDE |= {
    f"src/tools/{tool}": PUBLIC | {"src/io", "src/process", "src/reference"} | more
    for tool, more in TOOLS.items()
}
# These may not reach into a detail/ folder of the headers.
FRONT_ENDS = {
    "src/io",
    "src/reference",
    "src/tools/cli",
    "src/tools/bench",
    "bench",
    "lessons",
    "examples",
    "python",
}

# The only files outside arch/ that may hold PTX or test the compiler, and why.
COMPILER_EXCEPTIONS = {
    "include/tilewright/trace.hpp": "only nvcc can compile a launch",
    "include/tilewright/atom/print.hpp": "only nvcc has the indices of a thread",
    **{f"include/tilewright/sm{n}.hpp": "only nvcc can compile a stage ring" for n in (90, 100, 120)},
    "include/tilewright/detail/config.hpp": "defines the macros that spare all other code the test",
    "include/tilewright/numeric/native_conversion.hpp": "element types lie below arch/, yet convert with cvt",
    "include/tilewright/layout/error.hpp": "a refusal throws on the host and traps on the device",
    "include/tilewright/layout/integer.hpp": "device code cannot refer to a constant of the host",
    "include/tilewright/layout/detail/codec.hpp": "each compiler has its own way to force inlining",
    "include/tilewright/layout/tuple_algorithms.hpp": "only nvcc checks whose lambda a template calls",
}

SOURCE_FOLDERS = ["include", "src", "bench", "lessons", "examples", "python", "tuning"]
SUFFIXES = {".h", ".hpp", ".cuh", ".c", ".cpp", ".cu"}
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]')
COMPILER = re.compile(r"\b(__CUDACC\w*|__CUDA_ARCH\w*|__NVCC__|asm|__asm|__asm__|TILEWRIGHT_PTX)\b")
COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def layer_of(path: Path) -> str:
    """The layer of a path from the project's root."""
    if path.parts[0] == "src":
        return "/".join(path.parts[: 3 if path.parts[1] == "tools" else 2])
    if path.parts[:2] == ("include", "drop_in"):
        return "drop_in"
    if path.parts[:2] != ("include", "tilewright"):
        return path.parts[0]
    # A header such as tensor.hpp belongs to the folder of its name.
    name = Path(path.parts[2]).stem
    if re.fullmatch(r"sm\d+", name):
        return "pipeline"
    if name == "trace":
        return "atom"
    if name in ("gemm", "quantize", "weight", "linear", "experts", "tuning") and len(path.parts) == 3:
        return "gemm.h"
    return {"gemm_epilogue": "gemm", "sim": "arch"}.get(name, name)


def resolve(root: Path, file: Path, included: str) -> Path | None:
    """The project's file that an #include names, if any."""
    for folder in [file.parent, Path("include"), Path("src"), Path("tests"), Path()]:
        if (root / folder / included).is_file():
            return Path(os.path.normpath(folder / included))
    return None


def faults_in(root: Path, file: Path) -> Iterator[str]:
    layer = layer_of(file)
    if layer not in MAY_INCLUDE:
        yield f"{file}: {layer} has no place in the layer order; give it one in {Path(__file__).name}"
        return
    text = (root / file).read_text()
    for number, line in enumerate(text.splitlines(), 1):
        include = INCLUDE.match(line)
        target = resolve(root, file, include[1]) if include else None
        if target is None or layer_of(target) == layer:
            continue
        if layer_of(target) not in MAY_INCLUDE[layer]:
            yield f"{file}:{number}: {layer} must not include {target}, which is of {layer_of(target)}"
        elif layer in FRONT_ENDS and "detail" in target.parts:
            yield f"{file}:{number}: {layer} must not include the private {target}"

    if layer == "arch" or str(file) in COMPILER_EXCEPTIONS:
        return
    code = COMMENT_OR_STRING.sub(lambda removed: "\n" * removed[0].count("\n"), text)
    for number, line in enumerate(code.splitlines(), 1):
        if word := COMPILER.search(line):
            yield f"{file}:{number}: {word[1]} belongs in include/tilewright/arch/"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, nargs="?", default=Path(__file__).resolve().parent.parent)
    root = parser.parse_args().root
    files = sorted(
        path for folder in SOURCE_FOLDERS for path in (root / folder).rglob("*") if path.suffix in SUFFIXES
    )
    faults = [fault for path in files for fault in faults_in(root, path.relative_to(root))]
    print(*faults, f"{len(files)} files checked for their layers, {len(faults)} faults", sep="\n")
    return 1 if faults or not files else 0


if __name__ == "__main__":
    sys.exit(main())
