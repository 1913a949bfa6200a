"""Which cuBLAS a process finds. Each file here is the stand-in under another name and version."""

import os
import subprocess
import sys

import pytest

# The stand-in's memory is the heap, so a NumPy array can pose as one on its card.
PROGRAM = """
import sys
import numpy as np
from isobit import Error, _devices
from isobit.blas import _calls

def attempt():
    x, result = np.float32([1, -2, 4]), np.zeros((), "f4")
    try:
        views = (result.__dlpack__(), ("cpu", 0), False), (x.__dlpack__(), ("cuda", 0), False)
        _calls.routine("asum")(_devices.wrapper(("cuda", 0), 0), *views)
        print(result)
    except Error as error:
        print(error)

attempt()
for folder in sys.argv[1:]:
    sys.path.insert(0, folder)
    attempt()
"""


@pytest.fixture
def machine(standin, tmp_path):
    """Gives functions that install a cuBLAS and run the program. The system's 13 is too new."""
    file = standin["ISOBIT_ROCBLAS"]
    finds_12 = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcublas.so.12')"]
    if subprocess.run(finds_12, capture_output=True, check=False).returncode == 0:
        pytest.skip("this system has a cuBLAS 12 of its own")

    def install(folder, name, major):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        source = f"int cublasGetProperty(int part, int *value) {{ *value = {major}; return 0; }}"
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-xnone", "-Wl,--no-as-needed", file]
        command += [f"-Wl,-soname,{name}", "-o", tmp_path / folder / name]
        subprocess.run(command, input=source, text=True, check=True)

    def run(*later_folders):
        settings = {
            "ISOBIT_CUDA_DRIVER": file,
            "ISOBIT_CUBLAS": "",
            "LD_LIBRARY_PATH": f"{tmp_path}/system:{os.environ.get('LD_LIBRARY_PATH', '')}",
        }
        command = [sys.executable, "-c", PROGRAM, *(tmp_path / each for each in later_folders)]
        text = subprocess.check_output(
            command, env=os.environ | settings, cwd=tmp_path / "empty", text=True
        )
        if "built without its kernels" in text:
            pytest.skip("the NVIDIA kernels are not built")
        return text.splitlines()

    install("system", "libcublas.so.13", 9999)
    for site in ("empty", "site"):  # each hides the real package
        (tmp_path / site / "nvidia").mkdir(parents=True)
        (tmp_path / site / "nvidia/__init__.py").touch()
    return install, run


def test_cublas_that_is_too_new_for_the_driver_gives_way_to_12(machine):
    install, run = machine
    install("system", "libcublas.so.12", 12)
    assert run() == ["7.0"]


def test_pips_cublas_is_found_even_after_a_failure(machine):
    install, run = machine
    install("site/nvidia/cublas/lib", "libcublas.so.12", 12)
    before, after = run("site")
    assert "there is no BLAS for cuda: cuBLAS 9999 is too new for this driver" in before
    assert after == "7.0"
