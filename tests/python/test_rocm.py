"""AMD's real runtime and headers, where they are installed. No card is needed."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ROCM = Path(os.environ.get("ROCM_PATH", "/opt/rocm"))


def info(**settings):
    command = [sys.executable, "-m", "isobit", "info"]
    return subprocess.check_output(command, env=os.environ | settings, text=True)


def test_real_runtime_has_every_call_and_reports_no_device():
    files = [
        *(ROOT / "build/rocm/lib").glob("libamdhip64.so.?"),
        *(ROCM / "lib").glob("libamdhip64.so.?"),
    ]
    if not files:
        pytest.skip("no HIP runtime; `tools/setup.sh rocm` installs one")
    for file in files:
        text = info(ISOBIT_HIP_DRIVER="", LD_LIBRARY_PATH=str(file.parent), ROCR_VISIBLE_DEVICES="")
        assert 'hip is unavailable: hipGetDeviceCount says "no ROCm-capable device' in text


def test_rocblas_of_another_runtime_is_refused(standin, tmp_path):
    other = shutil.copy(standin["ISOBIT_ROCBLAS"], tmp_path)
    text = info(**standin | {"ISOBIT_ROCBLAS": other})
    assert "this rocBLAS links another HIP runtime" in text


def include_folders():
    """ROCm's own, and the HIP headers that come with PyTorch's Triton."""
    triton = importlib.util.find_spec("triton")
    return [ROCM / "include"] + (
        [Path(triton.origin).parent / "backends/amd/include"] if triton else []
    )


@pytest.mark.parametrize("header", ["hip/hip_runtime_api.h", "rocblas/rocblas.h"])
def test_declarations_agree_with_real_headers(header):
    folders = [folder for folder in include_folders() if (folder / header).exists()]
    if not folders:
        pytest.skip(f"{header} is not installed")
    source = ROOT / f"tests/rocm/{Path(header).parent}_headers.cpp"
    ours = [f"-I{ROOT / name}" for name in ("include", "src", "tests")]
    for folder in folders:
        command = ["c++", "-std=gnu++17", "-fsyntax-only", *ours, "-isystem", folder, source]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
