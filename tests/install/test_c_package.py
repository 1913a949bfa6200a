"""What `cmake --install` gives, used as docs/c.md says."""

import re
import shutil

import pytest

from commands import (
    HERE,
    ROOT,
    assert_digests_match,
    needed_libraries,
    run,
    shell,
    snippet,
    write_project,
)

HEADERS = sorted(path.name for path in (ROOT / "include/isobit").iterdir())
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
ON_THIS_MACHINE = {"HYDRA_IFACE": "lo", "UCX_TLS": "self,sm"}


def pkg_config(home, *options):
    return run("pkg-config", *options, "isobit", PKG_CONFIG_PATH=home / ".local/lib/pkgconfig")


def test_command_finds_its_library_and_gives_the_digests(home):
    assert_digests_match("avx2", home / ".local/bin/isobit")


def test_shared_library_is_versioned_and_needs_only_libc_and_libm(home):
    version = pkg_config(home, "--modversion").strip()
    library = home / ".local/lib/libisobit.so"
    assert library.resolve().name == f"libisobit.so.{version}"
    assert f"soname: [libisobit.so.{version.split('.')[0]}]" in run("readelf", "-d", library)
    assert needed_libraries(library) - {"ld-linux-x86-64.so.2"} == {"libc.so.6", "libm.so.6"}


@pytest.mark.parametrize("header", HEADERS)
def test_header_compiles_alone(home, header, tmp_path):
    source = tmp_path / "source"
    source.write_text(f"#include <isobit/{header}>\n" * 2)
    for compiler in ("gcc", "clang-19"):
        for language in (["-xc", "-std=c11"], ["-xc++", "-std=c++17"]):
            run(compiler, *language, *STRICT, "-fsyntax-only", f"-I{home}/.local/include", source)


def test_cxx_links_to_every_function(home, tmp_path):
    names = (ROOT / "tests/abi/exports.txt").read_text().split()
    uses = "".join(f"auto use_{name} = {name};\n" for name in names)
    (tmp_path / "all.cpp").write_text(f"#include <isobit/isobit.h>\n{uses}int main() {{}}\n")
    run("g++", "all.cpp", *pkg_config(home, "--cflags", "--libs").split(), cwd=tmp_path)


@pytest.mark.parametrize("target", ["isobit::isobit", "isobit::static"])
def test_find_package(home, target, tmp_path):
    write_project(tmp_path, snippet("cmake", "find_package").replace("isobit::isobit", target))
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={home}/.local", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert run(tmp_path / "build/program") == "1 3 6\n"
    is_shared = "libisobit.so.0" in needed_libraries(tmp_path / "build/program")
    assert is_shared == (target == "isobit::isobit")


def test_pkg_config_names_all_that_the_static_library_needs(home, tmp_path):
    flags = pkg_config(home, "--static", "--cflags", "--libs").replace("-lisobit", "-l:libisobit.a")
    run("gcc", HERE / "program.c", *flags.split(), cwd=tmp_path)
    assert run(tmp_path / "a.out") == "1 3 6\n"


def test_mpi_example_prints_the_digest_of_one_process_on_any_ranks(home, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = snippet("sh", "PKG_CONFIG_PATH") + snippet("sh", "mpirun")
    script += "".join(f"mpirun -n {ranks} ./random_walks_mpi\n" for ranks in (1, 2, 4, 5))
    text = shell(script, cwd=tmp_path, HOME=home, **ON_THIS_MACHINE)

    digest, *squares = re.search(r"^cpu .* ms (.*)", text, re.MULTILINE)[1].split()
    assert re.findall(r"on (\d) of MPI's ranks", text) == list("31245")
    assert re.findall(r"digest of walks: (\w+)", text) == [digest] * 5
    lines = re.findall("^(?:mean|variance) after .*: (.*)", text, re.MULTILINE)
    assert lines == lines[:2] * 5
    means, variances = (map(float, line.split()) for line in lines[:2])
    got = [mean**2 + variance for mean, variance in zip(means, variances, strict=True)]
    assert got == pytest.approx(list(map(float, squares)), abs=0.11)
