#!/usr/bin/env bash
# Installs what a Makefile target needs and this Debian or Ubuntu machine lacks.
# It says so first, and uses no network if nothing is missing.
#
#   tools/setup.sh demo|test|test-install|wheel|bench|stress|lint|abi
#   tools/setup.sh ci        all that those need for tests, with PyTorch and JAX: 6 GB
#   tools/setup.sh rocm      the HIP runtime that one test loads: 450 MB, into build/rocm
set -euo pipefail
cd "$(dirname "$0")/.."
target=$1
python=${PYTHON:-python3}

has() { command -v "$1" >/dev/null; }
wants() { [[ $target = ci || " $* " = *" $target "* ]]; }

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
assert all(importlib.util.find_spec(name.split("=")[0]).origin for name in sys.argv[1:])
END
}

system=()
has cc || system+=(gcc libc6-dev)
has cmake || system+=(cmake)
[[ $(/sbin/ldconfig -p) == *libopenblas.so.0* || -n ${ISOBIT_BLAS:-} ]] || system+=(libopenblas0)
if wants test test-install wheel bench lint; then
    has c++ || system+=(g++)
    "$python" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null ||
        system+=(python3-dev)
fi
if wants test; then
    compgen -G '/usr/lib/*/blas/xblat1s' >/dev/null || system+=(libblas-test)
fi
if wants test lint; then
    [ -e /usr/include/mpfr.h ] || system+=(libmpfr-dev)
fi
if wants lint; then
    has clang-format-14 || system+=(clang-format-14)
    has clang-tidy-14 || system+=(clang-tidy-14)
fi
if wants stress; then
    has clang-19 || system+=(clang-19)
    [ -n "$(compgen -G '/usr/lib/llvm-19/lib/clang/19/lib/*/*fuzzer*')" ] || system+=(libclang-rt-19-dev)
    [ -n "$(compgen -G '/usr/lib/*/blas/libblas.so.3')" ] || system+=(libblas3)
fi
if wants lint abi; then
    has abidiff || system+=(abigail-tools)
fi
if wants lint test-install; then
    has pkg-config || system+=(pkg-config)
    has mpicc || system+=(mpich libmpich-dev)
fi
if wants test-install; then
    has clang-19 && has ld.lld-19 || system+=(clang-19 lld-19)
    has aarch64-linux-gnu-gcc || system+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
    has qemu-aarch64 || system+=(qemu-user)
    "$python" -c 'import ensurepip' 2>/dev/null || system+=(python3-venv)
fi
apt_install "${system[@]}"

# Only an AMD card and its tests need these, so the rest goes on without them.
amd=()
if wants test || [ -e /dev/kfd ]; then
    has clang-19 && has ld.lld-19 || amd+=(clang-19 lld-19)
fi
if wants test; then
    has llvm-objdump-19 || amd+=(llvm-19)
fi
if ! apt_install "${amd[@]}"; then
    [ "$target" != ci ] || exit 1
    echo "isobit: going on without ${amd[*]}"
fi

packages=()
wants test && packages+=(pytest hypothesis mpmath scipy ml_dtypes)
wants test-install && packages+=(pytest build pip)
[ "$target" = wheel ] && packages+=(pytest build pip auditwheel)
wants bench && packages+=(torch transformers==5.27.1 threadpoolctl)
wants lint && packages+=(ruff==0.17.8 mypy==2.5.0)
wants ci && packages+=(jax expecttest)
[ ${#packages[@]} -gt 0 ] || exit 0

if [ -x build/venv/bin/pip ] || ! has_packages "$python" "${packages[@]}"; then
    if [ ! -x build/venv/bin/pip ]; then
        "$python" -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
        "$python" -m venv build/venv
    fi
    python=$PWD/build/venv/bin/python
    if ! has_packages "$python" "${packages[@]}"; then
        echo "isobit: installing with pip, into build/venv: numpy ${packages[*]}"
        pip=(pip install --no-compile)
        if wants ci; then # uv unpacks PyTorch on every core, but does not read pip's settings
            "$python" -m pip install --quiet uv
            pip=(uv pip install)
        fi
        "$python" -m "${pip[@]}" --quiet 'numpy>=2.1' "${packages[@]}"
    fi
fi
mkdir -p build
# Without bytecode, each process would compile PyTorch anew. Another make may be running the old file.
printf '#!/bin/sh\nunset PYTHONDONTWRITEBYTECODE\nexec "%s" "$@"\n' "$python" >build/run-python.$$
chmod +x build/run-python.$$
mv build/run-python.$$ build/run-python
