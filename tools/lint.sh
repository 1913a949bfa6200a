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
    entry | {"command": re.sub(r" -f(sched|no-tree|whole)\S+", "", entry["command"])}
    for entry in json.load(open("build/test/compile_commands.json"))
    if entry["file"].endswith("/cpu/kernels/map.c")
    or not re.search("-DISA=(?!generic)", entry["command"])
]
json.dump(kept, open("build/lint/tidy/compile_commands.json", "w"))
END
mpi=--extra-arg=-isystem$(pkg-config --variable=includedir mpi)
# Unrolled kernels use up any budget of paths: at the analyzer's default, one file takes minutes.
budget=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=10000})
tidy() {
    xargs -0 -I FILE -P "$(nproc)" clang-tidy-14 --quiet "${budget[@]}" FILE "$@" 2>&1 |
        sed '/warnings\? generated.*\.$/d'
}
git ls-files -z '*.c' 'src/*.cu' ':!*_mma.cu' ':!*_sm90.cu' | tidy -p build/lint/tidy "$mpi"

# The stand-in does not build the kernels that are only for NVIDIA, so they are read as CUDA.
git ls-files -z '*_mma.cu' '*_sm90.cu' |
    tidy -- -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -std=c++17 \
        -Wall -Wextra -Wno-unknown-cuda-version -include tools/lint_cuda.h -Iinclude -Isrc
