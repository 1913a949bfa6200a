#!/usr/bin/env bash
# The formatters, linters and type checker, for `make lint`. Any warning fails.
set -euo pipefail
cd "$(dirname "$0")/.."
python=build/run-python

git ls-files -z '*.c' '*.h' '*.cu' | xargs -0 clang-format-14 --dry-run --Werror
$python -m ruff format --check
$python -m ruff check
$python -m mypy

# Each file is checked as the test build compiles it, less gcc's own flags: GPU kernels as the
# stand-in's C++, and CPU kernels for the generic set, with pow.c bringing in each other set's header.
# bench/peers.cu has no build but nvcc's.
mkdir -p build/lint/tidy
$python - <<'END'
import json, re
kept = [
    entry | {"command": re.sub(r" -f(sched|no-tree)\S+", "", entry["command"])}
    for entry in json.load(open("build/lint/compile_commands.json"))
    if entry["file"].endswith("pow.c") or not re.search("-DISA=(?!generic)", entry["command"])
]
json.dump(kept, open("build/lint/tidy/compile_commands.json", "w"))
END
mpi=--extra-arg=-isystem$(pkg-config --variable=includedir mpi)

# Takes the analyzer's budget of nodes for each function, and then the files.
tidy() {
    git ls-files -z "${@:2}" |
        xargs -0 -n 1 -P "$(nproc)" clang-tidy-14 --quiet -p build/lint/tidy "$mpi" \
            --extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes="$1"} 2>&1 |
        sed '/warnings\? generated\.$/d'
}

# Unrolled kernels use up any budget: at the default, one file takes minutes. The GPU's kernels and
# Netlib's shim repeat each body in many functions, so they get the least.
tidy 2500 tests/netlib/shim.c 'src/*.cu'
tidy 10000 '*.c' ':!tests/netlib/shim.c'
