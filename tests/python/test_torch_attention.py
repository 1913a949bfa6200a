"""isobit.torch.attention, against PyTorch's own operators in float64."""

import math
from functools import partial

import pytest

import isobit

torch = pytest.importorskip("torch")
ours = pytest.importorskip("isobit.torch")

from test_torch_functions import derivatives, gradients  # noqa: E402
from test_torch_norms import assert_equal, backward, normals  # noqa: E402

SHAPES = [(2, 2, 2, 2), (2, 1, 3, 2), (2, 1, 3, 1)]


def both(q, k, v, mask=None, **options):
    """y, with lse as its last column."""
    y, lse = ours.attention(q, k, v, mask=mask, return_lse=True, **options)
    return torch.cat([y, ours.astype(lse[..., None], y.dtype)], -1)


def peer(q, k, v, mask=0, *, causal=False, window=math.inf, scale=None):
    ahead = torch.arange(k.shape[2]) - torch.arange(k.shape[2] - q.shape[2], k.shape[2])[:, None]
    hidden = (ahead.abs() >= window) | ((ahead > 0) & causal)
    x = (q @ k.mT * (scale or q.shape[3] ** -0.5) + mask).masked_fill(hidden, -math.inf)
    return torch.cat([x.softmax(-1) @ v, x.logsumexp(-1, True)], -1)


@pytest.mark.parametrize(
    ("mask", "options"), [([], {"causal": True}), ([(2, 1, 3)], {"window": 2, "scale": -0.7})]
)
def test_two_orders_of_derivatives_are_pytorchs(mask, options):
    inputs = normals(SHAPES + mask)
    got, want = (derivatives(partial(f, **options), inputs) for f in (both, peer))
    torch.testing.assert_close(got, want, rtol=1e-10, atol=1e-11)


def test_derivatives_agree_with_finite_differences():
    function = partial(ours.attention, starts=torch.tensor([2, 0]), lengths=torch.tensor([1, 2]))

    def masked(q, k, v, mask):
        return function(q, k, v, mask=mask, causal=True)

    inputs = [x.requires_grad_() for x in normals([*SHAPES, (2, 3)])]
    checks = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(masked, inputs, check_forward_ad=True, **checks)
    assert torch.autograd.gradgradcheck(masked, inputs, check_fwd_over_rev=True, **checks)


def test_nan_in_padding_reaches_no_derivative():
    def padded(q, k, v):
        k, v = (torch.nn.functional.pad(x, (0, 0, 2, 0), value=math.nan) for x in (k, v))
        return both(q, k, v, torch.arange(5) >= 2)

    inputs = normals(SHAPES)
    torch.testing.assert_close(derivatives(padded, inputs), derivatives(both, inputs))


@pytest.mark.parametrize("shape", [(2, 1, 1, 530), (530,), (1, 2, 520, 530), (2, 2, 520, 1)])
@pytest.mark.parametrize("options", [{}, {"causal": True}, {"window": 40}])
def test_a_masks_gradient_is_the_sum_of_the_scores(shape, options):
    q, k, v, mask, dy = normals([(2, 2, 520, 3), *[(2, 1, 530, 3)] * 2, shape, (2, 2, 520, 4)])
    function = partial(both, lengths=torch.tensor([530, 300]), **options)
    *others, dmask = backward(function, dy, q, k, v, mask)
    *want, whole = backward(function, dy, q, k, v, mask.expand(2, 2, 520, 530))
    shape = (1,) * (4 - mask.ndim) + shape
    for axes in ([2] if shape[2] == 1 else []), [d for d in range(4) if shape[d] == 1]:
        whole = isobit.sum(whole, axes, keepdims=True)
    assert_equal([*others, dmask], [*want, whole.reshape(mask.shape)])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_derivatives_have_the_same_bits_on_a_card(cuda, dtype):
    function, shapes = partial(both, causal=True), [*SHAPES, (2, 1, 3)]
    assert_equal(*(derivatives(function, normals(shapes, dtype, d)) for d in ("cuda", "cpu")))


def test_gradients_have_the_same_bits_however_they_are_asked_for():
    dy, *inputs = normals([(2, 2, 2, 2), *SHAPES, (3,)], torch.bfloat16)
    want = backward(both, dy, *inputs)
    assert_equal(backward(both, dy, *inputs, create_graph=True), want)
    assert_equal(torch.func.vjp(both, *inputs)[1](dy), want)
    compiled = torch.compile(both, backend="aot_eager", fullgraph=True, dynamic=True)
    assert_equal(backward(compiled, dy, *inputs), want)


@pytest.mark.parametrize("count", [3, 4])
def test_vmap_gives_each_slice_its_own_bits(count):
    def everything(*inputs):
        function = partial(both, mask=inputs[3]) if count == 3 else both
        return function(*inputs[:count]), *gradients(function, *inputs[:count])

    batches = normals([(3, *shape) for shape in [*SHAPES, (2, 3)]], torch.bfloat16)
    for batched in range(4):
        dims = tuple(0 if k == batched else None for k in range(4))
        inputs = [x if k == batched else x[0] for k, x in enumerate(batches)]
        got = torch.func.vmap(everything, dims)(*inputs)
        inputs[batched] = inputs[batched][2]
        assert_equal([x[2] for x in got], everything(*inputs))


def test_a_float32_result_has_gradients_of_the_inputs_dtype():
    dy, *inputs = normals([(2, 2, 2, 1), *SHAPES], torch.bfloat16)
    got = backward(partial(ours.attention, dtype=torch.float32), dy.float(), *inputs)
    torch.testing.assert_close(got, backward(ours.attention, dy, *inputs), rtol=0.05, atol=0.01)


def test_a_paged_cache_runs_but_has_no_gradient():
    q, k, v = normals(SHAPES)
    y = ours.attention(q.requires_grad_(), k, v, pages=torch.tensor([[1], [0]]))
    assert_equal([y], [ours.attention(q, k.flip(0), v.flip(0))])
    with pytest.raises(NotImplementedError, match="paged cache"):
        y.sum().backward()


def test_meta_tensors_give_the_shapes():
    y, lse = ours.attention(*normals(SHAPES, torch.float16, "meta"), return_lse=True)
    assert (y.shape, y.dtype) == ((2, 2, 2, 1), torch.float16)
    assert (lse.shape, lse.dtype) == ((2, 2, 2), torch.float32)
