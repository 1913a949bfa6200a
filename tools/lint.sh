#!/usr/bin/env bash
# The formatters, linters and type checker, for `make lint`. Any warning fails.
set -euo pipefail
cd "$(dirname "$0")/.."
python=build/run-python

git ls-files -z '*.c' '*.h' '*.cu' | xargs -0 clang-format-14 --dry-run --Werror
$python -m ruff format --check
$python -m ruff check
$python -m mypy

# Each file is checked as the test build compiles it, less gcc's own flags: CPU kernels once for
# each instruction set, and GPU kernels as the stand-in's C++. bench/peers.cu has no build but nvcc's.
mkdir -p build/lint
sed -E 's/ -f(sched[a-z-]+|no-tree-[a-z-]+)//g' build/test/compile_commands.json >build/lint/compile_commands.json
git ls-files -z '*.c' 'src/*.cu' |
    xargs -0 -n 1 -P "$(nproc)" clang-tidy-14 --quiet -p build/lint 2>&1 |
    sed '/warnings\? generated\.$/d'
