"""The norms and the reductions in isobit.torch, against PyTorch's own in float64."""

import math
from functools import partial

import pytest

import isobit
import norm_reference as defined
from reference import assert_same_bits

torch = pytest.importorskip("torch")
ours = pytest.importorskip("isobit.torch")
F = torch.nn.functional

from test_torch_functions import derivatives, gradients  # noqa: E402


def layer_norm(x, weight=1, bias=0):
    d = x - x.mean(-1, True)
    return d * (d.square().mean(-1, True) + 1e-5).rsqrt() * weight + bias


def rms_norm(x, weight=1):
    return x * (x.square().mean(-1, True) + 1e-6).rsqrt() * weight


ROWS, ROW = (2, 3, 5), (5,)
PEERS = {"mean": torch.mean, "max": torch.amax, "min": torch.amin, "var": torch.var}
PEERS |= {"std": torch.std, "norm": torch.linalg.vector_norm}
CASES = {
    f"{name} {options}": (partial(getattr(ours, name), **options), partial(peer, **options), [ROWS])
    for name, peer in PEERS.items()
    for options in [{"dim": (0, 2)}, {"dim": 1, "keepdim": True}]
} | {
    "var of 0": (partial(ours.var, correction=0), partial(torch.var, correction=0), [ROWS]),
    "layer_norm": (ours.layer_norm, layer_norm, [ROWS, ROW, ROW]),
    "layer_norm of a row": (ours.layer_norm, layer_norm, [ROW, ROW]),
    "layer_norm alone": (ours.layer_norm, layer_norm, [ROWS]),
    "rms_norm": (ours.rms_norm, rms_norm, [ROWS, ROW]),
    "rms_norm alone": (ours.rms_norm, rms_norm, [ROWS]),
}
NORMS = [(ours.layer_norm, 3), (ours.rms_norm, 2)]


def normals(shapes, dtype=torch.float64, device="cpu"):
    generator = isobit.Generator(3)
    drawn = [generator.normal(shape, dtype="float64") for shape in shapes]
    return tuple(torch.from_numpy(x).to(device, dtype) for x in drawn)


def assert_equal(got, want):
    for each, other in zip(got, want, strict=True):
        assert each.dtype == other.dtype
        assert_same_bits(*(x.detach().double().cpu().numpy() for x in (each, other)))


def backward(function, dy, *inputs, **options):
    leaves = [x.detach().requires_grad_() for x in inputs]
    return torch.autograd.grad(function(*leaves), leaves, dy, **options)


@pytest.mark.parametrize("case", CASES)
def test_two_orders_of_derivatives_are_pytorchs(case):
    function, peer, shapes = CASES[case]
    inputs = normals(shapes)
    want = derivatives(peer, inputs)
    torch.testing.assert_close(derivatives(function, inputs), want, rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("case", ["layer_norm", "rms_norm", "var of 0"])
def test_derivatives_agree_with_finite_differences(case):
    function, _, shapes = CASES[case]
    inputs = [x.requires_grad_() for x in normals(shapes)]
    assert torch.autograd.gradcheck(
        function, inputs, check_forward_ad=True, check_batched_grad=True
    )
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True, check_fwd_over_rev=True)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_derivatives_have_the_same_bits_on_a_card(cuda, case, dtype):
    function, _, shapes = CASES[case]
    assert_equal(*(derivatives(function, normals(shapes, dtype, d)) for d in ("cuda", "cpu")))


