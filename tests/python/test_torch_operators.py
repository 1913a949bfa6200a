"""isobit.torch's operators: gradients, the compiler and graphs."""

import subprocess
import sys
from functools import partial

import mpmath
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
    """Against finite differences: both modes, and batched as in jacobian(vectorize=True)."""
    batched = all(x.numel() for x in inputs)  # PyTorch cannot batch an empty Jacobian
    assert torch.autograd.gradcheck(
        function,
        inputs,
        check_forward_ad=True,
        check_batched_grad=batched,
        check_batched_forward_grad=batched,
    )
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True, check_fwd_over_rev=True)


def test_each_operator_passes_opcheck(leaf):
    ops, x = torch.ops.isobit, leaf(3, 4, low=1, dtype="float32")
    ends = torch.tensor([1, 3], device=x.device)
    for op, arguments in [
        (ops.cumsum, (x.T.detach().requires_grad_(), 0, True, False, torch.float64)),
        (ops.powc, (x, 2.2)),
        (ops.powc_tensor, (x, leaf())),
        (ops.powc_derivative, (leaf(3, 4, dtype="float32"), x, None, 2.2, 1, 0)),
        (ops.add, (x, leaf(2, 1, 4), torch.float64)),
        (ops.astype, (x, torch.float64)),
        (ops.sum, (x, [0], False, torch.float32)),
        (ops.matmul, (leaf(2, 1, 3, 4), leaf(5, 4, 2))),
        (ops.matmul, (leaf(3, 4), leaf(4, 2), leaf(2), "fma", 2)),
        (ops.grouped_matmul, (x, leaf(2, 4, 2, dtype="float32"), ends, "fma", 2, x.dtype)),
    ]:
        assert set(torch.library.opcheck(op.default, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_cumsums_gradient(leaf, exclusive, reverse):
    scan = partial(ours.cumsum, dim=0, exclusive=exclusive, reverse=reverse)
    check_gradients(scan, leaf(5, 2))
    z = (leaf(5) + 1j * leaf(5)).detach().requires_grad_()
    check_gradients(scan, z)
    assert torch.autograd.gradcheck(lambda z: scan(z).conj(), z, check_forward_ad=True)
    x, dy = leaf(3000, dtype="float32"), leaf(3000, dtype="float32").detach()
    (dx,) = torch.autograd.grad(scan(x), x, dy)
    assert_same_bits(
        dx.cpu().numpy(), reference.cumsum(dy.cpu().numpy(), 0, exclusive, not reverse)
    )


@pytest.mark.parametrize("exponent", [0, 1, 2, -3, 1 / 3, -1 / 3, 0.5, 2.2])
def test_powcs_gradient(leaf, exponent):
    low = 0.1 if exponent in (0.5, 2.2) else -2
    check_gradients(partial(ours.powc, exponent=exponent), leaf(6, low=low))


@pytest.mark.parametrize("exponent", [0.0, 1.0, 2.0, -1.7])
def test_a_tensor_exponent_has_a_gradient(leaf, exponent):
    x = leaf(2, 3, low=0.1)
    c = torch.tensor([exponent], dtype=x.dtype, device=x.device, requires_grad=True)
    assert torch.equal(ours.powc(x, c), ours.powc(x, exponent))
    check_gradients(ours.powc, x, c)


def test_an_exponents_gradient_is_accurate_over_the_whole_range():
    x = torch.tensor([0, 5e-324, 1e-200, 0.7071, 0.7072, 1, 1 + 2**-52, 3, 1e308], dtype=float)
    got = torch.func.jacfwd(partial(ours.powc, x))(torch.tensor(0.5, dtype=float))
    want = [float(mpmath.sqrt(v) * mpmath.log(v)) if v else 0 for v in x.tolist()]
    assert got.tolist() == pytest.approx(want, rel=1e-15, abs=0)


def slopes(x, c, dy):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(ours.powc(x, c), x, dy)[0]


def test_a_float16_slope_near_the_largest_float16():
    x = torch.tensor([2**-11], dtype=torch.float16)
    assert slopes(x, -0.5, torch.ones_like(x)).item() == np.float16(-0.5 * 2**16.5)
    assert torch.func.jacrev(partial(ours.powc, exponent=-0.5))(x[0]) == np.float16(-46341)


def test_powcs_gradient_at_special_values():
    x, nan = torch.tensor([-1, -0.0, 0, np.inf, np.nan], dtype=float), np.nan
    for c, want in [
        (0.5, [nan, np.inf, np.inf, 0, nan]),
        (2, [-2, -0.0, 0, np.inf, nan]),
        (2.0**60, [-(2.0**60), -0.0, 0, np.inf, nan]),  # c - 1 is odd, but rounds to c
    ]:
        for dtype in ("float32", "float64"):
            each = x.to(getattr(torch, dtype))
            assert_same_bits(slopes(each, c, torch.ones_like(each)).numpy(), np.array(want, dtype))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("c", [-0.5, 2**-10, 2, -3, 7.5, 1001, 2.0**-200, 2.0**200])
def test_no_factor_of_powcs_gradient_overflows_or_underflows(leaf, dtype, c):
    """x and dy span the dtype's range. Every device gives the CPU's bits."""
    limits, source = torch.finfo(getattr(torch, dtype)), np.random.default_rng(0)
    least = limits.tiny * limits.eps
    powers = source.uniform(np.log2(least), np.log2(limits.max) - 0.01, (2, 400))
    powers[0, :200] *= 2 / max(abs(c - 1), 2)  # so that x^(c - 1) lies near that range
    x, dy = torch.from_numpy(2**powers * [[1], [-1]]).to(getattr(torch, dtype))
    x = x * torch.tensor([1, -1 if c % 1 == 0 else 1] * 200, dtype=x.dtype)
    got, device = slopes(x, c, dy), leaf().device
    assert torch.equal(slopes(x.to(device), c, dy.to(device)).cpu(), got)
    with mpmath.workprec(300):
        for base, d, slope in zip(x.tolist(), dy.tolist(), got.tolist(), strict=True):
            want = mpmath.mpf(d) * c * mpmath.mpf(base) ** (mpmath.mpf(c) - 1)
            if abs(want) > limits.max:
                assert slope * mpmath.sign(want) >= limits.max * (1 - 4 * limits.eps)
            else:
                assert abs(slope - want) <= 4 * limits.eps * abs(want) + 2 * least


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_powcs_gradient_is_two_multiplies_within_range(leaf, dtype):
    x, dy = leaf(500, low=0.1, dtype=dtype).detach(), leaf(500, dtype=dtype).detach()
    x[0] = 0  # which takes the other way
    assert torch.equal(slopes(x, 2.25, dy).cpu(), dy.cpu() * (2.25 * isobit.powc(x.cpu(), 1.25)))


@pytest.mark.parametrize(
    ("a", "b"), [((2, 3), (2, 3)), ((2, 1, 3), (4, 1)), ((), (3,)), ((0, 3), (1,))]
)
def test_adds_gradients(leaf, a, b):
    check_gradients(ours.add, leaf(*a), leaf(*b))
    check_gradients(partial(ours.add, 0.5), leaf(*b))


def test_a_broadcast_gradient_is_isobits_sum(leaf):
    x, bias, dy = (leaf(*s, dtype="float32") for s in [(7, 5, 300), (5, 1), (7, 5, 300)])
    (got,) = torch.autograd.grad(ours.add(x, bias), bias, dy)
    want = reference.total(dy.detach().cpu().numpy(), (0, 2))[:, None]
    assert_same_bits(got.cpu().numpy(), want)


@pytest.mark.parametrize(("dim", "keepdim"), [(None, False), (1, True), ((0, -1), False)])
def test_sums_gradient(leaf, dim, keepdim):
    x = leaf(2, 3, 4)
    want = reference.total(x.detach().cpu().numpy(), dim, keepdim)
    assert_same_bits(ours.sum(x, dim, keepdim).detach().cpu().numpy(), want)
    check_gradients(partial(ours.sum, dim=dim, keepdim=keepdim), x)


def test_derivatives_cross_dtypes(leaf):
    x, dy = leaf(5, dtype="float16"), leaf(5).detach()
    for function in (partial(ours.astype, dtype=torch.float64), partial(ours.add, dy)):
        (dx,) = torch.autograd.grad(function(x), x, dy)
        assert_same_bits(dx.cpu().numpy(), dy.cpu().numpy().astype("float16"))
        assert torch.equal(torch.func.jvp(function, (x,), (dx,))[1], dx.double())
    check_gradients(lambda x: ours.astype(x, torch.complex128) * (1 + 2j), leaf(3))
    assert not ours.astype(x, torch.int32).requires_grad
    assert not torch.func.jvp(partial(ours.astype, dtype=torch.int32), (x,), (x,))[1].any()


def test_a_linear_operator_keeps_no_input(leaf):
    x = leaf(3)
    hidden = x * 1
    y = ours.sum(ours.add(ours.cumsum(hidden), hidden))
    hidden.zero_()
    assert torch.autograd.grad(y, x)[0].tolist() == [4, 3, 2]


def test_a_function_without_a_derivative_refuses_by_name():
    code = """if True:
        import isobit, torch
        isobit._core.elementwise["plus"], isobit.plus = 2, isobit.add
        import isobit.torch
        f, x = lambda x: isobit.torch.plus(x, 1).sum(), torch.ones(2)
        print(f(x).item())
        for transform in torch.func.grad, torch.func.jacfwd:
            try:
                transform(f)(x)
            except NotImplementedError as error:
                print(error)
    """
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert lines == ["4.0", *["isobit.torch.plus has no derivative"] * 2]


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


@pytest.mark.parametrize(
    ("a", "b", "bias"),
    [
        ((2, 4), (4, 3), (3,)),
        ((4,), (2, 4, 3), (2, 1)),
        ((2, 2, 4), (4,), (2,)),
        ((4,), (4,), ()),
    ],
)
def test_matmuls_gradients_with_a_bias_and_parts(leaf, a, b, bias):
    def linear(a, b, bias):
        return ours.matmul(a, b, bias=bias, parts=2)

    a, b, bias = leaf(*a), leaf(*b), leaf(*bias)
    torch.testing.assert_close(linear(a, b, bias), a @ b + bias)
    check_gradients(linear, a, b, bias)


@pytest.mark.parametrize("b", [(3, 5, 2), (5, 2)])
@pytest.mark.parametrize("ends", [[2, 2, 5], [3, 1, 4]])
def test_a_grouped_products_gradients(leaf, b, ends):
    a, b = leaf(5, 5), leaf(*b)
    check_gradients(partial(ours.matmul, group_ends=torch.tensor(ends, device=a.device)), a, b)


@pytest.mark.parametrize("grouped", [False, True])
def test_gradients_keep_the_tensor_core_order(leaf, grouped):
    """Each sum starts with terms that cancel, after which the two orders differ in 16 bits too."""

    def values(x):
        return x.detach().cpu().numpy()

    x, weight, dy = (leaf(40, 40, dtype="float16").detach() / 64 for _ in range(3))
    dy[:, 0], dy[0], dy[:, 2], dy[2] = 2048, 2048, 2048, 2048
    x[0], x[2], weight[:, 0], weight[:, 2] = 8, -8, 8, -8
    x, weight = x.requires_grad_(), weight.requires_grad_()
    ends = torch.tensor([40], device=x.device) if grouped else None
    b = weight[None] if grouped else weight
    y = ours.matmul(x, b, order="tensor-core", parts=2, group_ends=ends, dtype=torch.float32)
    gradients = torch.autograd.grad(y, (x, weight), dy.float())
    x, weight, dy = map(values, (x, weight, dy))
    assert_same_bits(values(y), reference.matmul(x, weight, None, "tensor-core", 2, "float32"))
    for got, factors in zip(gradients, [(dy, weight.T), (x.T, dy)], strict=True):
        assert_same_bits(values(got), reference.matmul(*factors, order="tensor-core"))
        assert (values(got) != reference.matmul(*factors)).any()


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


def test_arguments_keep_their_meaning():
    x = torch.ones(2, 3)
    assert ours.sum(x.to(torch.uint8) * 200).dtype == torch.int64
    assert ours.add(x.half(), torch.ones((), dtype=torch.float64)).dtype == torch.float16
    for kind, words, call in [
        (TypeError, "exclusive is 'False'", lambda: ours.cumsum(x, exclusive="False")),
        (TypeError, "dtype is 7", lambda: ours.cumsum(x, dtype=7)),
        (ValueError, "cannot hold exactly", lambda: ours.powc(x, 2**53 + 1)),
        (TypeError, "exponent has shape", lambda: ours.powc(x, x)),
        (ValueError, "dim is empty", lambda: ours.sum(x, ())),
        (TypeError, "no input is one", lambda: ours.add(x.int(), 1)),
        (ValueError, "axis is -2", lambda: torch.func.vmap(partial(ours.cumsum, dim=-2))(x)),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_a_meta_tensor_never_gives_unwritten_memory():
    real, meta = torch.ones(2, 2), torch.ones(2, 2, device="meta")
    for function in (ours.matmul, ours.add):
        for inputs in [(real, meta), (meta, real)]:
            with pytest.raises(ValueError, match="on cpu and meta"):
                function(*inputs)
    for function in (ours.add, ours.powc):
        assert function(real[0, 0], meta[0, 0]).is_meta


def test_tangents_survive_tracing_and_compiling():
    forward_ad, x = torch.autograd.forward_ad, torch.tensor([1.0, 2.0])
    with torch.inference_mode():
        ones = torch.ones(2, 2)

    def slope(x):
        with forward_ad.dual_level():
            y = ours.matmul(ours.powc(forward_ad.make_dual(x, x), 3), ones)
            return forward_ad.unpack_dual(y).tangent

    compiled = [torch.compile(slope, backend=b, fullgraph=True) for b in ("eager", "aot_eager")]
    assert [function(x).tolist() for function in (slope, *compiled)] == [[27, 27]] * 3
    assert torch.func.linearize(partial(ours.powc, exponent=3), x)[1](x).tolist() == [3, 24]


def test_a_nested_jvp_gives_the_second_derivative():
    x = torch.ones(1)

    def slope(x):
        return torch.func.jvp(partial(ours.powc, exponent=3), (x,), (torch.ones(1),))[1]

    assert torch.func.jvp(slope, (x,), (x,))[1].item() == 6


def loss(library, x, weight, c):
    """`library` is isobit.torch or torch, whose own operators are the reference."""
    power = ours.powc if library is ours else torch.pow
    hidden = library.add(power(library.matmul(x, weight), 2), c)
    return library.sum(power(library.cumsum(hidden, 0), c), -1)


def transforms():
    func, jacobian = torch.func, torch.autograd.functional.jacobian
    every = {"argnums": (0, 1, 2)}
    return {
        "grad": lambda f: func.grad(lambda *a: f(*a).sum(), **every),
        "jacrev": partial(func.jacrev, **every),
        "jacfwd": partial(func.jacfwd, **every),
        "hessian": partial(func.hessian, **every),
        "jacfwd twice": lambda f: func.jacfwd(func.jacfwd(f, **every), **every),
        "jacrev of jacfwd": lambda f: func.jacrev(func.jacfwd(f, **every), **every),
        "vmap of jacrev": lambda f: func.vmap(func.jacrev(f, **every), (0, None, None)),
        "vectorized": lambda f: lambda *a: jacobian(f, a, vectorize=True),
        "vectorized forward": lambda f: (
            lambda *a: jacobian(f, a, vectorize=True, strategy="forward-mode")
        ),
    }


@pytest.mark.parametrize("name", transforms())
def test_transforms_agree_with_torchs_own_operators(leaf, name):
    inputs = leaf(2, 2, 3).detach(), leaf(3, 2).detach(), leaf(low=1).detach()
    got, want = (transforms()[name](partial(loss, each))(*inputs) for each in (ours, torch))
    torch.testing.assert_close(got, want, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (ours.add, [(3, 1), (4,)]),
        (ours.matmul, [(5,), (2, 5, 3)]),
        (lambda x, bias: ours.matmul(x, x[0], bias=bias, parts=2), [(2, 4, 4), (4,)]),
        (ours.powc, [(2, 3), ()]),
        (lambda x, c: ours.add(x, ours.astype(c, torch.float64) / 3), [(50,), ()]),
        (lambda x, c: ours.add(ours.cumsum(x, 0), ours.cumsum(c)), [(40, 2), ()]),
        (lambda x, c: ours.add(ours.sum(x, 0), ours.sum(c)), [(40, 2), ()]),
    ],
)
@pytest.mark.parametrize("dims", [(0, None), (None, -1), (-1, 0)])
def test_vmap_gives_each_slice_its_own_bits(leaf, function, shapes, dims):
    slices = [leaf(3, *shape, low=0.1, dtype="float32").detach() for shape in shapes]
    pairs = list(zip(slices, dims, strict=True))
    got = torch.func.vmap(function, dims)(
        *[x[0] if d is None else x.movedim(0, d) for x, d in pairs]
    )
    want = [function(*[x[0 if d is None else i] for x, d in pairs]) for i in range(3)]
    assert torch.equal(got, torch.stack(want))


@pytest.mark.parametrize("mode", ["real", "fake", "symbolic"])
def test_a_trace_replays_on_other_values(leaf, mode):
    from torch.fx.experimental.proxy_tensor import make_fx

    function = torch.func.grad_and_value(lambda x, w, c: ours.sum(loss(ours, x, w, c)), (0, 1, 2))
    first, second = ([leaf(*s, low=1).detach() for s in [(2, 3), (3, 4), ()]] for _ in range(2))
    graph = make_fx(function, tracing_mode=mode)(*first)
    torch.testing.assert_close(graph(*second), function(*second), rtol=0, atol=0)


def model(x, weight):
    hidden = ours.add(ours.powc(ours.matmul(x, weight), 2), ours.sum(weight, 0))
    return ours.astype(ours.cumsum(ours.add(hidden, 0.5), reverse=True), torch.float64)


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
