"""isobit.torch's softmax and its kin."""

import itertools
from functools import partial

import numpy as np
import pytest

import reference
import softmax_reference as defined
from reference import assert_same_bits
from test_torch_operators import check_gradients, leaf, ours, torch, transforms  # noqa: F401

# ruff: noqa: F811


def labels(values, like):
    return torch.tensor(values, device=like.device)


def host(x):
    return x.detach().cpu().float().numpy()


def test_each_operator_passes_opcheck(leaf):
    ops, f32 = torch.ops.isobit, torch.float32
    x, dy, dloss = (leaf(*shape, dtype="float32") for shape in [(3, 4), (3, 4), (3,)])
    loss = (x, labels([0, -100, 3], x), 1, -100, f32)
    for op, arguments in [
        (ops.softmax, (x.T.detach().requires_grad_(), 0, torch.float64)),
        (ops.log_softmax, (x, 1, f32)),
        (ops.logsumexp, (x, [0], False, f32)),
        (ops.cross_entropy, loss),
        (ops.softmax_backward, (dy, x, 0, f32)),
        (ops.log_softmax_backward, (dy, x, 1, f32)),
        (ops.cross_entropy_backward, (dloss, *loss)),
    ]:
        assert set(torch.library.opcheck(op.default, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", ["softmax_backward", "log_softmax_backward"])
@pytest.mark.parametrize("shape", [(32, 48), (3, 4501), (300, 16)])
def test_a_gradients_16_bit_inputs_may_lie_differently(torch_device, name, shape):
    generator = torch.Generator().manual_seed(0)
    y, dy = (-torch.rand(shape, generator=generator).bfloat16().to(torch_device) for _ in range(2))
    layouts = [lambda x: x, lambda x: x.T.contiguous().T, lambda x: x.repeat(1, 2)[:, : shape[1]]]
    for axis in (0, 1):
        want = getattr(defined, name)(host(dy), host(y), axis)
        for first, second in itertools.product([*layouts, torch.Tensor.float], layouts):
            got = getattr(torch.ops.isobit, name)(first(dy), second(y), axis, torch.float32)
            assert_same_bits(host(got), want)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp"])
@pytest.mark.parametrize(("shape", "dim"), [((2, 3), -1), ((3, 2), 0), ((), 0), ((2, 0), 0)])
def test_derivatives_match_finite_differences(leaf, name, shape, dim):
    x, function = leaf(*shape), partial(getattr(ours, name), dim=dim)
    torch.testing.assert_close(function(x), getattr(torch, name)(x, dim))
    check_gradients(function, x)


def test_derivatives_over_several_axes_and_of_the_loss(leaf):
    check_gradients(partial(ours.logsumexp, dim=(2, 0), keepdim=True), leaf(2, 3, 2))
    check_gradients(ours.logsumexp, leaf(2, 3))
    x = leaf(2, 4, 2)
    targets = labels([[0, 3], [-100, 1]], x)
    want = torch.nn.functional.cross_entropy(x, targets, reduction="none")
    torch.testing.assert_close(ours.cross_entropy(x, targets, dim=1), want)
    check_gradients(lambda x: ours.cross_entropy(x, targets, dim=1), x)
    check_gradients(lambda x: ours.cross_entropy(x, targets[0, 0]), leaf())


def test_the_fused_gradients_have_derivatives_of_their_own(leaf):
    ops, f64 = torch.ops.isobit, torch.float64
    for op in (ops.softmax_backward, ops.log_softmax_backward):
        check_gradients(lambda dy, y, op=op: op(dy, y, 0, f64), leaf(3, 2), leaf(3, 2))
    targets = labels([2, 7], leaf())
    check_gradients(
        lambda dloss, x: ops.cross_entropy_backward(dloss, x, targets, 1, 7, f64),
        leaf(2),
        leaf(2, 3),
    )


@pytest.mark.parametrize("name", transforms())
def test_transforms_agree_with_torchs_own_operators(leaf, name):
    targets = labels([2, -100], leaf())
    theirs = partial(torch.nn.functional.cross_entropy, reduction="none")

    def loss(library, x, weight, c):
        hidden = library.log_softmax(library.softmax(x * c, -2) @ weight, -1) * c
        rows = library.logsumexp(hidden, 0) if hidden.ndim > 2 else hidden
        return (ours.cross_entropy if library is ours else theirs)(rows, targets)

    inputs = leaf(2, 2, 3).detach(), leaf(3, 3).detach(), leaf(low=1).detach()
    got, want = (transforms()[name](partial(loss, each))(*inputs) for each in (ours, torch))
    torch.testing.assert_close(got, want, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [("float32", "float32"), ("bfloat16", "bfloat16"), ("float16", "float32")],
)
def test_gradients_have_the_bits_of_their_definitions(leaf, dtype, result):
    x, dy = leaf(5, 700, dtype=dtype), leaf(5, 700, dtype=result).detach()
    targets, options = labels([0, 699, -100, 5, 700], x), {"dtype": getattr(torch, result)}

    def expect(y, dy, want):
        (dx,) = torch.autograd.grad(y, x, dy)
        assert dx.dtype == x.dtype
        np.testing.assert_array_equal(host(dx), reference.astype(want, dtype).astype("f4"))

    for name in ("softmax", "log_softmax"):
        y = getattr(ours, name)(x, **options)
        expect(y, dy, getattr(defined, f"{name}_backward")(host(dy), host(y), -1))
    dloss = dy[:, 0]
    want = defined.cross_entropy_backward(host(dloss), host(x), targets.cpu().numpy())
    expect(ours.cross_entropy(x, targets, **options), dloss, want)
    want = defined.softmax(host(x), -1) * host(dloss)[:, None]
    expect(ours.logsumexp(x, -1, **options), dloss, want)


@pytest.mark.parametrize(("dtype", "result"), [("float32", "float64"), ("float64", "float16")])
def test_derivatives_cross_dtypes(leaf, dtype, result):
    x, result = leaf(2, 5, dtype=dtype), getattr(torch, result)
    loss = partial(ours.cross_entropy, targets=labels([0, 4], x))
    for function in (ours.softmax, ours.log_softmax, ours.logsumexp, loss):
        other = partial(function, dtype=result)
        assert other(x).dtype == result
        for transform in (torch.func.jacrev, torch.func.jacfwd, torch.func.hessian):
            got, want = (transform(each)(x).double() for each in (other, function))
            torch.testing.assert_close(got, want, rtol=0, atol=2e-3)


def test_an_ignored_row_of_minus_infinity_puts_no_nan_in_any_derivative(leaf):
    x = torch.tensor([[0, 1], [-np.inf, -np.inf]], device=leaf().device)

    def total(x, targets):
        return ours.sum(ours.cross_entropy(x, labels(targets, x)))

    p = 0.26894143
    assert total(x, [1, -100]).item() == pytest.approx(0.3132617)
    for transform in (torch.func.jacrev, torch.func.jacfwd):
        assert host(transform(total)(x, [1, -100])).ravel() == pytest.approx([p, -p, 0, 0])
        assert not transform(total)(x, [-100, -100]).any()
    assert total(x, [-100, -100]).item() == 0
    hessian = host(torch.func.hessian(total)(x, [1, -100]))
    assert hessian[0, 0, 0] == pytest.approx([p - p * p, p * p - p])
    assert np.count_nonzero(hessian) == 4


def test_a_target_out_of_range_makes_every_derivative_nan(leaf):
    x = leaf(3).detach()
    loss = partial(ours.cross_entropy, targets=labels(3, x))
    for transform in (torch.func.jacrev, torch.func.jacfwd, torch.func.hessian):
        assert transform(loss)(x).isnan().all()


def test_logsumexps_gradient_is_accurate_for_large_values(leaf):
    x = torch.tensor([1e7, 1e7, 1e7 - 1], device=leaf().device)
    want = np.array([np.e, np.e, 1]) / (2 * np.e + 1)
    assert host(torch.func.grad(ours.logsumexp)(x)) == pytest.approx(want, rel=1e-6)


def test_softmax_keeps_its_result_and_not_its_input(leaf):
    x = leaf(4)
    hidden = x * 1
    y = ours.softmax(hidden)
    hidden.zero_()
    (got,) = torch.autograd.grad(y[0], x, retain_graph=True)
    torch.testing.assert_close(got, torch.autograd.grad(torch.softmax(x, 0)[0], x)[0])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.mul_(2).sum().backward()


def test_vmap_gives_each_slice_its_own_bits(leaf):
    x = leaf(3, 40, 2, dtype="float32").detach()
    targets = labels([[0, 39], [5, -100], [7, 7]], x)
    loss = partial(ours.cross_entropy, dim=0)
    for got, want in [
        (torch.func.vmap(ours.softmax, 2)(x), ours.softmax(x, 1).movedim(2, 0)),
        (torch.func.vmap(loss)(x, targets), ours.cross_entropy(x, targets, dim=1)),
        (torch.func.vmap(loss, (None, 0))(x[0], targets)[1], loss(x[0], targets[1])),
    ]:
        assert_same_bits(host(got), host(want))


def model(x, targets):
    hidden = ours.add(ours.log_softmax(ours.softmax(x, 0)), ours.logsumexp(x, 0))
    return ours.cross_entropy(hidden, targets)


def step(function, x, targets):
    y = function(x, targets)
    return [each.detach().clone() for each in (y, *torch.autograd.grad(y, x, y))]


def test_compiling_keeps_the_bits(leaf):
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    for rows in (3, 5, 6):
        x = leaf(rows, 300, dtype="float32")
        targets = labels(list(range(rows)), x)
        assert all(map(torch.equal, step(compiled, x, targets), step(model, x, targets)))


def test_a_graph_replays_forward_and_backward(cuda):
    x = torch.rand(3, 50257, device="cuda", requires_grad=True)
    targets, graph = labels([0, -100, 50256], x), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        got = step(model, x, targets)
    for _ in range(2):
        x.data.uniform_()
        graph.replay()
        want = step(model, x.detach().cpu().requires_grad_(), targets.cpu())
        assert all(torch.equal(a.cpu(), b) for a, b in zip(got, want, strict=True))


def test_bad_arguments_are_named():
    x, whole = torch.ones(2, 3), torch.zeros(3, dtype=torch.int64)
    for kind, words, call in [
        (ValueError, "dim is 2", lambda: ours.softmax(x, 2)),
        (TypeError, "x is torch.int64", lambda: ours.log_softmax(whole)),
        (TypeError, "dtype is torch.int32", lambda: ours.softmax(x.double(), dtype=torch.int32)),
        (TypeError, "x is a list", lambda: ours.softmax([1.0])),
        (ValueError, "dim is empty", lambda: ours.logsumexp(x, ())),
        (ValueError, r"targets has shape \(3,\)", lambda: ours.cross_entropy(x, whole)),
        (TypeError, "targets is float32", lambda: ours.cross_entropy(x, x[:, 0])),
        (ValueError, "on cpu and meta", lambda: ours.cross_entropy(x.T, whole.to("meta"))),
    ]:
        with pytest.raises(kind, match=words):
            call()
