"""isobit inside another project's build: by clang at -O0, under flags that would change results.

Its structs each get one more field, so that it also plays a later release."""

import json
import re

import pytest

from commands import HERE, assert_digests_match, run, snippet, write_project

FLAGS = "-O0 -ffast-math -ffp-contract=fast"


def grow_structs(source):
    pattern = re.compile(r"(\{\n +size_t size;.*?\n)(\} iso_)", re.DOTALL)
    grown = 0
    for header in (source / "include/isobit").iterdir():
        text, count = pattern.subn(r"\1    uint64_t later;\n\2", header.read_text())
        header.write_text(text)
        grown += count
    assert grown == 9, "sized_structs.c must pass each one that a program makes"


@pytest.fixture(scope="module")
def build(repository, small_build, tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    write_project(project, snippet("cmake", "FetchContent"))
    settings = small_build("clang-19", FLAGS, "generic")
    options = [f"-DISOBIT_URL={repository.as_uri()}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    run("cmake", "-B", "build", *options, cwd=project, **settings)
    grow_structs(project / "build/_deps/isobit-src")
    run("cmake", "--build", "build", cwd=project, **settings)
    return project / "build"


def test_program_runs_and_the_parents_flags_change_no_bit(build):
    assert run(build / "program") == "1 3 6\n"
    assert_digests_match("generic", build / "_deps/isobit-build/isobit")


def test_no_flag_reaches_the_parent(build):
    entries = json.loads((build / "compile_commands.json").read_text())
    [command] = [entry["command"] for entry in entries if entry["file"].endswith("/program.c")]
    flags = command.split(" -o ")[0].split()[1:]
    assert flags == [f"-I{build}/_deps/isobit-src/include", *FLAGS.split()]


def test_no_setting_reaches_the_parent(build, tmp_path):
    cache = (build / "CMakeCache.txt").read_text()
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in cache
    names = re.findall(r"^(\w+):", cache, re.MULTILINE)
    known = ("CMAKE_", "_CMAKE_", "FETCHCONTENT_", "GIT_", "program_", "ISOBIT_", "isobit_")
    assert [name for name in names if not name.startswith(known)] == []
    assert "CMAKE_INSTALL_LIBDIR" not in names
    run("cmake", "--install", build, "--prefix", tmp_path)
    assert not list(tmp_path.iterdir())


def test_program_of_this_release_runs_on_it_and_on_a_later_one(home, build, tmp_path):
    program = tmp_path / "program"
    folders = [f"-I{home}/.local/include", f"-L{home}/.local/lib"]
    run("gcc", HERE / "sized_structs.c", *folders, "-lisobit", "-o", program)
    for folder in (home / ".local/lib", build / "_deps/isobit-build"):
        assert run(program, LD_LIBRARY_PATH=folder) == ""
