#!/usr/bin/env bash
# For `make lint`: the formatters, linters and type checker, and the rules of the tree. Any warning fails.
set -euo pipefail
cd "$(dirname "$0")/.."
python=build/run-python

git ls-files -z '*.c' '*.h' '*.cu' | xargs -0 clang-format-14 --dry-run --Werror
$python -m ruff format --check
$python -m ruff check
$python -m mypy
$python tools/check_structure.py build/test

# Each file is checked as the test build compiles it, less gcc's own flags: GPU kernels as the
# stand-in's C++, and CPU kernels for the generic set, with map.c bringing in each other set's header.
# bench/peers.cu has no build but nvcc's.
mkdir -p build/lint/tidy
$python - <<'END'
import json, re
kept = [
    entry | {"command": re.sub(r" -f(sched|no-tree)\S+", "", entry["command"])}
    for entry in json.load(open("build/test/compile_commands.json"))
    if entry["file"].endswith("/cpu/kernels/map.c")
    or not re.search("-DISA=(?!generic)", entry["command"])
]
json.dump(kept, open("build/lint/tidy/compile_commands.json", "w"))
END
mpi=--extra-arg=-isystem$(pkg-config --variable=includedir mpi)
# Unrolled kernels use up any budget of paths: at the analyzer's default, one file takes minutes.
budget=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=10000})
git ls-files -z '*.c' 'src/*.cu' |
    xargs -0 -n 1 -P "$(nproc)" clang-tidy-14 --quiet -p build/lint/tidy "${budget[@]}" "$mpi" 2>&1 |
    sed '/warnings\? generated\.$/d'
