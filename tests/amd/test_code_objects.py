"""Inspects the code objects that libisobit hands to HIP, for each target."""

import ctypes
import re
import subprocess

import pytest

import built
import hip
from code_object import CodeObject
from library import Device

SHARED_BYTES = 1 << 16  # gfx950 has more, and no target less

# These round differently from the operations that they stand for, or only approximate them.
FORBIDDEN = re.compile(
    r"_mix|_legacy_f|v_(dual_)?(dot|mfma|smfmac|wmma|swmmac)|v_(s_)?(exp|log|sin|cos)_"
    r"|v_(mad|mac|madak|madmk)_f|v_cvt_pk_?rtz|_atomic_(pk_)?add_b?f| mul:\d| div:2"
    r"|s_(denorm|round)_mode|s_setreg.*MODE"
)
# LLVM seeds a division of 64-bit integers with exact products by 2^32, -2^32 or 0.
INTEGER_DIVISION = re.compile(r"v_(mac|madmk)_f32.* (0x[4c]f800000|0),")


class HostKernel(ctypes.Structure):
    """standin_kernel, which has the size of each kernel's struct as the host lays it out."""

    _fields_ = (("run", ctypes.c_void_p), ("args_bytes", ctypes.c_size_t))


@pytest.fixture(scope="module", params=built.TARGETS)
def kernels(request):
    """All that the library loads for one target."""
    Device(request.param).run("stream_prepare")
    found = [kernel for kernel in hip.kernels.values() if kernel.target == request.param]
    assert found
    return found


def modules(kernels):
    return {kernel.code for kernel in kernels}


def test_modules_are_for_the_target_and_hold_just_the_listed_kernels(kernels):
    for code in modules(kernels):
        assert f" amdgcn-amd-amdhsa--{kernels[0].target}\n" in code.tables
        assert set(code.kernels) == {kernel.name for kernel in kernels if kernel.code is code}


def test_modules_need_no_linking(kernels):
    for code in modules(kernels):
        assert [name for name, address in code.symbols.items() if address is None] == []
        assert "There are no relocations" in code.tables


def test_no_kernel_uses_scratch_memory(kernels):
    users = {
        name: code.descriptor(name).scratch_bytes
        for _, code, name in kernels
        if code.descriptor(name).scratch_bytes or code.kernels[name]["uses_dynamic_stack"] == "true"
    }
    assert users == {}


def test_kernels_round_to_nearest_and_keep_subnormals(kernels):
    for _, code, name in kernels:
        modes = [code.descriptor(name).rsrc1 >> bit & 3 for bit in (12, 14, 16, 18)]
        assert modes == [0, 0, 3, 3], name


def test_the_one_argument_is_the_hosts_struct(kernels):
    host = ctypes.CDLL(built.STANDIN)
    for _, code, name in kernels:
        size, fields = HostKernel.in_dll(host, f"standin_{name}").args_bytes, code.kernels[name]
        assert (fields["args.offset"], fields["args.size"]) == (["0"], [str(size)]), name
        assert code.descriptor(name).argument_bytes == size <= 4096, name


def test_blocks_fit_the_card_and_their_launch(kernels):
    for kernel in kernels:
        target, code, name = kernel
        assert int(code.kernels[name]["max_flat_workgroup_size"]) == hip.block_sizes[kernel], name
        assert code.kernels[name]["wavefront_size"] == ("64" if "gfx9" in target else "32"), name
        assert code.descriptor(name).shared_bytes <= SHARED_BYTES, name


def test_no_instruction_rounds_in_its_own_way(kernels):
    texts = {text for code in modules(kernels) for text in code.instructions()}
    assert any(text.startswith("v_fma_f32") for text in texts)
    assert [t for t in texts if FORBIDDEN.search(t) and not INTEGER_DIVISION.match(t)] == []


@pytest.mark.parametrize("target", built.TARGETS)
def test_the_builds_flags_keep_a_product_and_a_sum_apart(target, tmp_path):
    """In the kernels, an fma that the compiler made would look like one that was written."""
    source = """extern "C" __attribute__((global)) void probe(float *f, double *d)
    {
        const int i = __builtin_amdgcn_workitem_id_x();
        f[i] = f[i] * f[i + 1] + f[i + 2];
        d[i] = d[i] * d[i + 1] + d[i + 2];
    }"""
    (tmp_path / "probe.cu").write_text(source)
    command = [*built.COMPILE, f"--offload-arch={target}", "probe.cu", "-o", "probe"]
    subprocess.run(command, cwd=tmp_path, check=True)
    found = re.findall(r"[a-z]+_f\d\d", CodeObject((tmp_path / "probe").read_bytes()).disassemble())
    assert sorted(found) == ["add_f32", "add_f64", "mul_f32", "mul_f64"]
