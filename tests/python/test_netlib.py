"""Netlib's twelve BLAS test programs, from Debian's libblas-test, on tests/netlib/shim.c."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

import isobit

PROGRAMS = Path(
    os.environ.get("ISOBIT_TEST_NETLIB", f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/blas")
)
SHIM = Path(isobit.__file__).parents[2] / "tests/netlib"

# The routines that each program must report on, for a real type and for a complex one.
ROUTINES = {1: (13, 10), 2: (16, 17), 3: (6, 9)}


@pytest.mark.parametrize("device", ["cpu", "cuda:0", "hip:0", "stand-in"])
@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize("level", [1, 2, 3])
def test_netlib_finds_no_fault(request, tmp_path, device, letter, level):
    program = PROGRAMS / f"xblat{level}{letter}"
    if not program.exists():
        pytest.skip("libblas-test is not installed")
    settings = {"ISOBIT_TEST_DEVICE": device}
    if device == "stand-in":
        settings = {"ISOBIT_TEST_DEVICE": "hip:1", **request.getfixturevalue("standin")}
    elif device not in isobit.devices():
        pytest.skip(f"there is no {device}")
    assert (SHIM / "libblas.so.3").exists()
    script = (PROGRAMS / f"{letter}blat{level}.in").read_text() if level > 1 else ""
    # Those are about Fortran's arguments, such as a negative n, which a view cannot express.
    script = re.sub(r"T( +LOGICAL FLAG, T TO TEST ERROR EXITS)", r"F\1", script)
    paths = f"{SHIM}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    environment = os.environ | {"LD_LIBRARY_PATH": paths, "OPENBLAS_NUM_THREADS": "1"} | settings
    report = subprocess.check_output(
        program, input=script, cwd=tmp_path, env=environment, text=True
    )
    report += "".join(path.read_text() for path in tmp_path.glob("*.out"))
    assert not re.search(r"FAIL|SUSPECT|FATAL|\*\*\*", report), report
    passed = re.findall("- PASS -|PASSED THE COMPUTATIONAL TESTS", report)
    assert len(passed) == ROUTINES[level][letter in "cz"], report
