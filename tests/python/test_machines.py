"""Machines unlike the usual one: old cards and drivers, a second HIP runtime, a reset device."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import isobit

ROOT = Path(__file__).parents[2]
BUILD = Path(isobit.__file__).parents[2]
STANDIN = str(BUILD / "tests/libstandin.so")
LIST_DEVICES = "import isobit; print(*isobit.devices())"


def run(*command, status=0, **settings):
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def python(*words, **settings):
    return run(sys.executable, *words, **settings)


@pytest.fixture(scope="module")
def nvidia():
    """The settings for a machine with only the stand-in's two NVIDIA cards."""
    settings = {"ISOBIT_CUDA_DRIVER": STANDIN, "ISOBIT_CUBLAS": STANDIN}
    if "build it again with nvcc" in python("-m", "isobit", "info", **settings):
        pytest.skip("the NVIDIA kernels are not built")
    return settings | {"ISOBIT_HIP_DRIVER": "absent.so"}


@pytest.fixture
def amd(standin):
    return standin | {"ISOBIT_CUDA_DRIVER": "absent.so"}


@pytest.mark.parametrize(
    ("vendor", "cards", "usable", "reasons"),
    [
        ("nvidia", "75,90", ["cuda:1"], ["cuda:0 is sm_75"]),
        ("nvidia", "86,75", ["cuda:0"], ["cuda:1 is sm_75"]),
        ("nvidia", "75,61", [], ["cuda:0 is sm_75", "cuda:1 is sm_61"]),
        ("amd", "gfx1036,gfx942", ["hip:1"], ["hip:0 is gfx1036"]),
        ("amd", "gfx942,gfx90c", ["hip:0"], ["hip:1 is gfx90c"]),
        ("amd", "gfx1036", [], ["hip:0 is gfx1036"]),
    ],
)
def test_a_card_without_kernels_is_left_out_and_explained(request, vendor, cards, usable, reasons):
    settings = request.getfixturevalue(vendor) | {"STANDIN_SM": cards, "STANDIN_TARGET": cards}
    assert python("-c", LIST_DEVICES, **settings).split() == ["cpu", *usable]
    info = python("-m", "isobit", "info", **settings)
    assert all(f"{reason}, for which this libisobit has no kernels" in info for reason in reasons)
    assert info.count("BLAS: ") == 1 + len(usable)
    name = reasons[0].split()[0]
    text = python(
        "-c", f"import isobit; isobit.Generator(0, device={name!r})", status=1, **settings
    )
    assert re.search(f"isobit.Error: .*{reasons[0]}", text)
    assert reasons[0] in python("-m", "isobit", "verify", name, status=1, **settings)


def test_programs_that_take_every_device_pass_over_such_a_card(nvidia):
    text = python("-m", "isobit", "verify", **nvidia, STANDIN_SM="75,90")
    assert re.search("cuda +skipped: cuda:0 is sm_75", text)
    assert re.search(r"cuda:1 +ok: (\d+) of \1 digests", text)
    assert "No GPU ran" in run(BUILD / "random_walks", **nvidia, STANDIN_SM="75")


