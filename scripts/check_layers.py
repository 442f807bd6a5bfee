"""Fails on an include that breaks the layers, and on a folder of tests that has no source folder.

A folder may include itself, the layers that its CMakeLists.txt says it USES, and whatever those use.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders that are no library of their own.
OTHER_LAYERS = {
    "deploy/maths": {"deploy/core"},
    "deploy/cuda": {"deploy/maths"},
    "deploy/capi": {"deploy/live", "deploy/cli"},
    "deploy/python": {"deploy/study"},
    "benchmarks": {"train/validation", "imaging/cells"},
}
# What a library may include beside what it links: headers alone, and private layers.
ALSO_INCLUDES = {
    "deploy/decay": {"deploy/maths"},
    "deploy/spatial": {"deploy/maths"},
    "deploy/cli": {"deploy/viewer"},
    "train": {"train/torch"},
}
# The companions' kernels share their tools' per-voxel maths. What links them gains no such right.
ALONE_INCLUDES = {"imaging/gpu": {"imaging/backproject", "imaging/cells", "imaging/deconvolve"}}
PROGRAM_LAYERS = {"deploy/cli"}
TEST_HELPERS = {"fixtures", "fuzz", "gpu", "support"}


def read_layers(root: Path) -> dict[str, set[str]]:
    """Each folder, and those that it uses directly."""
    declared = {}
    for top in ("deploy", "synth", "train", "imaging"):
        text = (root / top / "CMakeLists.txt").read_text()
        for name, arguments in re.findall(r"annflim_library\((\S+)([^)]*)\)", text):
            folder = top if name == "." else f"{top}/{name}"
            declared[folder] = re.findall(r"annflim_(\w+)", arguments.split("PRIVATE")[0])
    by_name = {Path(folder).name: folder for folder in [*declared, *OTHER_LAYERS]}
    layers = {folder: {by_name[name] for name in names} for folder, names in declared.items()}
    for folder, more in (*OTHER_LAYERS.items(), *ALSO_INCLUDES.items()):
        layers.setdefault(folder, set()).update(more)
    return layers


def layer_of(path: str, layers: dict[str, set[str]]) -> str | None:
    return max((folder for folder in layers if path.startswith(folder + "/")), key=len, default=None)


def reach(start: set[str], layers: dict[str, set[str]]) -> set[str]:
    found = set(start)
    while more := {used for folder in found for used in layers[folder]} - found:
        found |= more
    return found


def faults(root: Path) -> Iterator[str]:
    layers = read_layers(root)
    for top in ("deploy", "synth", "train", "imaging", "benchmarks"):
        for file in sorted(path for path in (root / top).rglob("*") if path.suffix in (".h", ".cpp", ".cu")):
            name = file.relative_to(root).as_posix()
            own = layer_of(name, layers)
            if own is None:
                yield f"{name} lies in no layer"
                continue
            is_program = file.name == "main.cpp" or top == "benchmarks"
            allowed = reach({own} | ALONE_INCLUDES.get(own, set()) | (PROGRAM_LAYERS if is_program else set()), layers)
            for included in re.findall(r'^#include "([^"]+)"', file.read_text(), re.MULTILINE):
                if layer_of(included, layers) not in allowed:
                    yield f"{name} includes {included}, which {own} may not use"

    tests = root / "tests"
    for folder in sorted({file.parent for file in tests.rglob("*") if file.suffix in (".cpp", ".py")} - {tests}):
        mirrored = folder.relative_to(tests)
        if mirrored.parts[0] not in TEST_HELPERS and not (root / mirrored).is_dir():
            yield f"tests/{mirrored.as_posix()} has no source folder of that name"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[1])) or None)
