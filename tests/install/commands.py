"""Runs commands, and finds them in the docs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
HERE = Path(__file__).parent


def run(*words, cwd=None, **settings):
    """The output of a command, which must succeed."""
    ours = ("PYTHONPATH", "ISOBIT_", "MAKEFLAGS", "GIT_DIR", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run(
        list(map(str, words)),
        cwd=cwd,
        env=environment | {name: str(value) for name, value in settings.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def shell(script, **options):
    return run("bash", "-e", "-c", script, **options)


def snippet(language, words, page="docs/c.md"):
    """The page's first block of code that holds these words."""
    blocks = re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return next(block for block in blocks if words in block)


def write_project(folder, lines):
    """Makes a CMake project of program.c and these lines."""
    start = "cmake_minimum_required(VERSION 3.22)\nproject(program C)\n"
    (folder / "CMakeLists.txt").write_text(start + lines)
    shutil.copy(HERE / "program.c", folder)


def assert_digests_match(isa, *command):
    text = run(*command, "verify", "cpu")
    assert re.search(rf"ok: ([1-9]\d*) of \1 digests match .*{isa}", text), text


def install_and_use(requirement, isa, folder, **settings):
    """Installs into a new environment, and runs the docs' examples with no other program in reach.
    Gives what pip showed on its terminal."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    python = folder / "bin/python"
    pip = [sys.executable, "-m", "pip", "--python", str(python), "install", "--no-compile"]
    on_a_terminal = ["script", "--return", "--command", shlex.join([*pip, requirement]), os.devnull]
    shown = run(*on_a_terminal, cwd=folder, **settings)
    assert_digests_match(isa, folder / "bin/isobit")
    # By its name, so that the system's OpenBLAS cannot stand in for pip's.
    alone = {"cwd": folder, "PATH": folder / "bin", "ISOBIT_BLAS": "libscipy_openblas.so"}
    example = snippet("python", "import isobit", page="README.md")
    assert re.search(r"\d\.\d", run(python, "-c", example, **alone))
    run(python, "-c", snippet("python", "blas", page="docs/blas.md"), **alone)
    text = run("isobit", "verify", "cpu", **alone)
    assert re.search(r"ok: ([1-9]\d*) of \1 BLAS answers match", text), text
    return shown


def needed_libraries(file):
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", file)))
