"""Checks the rules that docs/architecture.md gives for the source tree. `make lint` runs it.

The includes are read from src/. The calls are read from the objects of a finished build.
"""

import argparse
import graphlib
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

# A layer may include itself and those of a lower level. A family is above them all.
LEVELS = {"runtime": 0, "lanes": 1, "math": 2, "cpu": 3, "gpu": 3}
FAMILY_LEVEL = 4

# All that one family may include of another.
SHARED_HEADERS = {"ops/random/formulas/philox.h", "ops/copy/copy.h", "ops/matmul/product.h"}

KNOWS_EVERY_FAMILY = "prepare.c"
PROGRAMS = ("src", "cli", "python/extension")


def _part(name: str) -> str:
    """The layer or family of a file, whose name is given from src/."""
    folders = name.split("/")[:-1]
    return "/".join(folders[: 2 if name.startswith("ops/") else 1])


def _may_include(name: str, header: str) -> bool:
    own, other = _part(name), _part(header)
    level = LEVELS.get(own, FAMILY_LEVEL)
    if own == other or name == KNOWS_EVERY_FAMILY or LEVELS.get(other, FAMILY_LEVEL) < level:
        return True
    serves_all_families = other == "ops" and header != "ops/list.h"
    return level == FAMILY_LEVEL and (serves_all_families or header in SHARED_HEADERS)


def include_faults(src: Path) -> Iterator[str]:
    for path in sorted(src.rglob("*")):
        if path.suffix not in (".c", ".h", ".cu", ".in"):
            continue
        name = path.relative_to(src).as_posix()
        if _part(name).split("/")[0] not in (*LEVELS, "ops", "blas") and name != KNOWS_EVERY_FAMILY:
            yield f"src/{name} is in no layer or family"
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.M):
            found = [file.resolve() for file in (path.parent / header, src / header)]
            file = next((file for file in found if file.exists()), None)
            if file is None:  # a public header, or the system's
                continue
            if not file.is_relative_to(src):
                yield f"src/{name} includes {header}, which is outside src/"
            elif not _may_include(name, file.relative_to(src).as_posix()):
                yield f"src/{name} may not include {header}"


def name_faults(src: Path) -> Iterator[str]:
    listed = sorted(re.findall(r"\bX\((\w+)\)", (src / "ops/list.h").read_text()))
    folders = sorted(path.name for path in (src / "ops").iterdir() if path.is_dir())
    if listed != folders:
        yield f"src/ops/list.h names {listed}, but the folders are {folders}"
    for name, count in Counter(path.name for path in src.rglob("*.cu")).items():
        if count > 1:
            yield f"{count} files are called {name}, but a GPU image is found by that name"


def _objects(root: Path, build: Path) -> dict[str, str]:
    """The source of each object of the library, the command and the extension."""
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, folder = Path(entry["file"]).resolve(), Path(entry["directory"]).resolve()
        is_ours = any(source.is_relative_to(root / program) for program in PROGRAMS)
        if is_ours and not folder.is_relative_to(build / "tests"):
            [name] = re.findall(r" -o (\S+)", entry["command"])
            sources[str(folder / name)] = source.relative_to(root).as_posix()
    return sources


def calls(sources: dict[str, str]) -> dict[str, dict[str, str]]:
    """For each file, the files whose functions it names, each with one of those functions.

    A table of function pointers is data, so a file that uses one does not call its owner.
    """
    command = ["nm", "--portability", "--print-file-name", "--extern-only", *sources]
    symbols = re.findall(r"^(.+): (\S+) (\w)", subprocess.check_output(command, text=True), re.M)
    owners = {name: sources[file] for file, name, kind in symbols if kind == "T"}
    graph: dict[str, dict[str, str]] = {source: {} for source in sources.values()}
    for file, name, kind in symbols:
        if kind == "U" and owners.get(name, sources[file]) != sources[file]:
            graph[sources[file]][owners[name]] = name
    return graph


def circle_faults(graph: dict[str, dict[str, str]]) -> Iterator[str]:
    """Takes a call out of `graph` for each circle that it finds."""
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            files = error.args[1][::-1]
        steps = [f"{graph[a][b]} in {b}" for a, b in pairwise(files)]
        yield f"a circle: {files[0]} calls {', which calls '.join(steps)}"
        del graph[files[0]][files[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with compile_commands.json")
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[1])
    options = parser.parse_args()
    root, build = options.root.resolve(), options.build.resolve()
    faults = [*include_faults(root / "src"), *name_faults(root / "src")]
    faults += circle_faults(calls(_objects(root, build)))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
