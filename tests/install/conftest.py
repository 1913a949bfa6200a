"""Each test works outside the checkout, on a copy of it. Five builds share the work of also
checking the compilers: each has its own compiler and optimizer, and must give the digests."""

import os
import shutil

import pytest

from commands import ROOT, run, shell, snippet


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree, committed to a new repository."""
    copy = tmp_path_factory.mktemp("repository")
    names = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run("git", "init", "--initial-branch=main", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Copy", cwd=copy)
    return copy


@pytest.fixture(scope="session")
def small_build(tmp_path_factory):
    """Gives the environment in which any CMake build has no GPU kernels and one instruction set."""
    file = tmp_path_factory.mktemp("toolchain") / "no_gpu.cmake"
    file.write_text('set(ISOBIT_CUDA OFF CACHE BOOL "")\nset(ISOBIT_HIP OFF CACHE BOOL "")\n')

    def environment(compiler, flags, isa):
        return {
            "CMAKE_TOOLCHAIN_FILE": file,
            "CMAKE_BUILD_PARALLEL_LEVEL": os.cpu_count(),
            "CC": compiler,
            "CFLAGS": flags,
            "ISOBIT_ISAS": isa,
        }

    return environment


@pytest.fixture(scope="session")
def home(repository, small_build, tmp_path_factory):
    """A home with the library in .local, built by clang at -O3. It has moved since, and the
    source is gone."""
    first = tmp_path_factory.mktemp("first_home")
    run("git", "clone", repository, first / "isobit")
    settings = small_build("clang-19", "-Werror", "avx2")
    shell(snippet("sh", "cmake --install"), cwd=first / "isobit", HOME=first, **settings)
    shutil.rmtree(first / "isobit")
    return first.rename(first.with_name("home"))
