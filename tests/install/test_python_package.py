"""The sdist, the wheel and a git URL, each built by gcc and run in a new environment."""

import os
import re
import sys
import tarfile
import zipfile

import pytest

from commands import ROOT, install_and_use, run


@pytest.fixture(scope="module")
def dist(repository, tmp_path_factory):
    """An sdist, and the wheel that is built from it alone: optimized, with kernels for one GPU."""
    folder = tmp_path_factory.mktemp("dist")
    settings = {
        "CC": "gcc",
        "CFLAGS": "-Werror",
        "CMAKE_BUILD_PARALLEL_LEVEL": os.cpu_count(),
        "ISOBIT_ISAS": "avx2",
        "CMAKE_ARGS": "-DISOBIT_CUDA=OFF",
        "ISOBIT_AMD_TARGETS": "gfx942",
    }
    run(sys.executable, "-m", "build", "--outdir", folder, repository, cwd=folder, **settings)
    return folder


def test_sdist_has_only_the_digests_from_tests(dist):
    [file] = dist.glob("isobit-*.tar.gz")
    with tarfile.open(file) as sdist:
        names = [name.partition("/")[2] for name in sdist.getnames()]
    assert [name for name in names if name.startswith("tests/")] == ["tests/digests.txt"]
    assert "LICENSE" in names


def test_wheel_is_abi3_and_has_the_package_and_the_licence_alone(dist):
    [file] = dist.glob("isobit-*-cp310-abi3-*.whl")
    with zipfile.ZipFile(file) as wheel:
        names = {re.sub(r"^isobit-.*\.dist-info", "info", name) for name in wheel.namelist()}
    sources = (ROOT / "python/isobit").rglob("*")
    package = [path for path in sources if path.suffix in (".py", ".pyi")]
    built = ["py.typed", "_listed.pyi", "_core.abi3.so", "libisobit.so", "isobit"]
    info = ["METADATA", "RECORD", "WHEEL", "entry_points.txt", "licenses/LICENSE"]
    assert names == {
        *(str(path.relative_to(ROOT / "python")) for path in package),
        *(f"isobit/{name}" for name in built),
        *(f"info/{name}" for name in info),
    }


def test_wheel_has_each_gpu_kernel(dist):
    [file] = dist.glob("*.whl")
    with zipfile.ZipFile(file) as wheel:
        library = wheel.read("isobit/libisobit.so")
    not_for_amd = ("_nvidia", "_mma", "_sm90")
    modules = sum(not f.stem.endswith(not_for_amd) for f in (ROOT / "src").rglob("*.cu"))
    amd_elf_header = rb"\x7fELF\x02\x01\x01\x40"
    assert len(re.findall(amd_elf_header, library)) >= modules


def test_wheel_runs_the_readme(dist, tmp_path):
    [file] = dist.glob("*.whl")
    install_and_use(f"{file}[blas]", "avx2", tmp_path)
    lines = run(tmp_path / "bin/isobit", "info").splitlines()
    assert lines[0].endswith(", built for avx2, gfx942")
    assert lines[1] == "left out the NVIDIA kernels, as ISOBIT_CUDA is off"


def test_git_url_runs_the_readme_and_says_what_it_left_out(repository, small_build, tmp_path):
    settings = small_build("gcc", "-O0 -Werror", "avx2") | {
        "SKBUILD_CMAKE_BUILD_TYPE": "None",
        "CMAKE_ARGS": "-DISOBIT_HIP=ON -DISOBIT_CLANG=/usr/bin/gcc",
    }
    shown = install_and_use(
        f"isobit[blas] @ git+file://localhost{repository}", "avx2", tmp_path, **settings
    )
    notice = "left out the AMD kernels, which need clang 19 or later and lld"
    assert notice in shown
    assert notice in run(tmp_path / "bin/isobit", "info")
