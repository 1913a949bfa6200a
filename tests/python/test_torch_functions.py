"""The derivatives of isobit.torch's elementwise functions, against PyTorch's in float64."""

import math
from functools import partial

import numpy as np
import pytest

import isobit
from reference import assert_same_bits

torch = pytest.importorskip("torch")
ours = pytest.importorskip("isobit.torch")
F = torch.nn.functional

COUNTS = isobit._core.elementwise
POSITIVE = {"sqrt", "rsqrt", "log", "log2", "log1p", "power"}
SPELLED_OTHERWISE = {
    "fma": lambda a, b, c: a * b + c,
    "power": torch.pow,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
}


def theirs(name):
    if name.endswith("_gradient"):
        function = theirs(name.removesuffix("_gradient"))
        return lambda dy, x: dy * torch.func.grad(lambda x: function(x).sum())(x)
    return SPELLED_OTHERWISE.get(name) or getattr(torch, name, None) or getattr(F, name)


def inputs_of(name, dtype=torch.float64, device="cpu"):
    """The last of several is broadcast."""
    generator, low = isobit.Generator(5), 0.1 if name in POSITIVE else -3
    shapes = [(3, 5)] * max(COUNTS[name] - 1, 1) + [(5,)] * (COUNTS[name] > 1)
    drawn = [generator.uniform(shape, low=low, high=3, dtype="float64") for shape in shapes]
    return tuple(torch.from_numpy(x).to(device, dtype) for x in drawn)


def gradients(function, *inputs):
    y, pull_back = torch.func.vjp(function, *inputs)
    return pull_back(torch.arange(1, y.numel() + 1).view(y.shape).to(y) / 8)


def tangent(function, *inputs):
    return torch.func.jvp(function, inputs, tuple(x.detach() / 2 for x in inputs))[1]


def derivatives(function, inputs):
    """Each mode, and then each mode over the other."""
    first = partial(gradients, function)
    second = gradients(partial(tangent, function), *inputs), tangent(first, *inputs)
    return [function(*inputs), *first(*inputs), tangent(function, *inputs), *second[0], *second[1]]


@pytest.mark.parametrize("name", COUNTS)
def test_two_orders_of_derivatives_are_pytorchs(name):
    inputs = inputs_of(name)
    want = derivatives(theirs(name), inputs)
    torch.testing.assert_close(
        derivatives(getattr(ours, name), inputs), want, rtol=1e-11, atol=1e-12
    )


@pytest.mark.parametrize("name", COUNTS)
def test_narrow_gradients_are_near_the_wide_ones(name):
    inputs = inputs_of(name, torch.bfloat16)
    want = gradients(theirs(name), *(x.double() for x in inputs))
    for got, exact in zip(gradients(getattr(ours, name), *inputs), want, strict=True):
        assert got.dtype == torch.bfloat16
        slack = 0 if got.ndim == 2 else 2**-7 * float(exact.abs().max())  # terms may cancel
        torch.testing.assert_close(got.double(), exact, rtol=2**-7, atol=slack)


@pytest.mark.parametrize("name", COUNTS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_derivatives_have_the_same_bits_on_a_card(cuda, name, dtype):
    function = getattr(ours, name)
    on_cpu, on_card = (derivatives(function, inputs_of(name, dtype, d)) for d in ("cpu", "cuda"))
    for want, got in zip(on_cpu, on_card, strict=True):
        assert_same_bits(got.float().cpu().numpy(), want.float().numpy())


@pytest.mark.parametrize("name", ["maximum", "minimum", "power"])
def test_edge_cases_have_pytorchs_gradients(name):
    a = torch.tensor([0, 0, 0, 2, 2, -2, math.nan, 1], dtype=torch.float64)
    b = torch.tensor([0, 1, 2, 0, 2, 3, 1, -4], dtype=torch.float64)
    got, want = (gradients(f, a, b) for f in (getattr(ours, name), theirs(name)))
    torch.testing.assert_close(got, want, equal_nan=True)


def test_numbers_and_integers_may_be_inputs():
    x, counts = torch.tensor([0.5, 3.0]), torch.tensor([2, 3])
    for name in ("subtract", "multiply", "divide", "power", "maximum"):
        for other in (counts, 2):
            for swap in (1, -1):
                got, want = (
                    gradients(lambda x, f=f, o=o, s=swap: f(*(x, o)[::s]), x)
                    for f, o in [
                        (getattr(ours, name), other),
                        (theirs(name), torch.as_tensor(other)),
                    ]
                )
                torch.testing.assert_close(got, want)


def test_slopes_hold_in_the_tails():
    x = torch.tensor([-math.inf, -95, -12, 95, math.inf])
    assert gradients(ours.softplus, x)[0][3:].tolist() == [0.5, 0.625]
    slope = torch.func.vmap(torch.func.grad(ours.gelu))(x)
    assert slope.tolist() == pytest.approx([0, 0, -2.5578956616748956e-31, 1, 1], rel=1e-6, abs=0)
    for function in (ours.gelu, ours.gelu_tanh, ours.silu):
        curvature = torch.func.vmap(torch.func.grad(torch.func.grad(function)))(x)
        assert curvature[[0, -1]].tolist() == [0, 0]


def test_gelu_takes_pytorchs_argument():
    x = torch.linspace(-3, 3, 50)
    for module in (isobit, ours):
        assert torch.equal(module.gelu(x, approximate="tanh"), isobit.gelu_tanh(x))
        assert torch.equal(module.gelu(x, approximate="none"), isobit.gelu(x))
        assert not np.array_equal(module.gelu(x), isobit.gelu_tanh(x))
        with pytest.raises(ValueError, match="approximate is True; it must be 'none' or 'tanh'"):
            module.gelu(x, approximate=True)
