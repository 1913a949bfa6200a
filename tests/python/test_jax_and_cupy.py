"""Arrays of JAX and CuPy."""

import subprocess
import sys
from os import environ

import numpy as np
import pytest

import isobit
import reference
import streams
from reference import assert_same_bits

X = np.random.default_rng(0).random((6, 10), np.float32)


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture(params=["cpu", "gpu"])
def jax_device(request, jax):
    if request.param == "gpu" and jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    return jax.devices(request.param)[0]


def check_operators(put, get):
    x = put(X)
    assert_same_bits(get(isobit.cumsum(x.T, 0)), reference.cumsum(X.T, 0))
    assert_same_bits(get(isobit.cumsum(x > 0.5, dtype="int32")), (X > 0.5).cumsum(1, np.int32))
    assert_same_bits(get(isobit.powc(x[:, ::-2], 2)), X[:, ::-2] ** 2)
    assert_same_bits(get(isobit.matmul(x, x.T)), reference.matmul(X, X.T))
    assert_same_bits(get(isobit.matmul(x, x[0])), reference.matmul(X, X[:1].T)[:, 0])
    squares = [isobit.powc(put(np.array(value, np.float32)), 2) for value in (2, 3)]
    assert [get(square) for square in squares] == [4, 9]
    assert get(isobit.cumsum(x[:0])).shape == (0, 10)
    np.testing.assert_allclose(get(isobit.blas.dot(x[0], x[1])), X[0] @ X[1], 1e-6)
    want = 2 * np.triu(X @ X.T)
    np.testing.assert_allclose(get(isobit.blas.syrk(x, alpha=put(np.full(1, 2, "f4")))), want, 1e-6)
    sides = [put(np.full(1, side, np.float32)) for side in (3, 4)]
    assert get(isobit.blas.rotg(*sides)[0]) == pytest.approx(5)
    assert [get(side) for side in sides] == [3, 4]
    assert_same_bits(get(x), X)


def test_jax_arrays_give_jax_arrays_on_their_device(jax, jax_device):
    def get(array):
        assert array.devices() == {jax_device}
        return np.asarray(array)

    check_operators(lambda values: jax.device_put(values, jax_device), get)
    ones = jax.numpy.ones(1000, "bfloat16", device=jax_device)
    assert get(isobit.cumsum(ones))[-1] == 1000
    assert not get(jax.numpy.zeros((), device=jax_device))
    with jax.enable_x64():
        keys = jax.numpy.array([5], device=jax_device)
        assert_same_bits(get(isobit.keyed.uniform((1, 9), keys=keys))[0], streams.uniform(5, 9))


def test_jaxs_work_comes_before_and_after(jax, jax_device):
    side = 4096 if jax_device.platform == "gpu" else 128

    @jax.jit
    def slow_ones(x):
        return jax.lax.fori_loop(0, 20, lambda _, y: y @ x / side, x)

    for _ in range(3):
        ones = slow_ones(jax.numpy.ones((side, side), device=jax_device))
        assert bool((isobit.matmul(ones, ones) == side).all())


def test_what_jax_cannot_do_is_named(jax):
    x = jax.numpy.ones(3)
    for words, call in [
        ("out is a JAX array", lambda: isobit.cumsum(x, out=x)),
        ("out is a JAX array", lambda: isobit.Generator(0).normal(out=x)),
        ("x is being traced", lambda: jax.jit(isobit.cumsum)(x)),
        ("exponent is being traced", lambda: jax.grad(lambda c: isobit.powc(x, c).sum())(2.0)),
        ("it must be an integer", lambda: isobit.Generator(jax.random.key(0))),
        ("x is key<fry>", lambda: isobit.cumsum(jax.random.key(0))),
        ("narrow to int32", lambda: isobit.cumsum(x > 0)),
        ("narrow to float32", lambda: isobit.cumsum(x, dtype="float64")),
    ]:
        with pytest.raises(TypeError, match=words):
            call()


def test_cupy_arrays_give_cupy_arrays(cupy):
    check_operators(cupy.asarray, lambda array: array.get())
    managed = cupy.ndarray(9, "float32", cupy.cuda.malloc_managed(36))
    assert isobit.Generator(5, device="cuda").uniform(out=managed) is managed
    assert_same_bits(managed.get(), streams.uniform(5, 9))
    a, out = [cupy.ones((2, 3), "float32")], [cupy.empty((2, 2), "float32")]
    assert isobit.blas.gemm_pointers(a, [a[0].T], out=out)[0].tolist() == [[3, 3], [3, 3]]


@pytest.mark.parametrize("per_thread", [False, True])
def test_work_goes_to_cupys_current_stream(cupy, per_thread):
    generator, x = isobit.Generator(1, device="cuda"), cupy.zeros(1 << 20, "float32")
    busy, drawn = cupy.ones((8192, 8192), "float32"), cupy.empty((2, 9), "float32")
    isobit.cumsum(x)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream.ptds if per_thread else cupy.cuda.Stream(non_blocking=True):
        busy @ busy @ busy
        x.fill(1)
        generator.uniform(out=drawn[0])
        generator.seed(2)
        generator.uniform(out=drawn[1])
        assert isobit.cumsum(x)[-1].item() == 1 << 20
        assert_same_bits(drawn.get(), np.stack([streams.uniform(seed, 9) for seed in (1, 2)]))


def test_frameworks_may_not_be_mixed_on_a_gpu(cupy, cuda):
    with pytest.raises(TypeError, match="of CuPy and PyTorch"):
        isobit.cumsum(cupy.ones(3, "float32"), out=cuda.ones(3, device="cuda"))


MANAGED_ON_CARD_1 = """
import ctypes, sys
from types import SimpleNamespace as Bag
import numpy as np
import isobit

pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

class Managed:
    def __init__(self, values):
        self.values, self.device = values, Bag(id=1)
        self.dtype, self.shape = values.dtype, values.shape

    def __dlpack__(self, stream):
        capsule = self.values.__dlpack__()
        (ctypes.c_int32 * 2).from_address(pointer(capsule, b"dltensor") + 8)[:] = 13, 0
        return capsule

cuda = Bag(runtime=Bag(is_hip=True), get_current_stream=lambda card: Bag(ptr=0))
sys.modules["cupy"] = Bag(ndarray=Managed, cuda=cuda)
generator, out = isobit.Generator(5, device="hip:1"), Managed(np.zeros(9, "f4"))
generator.uniform(out=out)
generator.state  # waits for the draw
print(out.values.tobytes().hex())
"""


def test_managed_memory_is_on_the_card_that_cupy_names(standin):
    """DLPack gives managed memory the device number 0. A mock of CuPy holds some on card 1."""
    command = [sys.executable, "-c", MANAGED_ON_CARD_1]
    text = subprocess.check_output(command, env=environ | standin, text=True)
    assert text.strip() == streams.uniform(5, 9).tobytes().hex()


def test_a_cupy_stride_of_part_of_an_element_is_not_rounded(cupy):
    parts = cupy.arange(9, dtype="float32")
    field = cupy.ndarray(3, "complex64", parts.data, strides=(12,))
    with pytest.raises(ValueError, match="x has strides that are not multiples"):
        isobit.cumsum(field)
