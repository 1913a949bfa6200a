"""isobit.torch's operators: gradients, the compiler and graphs."""

from functools import partial

import numpy as np
import pytest

import isobit
import reference
from reference import assert_same_bits

torch = pytest.importorskip("torch")
ours = pytest.importorskip("isobit.torch")


@pytest.fixture(params=["cpu", "cuda"])
def leaf(request):
    if request.param == "cuda":
        request.getfixturevalue("cuda")
    generator = isobit.Generator(0, device=request.param)

    def make(*shape, low=-2, dtype="float64"):
        x = torch.empty(shape, dtype=getattr(torch, dtype), device=request.param)
        return generator.uniform(low=low, high=2, out=x).requires_grad_()

    return make


def check_gradients(function, *inputs):
    assert torch.autograd.gradcheck(function, inputs)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


def test_each_operator_passes_opcheck(leaf):
    ops, x = torch.ops.isobit, leaf(3, 4, low=1, dtype="float32")
    for op, arguments in [
        (ops.cumsum, (x.T.detach().requires_grad_(), 0, True, False, torch.float64)),
        (ops.powc, (x, 2.2)),
        (ops.matmul, (leaf(2, 1, 3, 4), leaf(5, 4, 2))),
    ]:
        assert set(torch.library.opcheck(op.default, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_cumsums_gradient(leaf, exclusive, reverse):
    scan = partial(ours.cumsum, dim=0, exclusive=exclusive, reverse=reverse)
    check_gradients(scan, leaf(5, 2))
    check_gradients(lambda x: scan(torch.view_as_complex(x)).conj(), leaf(5, 2))
    x, dy = leaf(3000, dtype="float32"), leaf(3000, dtype="float32").detach()
    (dx,) = torch.autograd.grad(scan(x), x, dy)
    assert_same_bits(
        dx.cpu().numpy(), reference.cumsum(dy.cpu().numpy(), 0, exclusive, not reverse)
    )


@pytest.mark.parametrize("exponent", [0, 1, 2, -3, 1 / 3, -1 / 3, 0.5, 2.2])
def test_powcs_gradient(leaf, exponent):
    low = 0.1 if exponent in (0.5, 2.2) else -2
    check_gradients(partial(ours.powc, exponent=exponent), leaf(6, low=low))


def test_a_narrow_cube_root_has_a_slope_below_zero():
    x = torch.tensor([-8.0, 8.0], requires_grad=True)
    ours.powc(x, float(np.float32(1 / 3))).sum().backward()
    assert x.grad.tolist() == pytest.approx([1 / 12, 1 / 12])


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((2, 3), (3, 4)),
        ((3,), (3,)),
        ((3,), (2, 3, 2)),
        ((2, 2, 3), (3,)),
        ((2, 1, 2, 3), (3, 3, 2)),
        ((0, 2, 3), (3, 2)),
    ],
)
def test_matmuls_gradients(leaf, a, b):
    a, b = leaf(*a), leaf(*b)
    torch.testing.assert_close(ours.matmul(a, b), a @ b)
    check_gradients(ours.matmul, a, b)


def test_a_weights_gradient_is_one_product_over_the_batch(leaf):
    x, weight, dy = (leaf(*s, dtype="float32") for s in [(4, 100, 8), (8, 5), (4, 100, 5)])
    (got,) = torch.autograd.grad(ours.matmul(x, weight), weight, dy)
    x, dy = (each.detach().flatten(0, 1).cpu().numpy() for each in (x, dy))
    assert_same_bits(got.cpu().numpy(), reference.matmul(x.T, dy))


def test_defaults_and_errors_are_as_torchs():
    assert ours.cumsum(torch.tensor([200, 200], dtype=torch.uint8)).tolist() == [200, 400]
    assert ours.powc(torch.ones(2, 3, device="meta"), 2).shape == (2, 3)
    with pytest.raises(ValueError, match=r"a \(2, 3\), b \(2, 3\)"):
        ours.matmul(torch.ones(2, 3), torch.ones(2, 3))
    with pytest.raises(ValueError, match="axis is 2"):
        ours.cumsum(torch.ones(2, 3), 2)


def test_a_tangent_is_never_dropped_silently():
    x = torch.ones(3)
    for function in (ours.cumsum, partial(ours.powc, exponent=2), partial(ours.matmul, x)):
        with pytest.raises(NotImplementedError, match="no forward mode"):
            torch.func.jvp(function, (x,), (x,))


def model(x, weight):
    return ours.cumsum(ours.powc(ours.matmul(x, weight), 2), reverse=True)


def step(function, x, weight):
    y = function(x, weight)
    return [each.detach().clone() for each in (y, *torch.autograd.grad(y, (x, weight), y))]


def test_compiling_keeps_the_bits(leaf):
    """Inductor needs no C++ compiler on a GPU, where it also captures graphs."""
    weight = leaf(16, 20000, dtype="float32")
    options = {"mode": "reduce-overhead"} if weight.is_cuda else {"backend": "aot_eager"}
    compiled = torch.compile(model, fullgraph=True, **options)
    for rows in (3, 3, 3, 3, 5):
        x = leaf(2, rows, 16, dtype="float32")
        assert all(map(torch.equal, step(compiled, x, weight), step(model, x, weight)))


def test_a_graph_replays_forward_and_backward(cuda):
    x, weight = (torch.rand(s, device="cuda", requires_grad=True) for s in [(3, 8), (8, 50000)])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        got = step(model, x, weight)
    for _ in range(2):
        x.data.uniform_()
        graph.replay()
        want = step(model, *(each.detach().cpu().requires_grad_() for each in (x, weight)))
        assert all(torch.equal(a.cpu(), b) for a, b in zip(got, want, strict=True))