def recorded_nvcc_version(build):
    (version,) = re.findall(r"iso_cuda_build = {(\d+)", (build / "images.c").read_text())
    return divmod(int(version) // 10, 100)


def test_a_driver_that_is_older_than_nvcc_is_refused(nvidia):
    major, minor = recorded_nvcc_version(BUILD)

    def machine(version):
        # The first card runs sm_80's cubin. The second needs the PTX.
        return nvidia | {"STANDIN_SM": "89,990", "STANDIN_CUDA_VERSION": str(version)}

    def devices(version):
        return python("-c", LIST_DEVICES, **machine(version)).split()[1:]

    assert devices(1000 * major + 10 * minor) == ["cuda:0", "cuda:1"]
    assert devices(1000 * major) == (["cuda:0"] if minor else ["cuda:0", "cuda:1"])
    assert devices(1000 * major - 920) == []
    text = python("-m", "isobit", "info", **machine(1000 * major - 920))
    assert f"cuda:0 is sm_89, whose kernels need a driver for CUDA {major}.0" in text
    assert f"this one is for CUDA {major - 1}.8" in text
    assert ("580 or later" in text) == (major == 13)


def test_a_driver_that_was_missing_is_looked_for_again(amd, tmp_path):
    driver = str(tmp_path / "driver.so")
    code = f"{LIST_DEVICES}; import os; os.symlink({STANDIN!r}, {driver!r}); {LIST_DEVICES}"
    text = python("-c", code, **amd | {"ISOBIT_HIP_DRIVER": driver})
    assert text.splitlines() == ["cpu", "cpu hip:0 hip:1"]


@pytest.mark.parametrize("first_use", ["isobit.devices()", "isobit.Generator(0, device='hip')"])
@pytest.mark.parametrize(("hip", "owner"), [("6.4", "torch"), (None, "system")])
def test_the_hip_runtime_is_pytorchs_if_it_has_one(amd, tmp_path, first_use, hip, owner):
    """Like a wheel, this PyTorch has a runtime of its own, and loads it whatever else is there."""
    for folder, name in (("system", "libamdhip64.so.7"), ("torch", "libamdhip64.so")):
        (tmp_path / folder).mkdir()
        shutil.copy(STANDIN, tmp_path / folder / name)
    link = ["cc", "-shared", "-xc", os.devnull, "-Wl,--no-as-needed", "-Wl,-rpath,$ORIGIN"]
    # The stand-in's own name would hide the file's, so the link is made against an empty library.
    run("cc", "-shared", "-xc", os.devnull, "-o", tmp_path / "libamdhip64.so")
    run(*link, f"-L{tmp_path}", "-lamdhip64", "-o", tmp_path / "torch/libtorch_hip.so")
    (tmp_path / "torch/version.py").write_text(f"hip = {hip!r}")
    (tmp_path / "torch/__init__.py").write_text(
        "import ctypes, types\n"
        "from . import version\n"
        "device, cuda = type(None), types.SimpleNamespace(is_initialized=bool)\n"
        "if version.hip: ctypes.CDLL(__path__[0] + '/libtorch_hip.so')"
    )
    code = f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
import isobit
{first_use}
assert ("torch" in sys.modules) == {bool(hip)}
import torch
assert "hip:1" in isobit.devices()
print(open("/proc/self/maps").read())
"""
    settings = amd | {"ISOBIT_HIP_DRIVER": "", "LD_LIBRARY_PATH": str(tmp_path / "system")}
    assert set(re.findall(r"(\w+)/libamdhip64", python("-c", code, **settings))) == {owner}


RESET = """
import ctypes, os, isobit
driver = ctypes.CDLL(os.environ.get("ISOBIT_CUDA_DRIVER", "libcuda.so.1"))
generator = isobit.Generator(0, device="cuda:0")
generator.state
assert driver.cuDevicePrimaryCtxReset_v2(0) == 0
for _ in ("while the context is gone", "once the program has made a new one"):
    for call in (lambda: generator.state, lambda: isobit.Generator(0, device="cuda:0")):
        try:
            call()
        except isobit.Error as error:
            print(error)
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
"""


@pytest.mark.parametrize("cards", ["80,89", "90,90", "100,120"])
def test_cards_that_are_old_or_fail_the_probe_emulate_tensor_cores(nvidia, cards):
    """The stand-in's probe always fails. tests/c checks the bits that it gives after that."""
    info = python("-m", "isobit", "info", **nvidia, STANDIN_SM=cards, ISOBIT_GPU="SM90")
    assert re.findall("tensor-core order: (.*)", info) == ["emulation"] * 3


def test_an_unknown_level_of_kernels_is_named(nvidia):
    info = python("-m", "isobit", "info", **nvidia, ISOBIT_GPU="fast")
    assert 'ISOBIT_GPU is "fast"; it takes portable, mma or sm90' in info


def test_calls_fail_after_a_reset_on_the_stand_in(nvidia):
    code = RESET + "isobit.Generator(0, device='cuda:1').state"
    assert python("-c", code, **nvidia).count("cuda:0 was reset") == 4


def test_calls_fail_after_a_reset_of_a_real_context():
    """A child process destroys its own context, as cudaDeviceReset does."""
    if "cuda:0" not in isobit.devices() or not os.environ.get("ISOBIT_TEST_RESET"):
        pytest.skip("it needs an NVIDIA GPU, and ISOBIT_TEST_RESET=1")
    assert python("-c", RESET).count("cuda:0 was reset") == 4


@pytest.mark.parametrize(
    ("machine", "want"),
    [
        ({"STANDIN_SM": "75,86", "STANDIN_TARGET": "gfx942,gfx1036"}, {"sm_86", "gfx942"}),
        ({"STANDIN_SM": "990", "ISOBIT_HIP_DRIVER": "absent.so"}, {"sm_80"}),
        ({"ISOBIT_CUDA_DRIVER": "absent.so", "ISOBIT_HIP_DRIVER": "absent.so"}, set()),
        (
            {"ISOBIT_NVIDIA_TARGETS": "sm_80;sm_90", "STANDIN_TARGET": "gfx803"},
            {"sm_80_sm_90", "sm_90a"},
        ),
    ],
)
def test_a_native_build_has_kernels_only_for_the_devices_found(
    nvidia, amd, tmp_path, machine, want
):
    unset = dict.fromkeys(["ISOBIT_ISAS", "ISOBIT_AMD_TARGETS", "ISOBIT_NVIDIA_TARGETS"], "")
    settings = unset | {"ISOBIT_CUDA_DRIVER": STANDIN, "ISOBIT_HIP_DRIVER": STANDIN} | machine
    run("cmake", "-S", ROOT, "-B", tmp_path, "-DISOBIT_NATIVE=ON", **settings)
    images = (tmp_path / "images.c").read_text()
    assert set(re.findall(r'{ISO_(?:CUDA|HIP), "(\w+)"', images)) == want
    (nvcc,) = re.findall("ISOBIT_NVCC:.*=(.*)", (tmp_path / "CMakeCache.txt").read_text())
    assert "release {}.{},".format(*recorded_nvcc_version(tmp_path)) in run(nvcc, "--version")
    folders = " ".join(os.listdir(tmp_path / "CMakeFiles"))
    (isa,) = re.findall(r"isobit_(avx\w+|neon|generic)\.dir", folders)
    assert re.search(f"cpu .*, {isa},", python("-m", "isobit", "info", ISOBIT_CPU=""))