@pytest.mark.parametrize(("function", "count"), NORMS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_fused_gradients_have_the_bits_of_composed_ones(function, count, dtype):
    dy, x = normals([(3, 20, 70)] * 2, dtype)
    inputs = x, *normals([(70,)] * (count - 1), torch.float32)
    fused = backward(function, dy, *inputs)
    assert_equal(fused, backward(function, dy, *inputs, create_graph=True))
    if dtype == torch.float32:
        definition = getattr(defined, f"{function.__name__}_backward")
        *others, dx = definition(x.numpy(), dy.numpy(), inputs[1].numpy())
        assert_equal(fused, map(torch.from_numpy, [dx, *others]))


@pytest.mark.parametrize(("function", "count"), NORMS)
def test_vmap_gives_each_slice_its_own_bits(function, count):
    def everything(*inputs):
        return function(*inputs), *gradients(function, *inputs)

    batches = normals([(4, 3, 5), (4, 5), (4, 5)][:count], torch.bfloat16)
    for batched in range(count):
        dims = tuple(0 if k == batched else None for k in range(count))
        inputs = [x if k == batched else x[0] for k, x in enumerate(batches)]
        got = torch.func.vmap(everything, dims)(*inputs)
        inputs[batched] = inputs[batched][2]
        assert_equal([x[2] for x in got], everything(*inputs))


def test_tracing_keeps_the_bits_and_fuses_the_gradients():
    def loss(x, weight, bias):
        y = ours.rms_norm(ours.layer_norm(x, weight, bias), weight)
        return ours.mean(ours.add(ours.std(y, 1), ours.max(y, 1)))

    inputs = normals([(6, 50), (50,), (50,)], torch.float32)
    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True, dynamic=True)
    with torch.profiler.profile() as profile:
        got = backward(compiled, None, *inputs)
    assert_equal(got, backward(loss, None, *inputs))
    assert "isobit::normalize_gradients" in {event.name for event in profile.events()}


def test_ties_nans_and_zeros_have_finite_gradients():
    x = torch.tensor([[2, 9, 9, 1], [2, math.nan, 9, 1]])
    assert backward(partial(ours.max, dim=1), torch.ones(2), x)[0].tolist() == [
        [0, 0.5, 0.5, 0],
        [0, 1, 0, 0],
    ]
    for function, row in [(ours.norm, torch.zeros(3)), (ours.std, torch.full((3,), 0.1))]:
        assert backward(function, None, row)[0].tolist() == [0, 0, 0]


def test_a_large_mean_does_not_harm_the_variances_gradient():
    x = torch.tensor([0.0, 2, 2]) + 2**24
    torch.testing.assert_close(backward(ours.var, None, x)[0], torch.tensor([-4 / 3, 2 / 3, 2 / 3]))


def test_a_complex_mean_has_derivatives():
    z = torch.complex(*normals([(3, 4)] * 2)).requires_grad_()
    assert torch.autograd.gradcheck(partial(ours.mean, dim=1), z, check_forward_ad=True)


def test_indices_pass_through_transforms():
    (x,) = normals([ROWS])
    for name in ("argmax", "argmin"):
        function, peer = getattr(ours, name), getattr(torch, name)
        assert torch.equal(function(x.requires_grad_(), 1, True), peer(x, 1, True))
        assert torch.equal(torch.func.vmap(function)(x), peer(x.flatten(1), 1))


def test_a_weight_of_the_wrong_shape_is_refused_under_vmap():
    with pytest.raises(ValueError, match=r"weight has shape \(1,\)"):
        torch.func.vmap(ours.rms_norm)(torch.ones(2, 5), torch.ones(2, 1))


@pytest.mark.parametrize("n", [8, 64, 768, 50257])
@pytest.mark.parametrize("mean", [0, 100])
def test_float32_is_as_accurate_as_pytorchs(n, mean):
    """By the error's root mean square. Where both are near one rounding, a quarter more passes."""
    dy, x, weight, bias = normals([(2**17 // n, n)] * 2 + [(n,)] * 2, torch.float32)

    def results(library, dtype):
        inputs = [each.to(dtype) for each in (x + mean, weight, bias)]
        found = [getattr(library, name)(inputs[0]) for name in ("var", "std", "norm")]
        for name, count in [("layer_norm", 3), ("rms_norm", 2)]:

            def function(x, *rest, name=name):
                shape = [[n]] if library is torch else []
                return getattr(F if shape else ours, name)(x, *shape, *rest, eps=1e-5)

            found += [function(*inputs[:count]), *backward(function, dy.to(dtype), *inputs[:count])]
        return found

    exact = results(torch, torch.float64)
    for got, peer, want in zip(results(ours, x.dtype), results(torch, x.dtype), exact, strict=True):
        errors = [float((each - want).norm() / want.norm()) for each in (got, peer)]
        assert errors[0] <= max(1.25 * errors[1], 2**-23)
