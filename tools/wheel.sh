#!/usr/bin/env bash
# For `make wheel`: builds dist/*.whl, with the kernels of every NVIDIA and AMD target, for any Linux
# with glibc 2.28 or later. It needs nvcc 12.8 or later, and micromamba for the other compilers.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$PWD/build/run-python
work=$PWD/build/wheel
machine=$(uname -m)
platform=linux-${machine/x86_64/64}

for program in nvcc micromamba; do
    command -v $program >/dev/null || { echo "isobit: the wheel needs $program" >&2 && exit 1; }
done
# This gcc links against the old glibc, and this clang knows gfx950.
if [ ! -x "$work/tools/bin/patchelf" ]; then
    echo "isobit: installing with micromamba, into build/wheel/tools: gcc, glibc 2.28, clang and patchelf"
    micromamba create -q -y -p "$work/tools" -c conda-forge \
        "sysroot_$platform=2.28" "gcc_impl_$platform=12" clang=22 lld=22 patchelf
    # With this file, gcc would put its own folder in each library's search path.
    rm "$work"/tools/lib/gcc/*/*/specs
fi
export CC=$work/tools/bin/$machine-conda-linux-gnu-gcc
# So that LD_LIBRARY_PATH comes before the packages beside isobit, as in a build from source.
export LDFLAGS=-Wl,--enable-new-dtags

# A compiler that does not know a listed target fails the build.
unset ISOBIT_ISAS ISOBIT_QUICK_NVCC
export ISOBIT_NVIDIA_TARGETS="sm_80;sm_90;sm_100;sm_120"
export ISOBIT_AMD_TARGETS="gfx90a;gfx942;gfx950;gfx1030;gfx1100;gfx1201"
rm -rf "$work/raw"
"$python" -m build --wheel --outdir "$work/raw" -Cbuild-dir="$work/cmake" \
    -Ccmake.define.ISOBIT_CLANG="$work/tools/bin/clang" -Ccmake.define.ISOBIT_IMAGES="$work/images"

PATH=$PATH:$work/tools/bin "$python" -m auditwheel repair --plat "manylinux_2_28_$machine" \
    --only-plat --wheel-dir dist "$work"/raw/*.whl
