import os
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import isobit

# With float16 instructions, XLA fuses what it otherwise rounds twice.
os.environ |= {"XLA_FLAGS": "--xla_cpu_max_isa=AVX2", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
os.environ["JAX_NUM_CPU_DEVICES"] = "2"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


class Home:
    """Where a test's arrays live: a framework and a device."""

    def __init__(self, torch, device):
        self.torch = torch
        self.device = device

    def put(self, values):
        array = np.array(values, dtype=getattr(values, "dtype", np.float32), order="C")
        if self.torch and array.dtype == ml_dtypes.bfloat16:
            return self.put(array.view(np.int16)).view(self.torch.bfloat16)
        return self.torch.from_numpy(array).to(self.device) if self.torch else array

    def get(self, array):
        assert isinstance(array, self.torch.Tensor if self.torch else np.ndarray)
        if not self.torch:
            return array
        assert array.device.type == self.device
        if array.dtype == self.torch.bfloat16:
            return array.cpu().view(self.torch.int16).numpy().view(ml_dtypes.bfloat16)
        return array.cpu().numpy()

    def drawn(self, method, count, *arguments, dtype="float32", **options):
        """The values that a generator's method puts in an array of this home."""
        if self.torch:
            out = self.torch.zeros(count, dtype=getattr(self.torch, dtype), device=self.device)
        else:
            out = np.zeros(count, dtype)
        return self.get(method(None, *arguments, out=out, **options))


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cuda(torch):
    if "cuda:0" not in isobit.devices() or not torch.cuda.is_available():
        pytest.skip("no NVIDIA GPU")
    return torch


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request):
    request.getfixturevalue("cuda" if request.param == "cuda" else "torch")
    return request.param


@pytest.fixture(scope="session")
def standin():
    """The settings that give another process the stand-in's two AMD cards."""
    file = str(Path(isobit.__file__).parents[2] / "tests/libstandin.so")
    settings = {"ISOBIT_HIP_DRIVER": file, "ISOBIT_ROCBLAS": file}
    command = [sys.executable, "-m", "isobit", "info"]
    text = subprocess.check_output(command, env=os.environ | settings, text=True)
    if "hip:0 is gfx942, for which this libisobit has no kernels" in text:
        pytest.skip("the AMD kernels are not built")
    return settings


@pytest.fixture
def cupy():
    if "cuda:0" not in isobit.devices():
        pytest.skip("no NVIDIA GPU")
    return pytest.importorskip("cupy")


@pytest.fixture
def home_of(request):
    def made(name):
        torch = None if name == "numpy" else request.getfixturevalue(name)
        return Home(torch, "cuda" if name == "cuda" else "cpu")

    return made


@pytest.fixture(params=["numpy", "torch", "cuda"])
def home(request, home_of):
    return home_of(request.param)
