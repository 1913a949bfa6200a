#!/usr/bin/env bash
# Installs what a Makefile target needs and this Debian or Ubuntu machine lacks.
# It says so first, and uses no network if nothing is missing.
#
#   tools/setup.sh demo|test|bench|lint [PYTHON PACKAGE...]
#   tools/setup.sh rocm      the HIP runtime that one test loads: 450 MB, into build/rocm
set -euo pipefail
cd "$(dirname "$0")/.."
target=$1
shift
python=${PYTHON:-python3}

has() { command -v "$1" >/dev/null; }

# Debian 12's is ROCm 5, which lacks calls that the library needs.
if [ "$target" = rocm ]; then
    if ! has micromamba; then
        echo "isobit: going on without the HIP runtime, which needs micromamba"
    elif [ ! -e build/rocm/lib/libamdhip64.so.6 ]; then
        echo "isobit: installing with micromamba, into build/rocm: hip-runtime-amd"
        micromamba create -q -y -p "$PWD/build/rocm" -c conda-forge hip-runtime-amd=6.3.3
    fi
    exit
fi

apt_install() {
    [ $# -gt 0 ] || return 0
    local root=()
    [ "$(id -u)" = 0 ] || root=(sudo)
    echo "isobit: installing with apt-get: $*"
    "${root[@]}" apt-get -qq -o Acquire::Retries=0 -o Acquire::http::Timeout=10 update &&
        "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install "$@"
}

# Succeeds if the interpreter given first can use the packages that follow.
has_packages() {
    "$1" - "${@:2}" <<'END' 2>/dev/null
import importlib.util, sys, numpy
assert tuple(map(int, numpy.__version__.split(".")[:2])) >= (2, 1)
assert all(importlib.util.find_spec(name.split("=")[0]) for name in sys.argv[1:])
END
}

system=()
has cc || system+=(gcc libc6-dev)
has cmake || system+=(cmake)
[[ $(/sbin/ldconfig -p) == *libopenblas.so.0* || -n ${ISOBIT_BLAS:-} ]] || system+=(libopenblas0)
if [ "$target" != demo ]; then
    has c++ || system+=(g++)
    "$python" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null ||
        system+=(python3-dev)
fi
[[ $target != test || -n $(compgen -G '/usr/lib/*/blas/xblat1s') ]] || system+=(libblas-test)
if [ "$target" = lint ]; then
    has clang-format-14 || system+=(clang-format-14)
    has clang-tidy-14 || system+=(clang-tidy-14)
fi
apt_install "${system[@]}"

# Only an AMD card and its stand-in need this compiler, so the rest goes on without it.
if [[ $target = test || -e /dev/kfd ]] && ! { has clang-19 && has ld.lld-19; }; then
    apt_install clang-19 lld-19 || echo "isobit: going on without clang-19"
fi

case $target in
demo) exit ;;
test) packages=(pytest hypothesis mpmath scipy ml_dtypes "$@") ;;
bench) packages=(torch threadpoolctl "$@") ;;
lint) packages=(ruff==0.17.8 mypy==2.5.0 "$@") ;;
esac
if [ -x build/venv/bin/pip ] || ! has_packages "$python" "${packages[@]}"; then
    if [ ! -x build/venv/bin/pip ]; then
        "$python" -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
        "$python" -m venv build/venv
    fi
    python=$PWD/build/venv/bin/python
    if ! has_packages "$python" "${packages[@]}"; then
        echo "isobit: installing with pip, into build/venv: numpy ${packages[*]}"
        "$python" -m pip install --quiet --no-compile 'numpy>=2.1' "${packages[@]}"
    fi
fi
mkdir -p build
printf '#!/bin/sh\nexec "%s" "$@"\n' "$python" >build/run-python
chmod +x build/run-python
