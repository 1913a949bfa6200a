"""index_add from Python, and its derivatives in isobit.torch."""

from functools import partial

import numpy as np
import pytest

import index_reference
import isobit
from reference import assert_same_bits


def case(shape, axis, count, dtype="float32"):
    source = np.random.default_rng(count)
    sizes = [count if d == axis % len(shape) else n for d, n in enumerate(shape)]
    x, values = (source.normal(size=s) * 2 ** source.uniform(0, 5, s) for s in (shape, sizes))
    index = source.zipf(1.5, count) % shape[axis]
    return x.astype(dtype), index, values.astype(dtype)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "int8", "int64"])
@pytest.mark.parametrize(
    ("shape", "axis", "count"),
    [((9,), 0, 3000), ((40, 64), 0, 500), ((3, 20, 17), 1, 100), ((30, 5), -1, 90), ((4, 2), 0, 0)],
)
def test_it_follows_its_definition_in_place(home, dtype, shape, axis, count):
    x, index, values = case(shape, axis, count, dtype)
    table = home.put(x)
    assert isobit.index_add(table, home.put(index), home.put(values), axis) is table
    assert_same_bits(home.get(table), index_reference.index_add(x, index, values, axis))


def test_one_slot_gets_the_sum_and_complex_parts_are_summed_apart(home):
    _, _, values = case((1, 6), 0, 1001)
    values = values.view(np.complex64)
    x, index = home.put(np.zeros((1, 3), np.complex64)), home.put(np.zeros(1001, np.int32))
    got = home.get(isobit.index_add(x, index, home.put(values)))
    assert_same_bits(got[0].view("f4"), isobit.sum(values.view("f4"), 0))


def test_inputs_may_be_read_only_unaligned_swapped_or_repeated():
    index = np.frombuffer(b"\0" + np.array([2, 0, 2], ">i4").tobytes(), ">i4", offset=1)
    x = np.zeros(6)
    isobit.index_add(x[::-2], index, np.broadcast_to(1.0, 3))
    assert x.tolist() == [0, 2, 0, 0, 0, 1]


def test_an_index_out_of_range_raises_or_sets_the_status(home):
    x, values = home.put([1, 2]), home.put([10, 20, 30])
    status = home.put(np.array(7))
    for wrong in (2, -1):
        index = home.put(np.array([0, wrong, 9]))
        with pytest.raises(ValueError, match=rf"index\[1\] is {wrong}.*less than 2"):
            isobit.index_add(x, index, values)
        isobit.index_add(x, index, values, status=status)
        assert (home.get(status), home.get(x).tolist()) == (2, [1, 2])
    for count in (0, 3):
        status[...] = 7
        isobit.index_add(x, home.put(np.ones(count, int)), values[:count], status=status)
        assert home.get(status) == 0
    assert home.get(x).tolist() == [1, 62]


def test_bad_arguments_are_named():
    x, index, values = np.zeros((2, 3)), np.array([0]), np.ones((1, 3))
    frozen = np.broadcast_to(x, x.shape)
    for kind, words, arguments, options in [
        (ValueError, "x is read-only", (frozen, index, values), {}),
        (TypeError, "x is a NoneType", (None, index, values), {}),
        (TypeError, "index is a list", (x, [0], values), {}),
        (TypeError, "index is float64", (x, index * 1.0, values), {}),
        (TypeError, "values is float32", (x, index, values.astype("f4")), {}),
        (TypeError, "x is bool", (x > 0, index, values > 0), {}),
        (ValueError, r"values has shape \(1, 3\).*must be \(2, 1\)", (x, index, values, 1), {}),
        (ValueError, "x overlaps values", (x, index, x[:1]), {}),
        (ValueError, "must have an axis", (np.zeros(()), index, values), {}),
        (ValueError, "is read-only", (x, index, values), {"status": np.broadcast_to(0, ())}),
        (TypeError, "status is int32", (x, index, values), {"status": np.zeros(1, "i4")}),
    ]:
        with pytest.raises(kind, match=words):
            isobit.index_add(*arguments, **options)
    assert not x.any()


# ---- isobit.torch ----


@pytest.fixture
def ours(torch):
    return pytest.importorskip("isobit.torch")


@pytest.fixture(params=["cpu", "cuda"])
def put(request, torch):
    request.getfixturevalue("cuda" if request.param == "cuda" else "torch")
    return lambda *arrays: [torch.tensor(each, device=request.param) for each in arrays]


@pytest.mark.parametrize("dim", [0, -1])
def test_its_derivatives_match_finite_differences(torch, ours, put, dim):
    x, index, source = put(*case((3, 4), dim, 5, "float64"))
    inputs = x.requires_grad_(), source.requires_grad_()

    def function(x, source):
        return ours.index_add(x, dim, index, source)

    torch.testing.assert_close(function(x, source), torch.index_add(x, dim, index, source))
    modes = ("check_forward_ad", "check_batched_grad", "check_batched_forward_grad")
    assert torch.autograd.gradcheck(function, inputs, **dict.fromkeys(modes, True))
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True)
    ops, dim = torch.ops.isobit, dim % 2
    for op, arguments in [(ops.index_add, (source,)), (ops.index_select, ())]:
        results = torch.library.opcheck(op.default, (x, dim, index, *arguments))
        assert set(results.values()) == {"SUCCESS"}


def test_a_second_derivative_adds_in_isobits_order_too(torch, ours, put):
    arrays = case((5, 3), 0, 999)
    x, index, source = put(*arrays)
    dy = x.clone().requires_grad_()
    y = ours.index_add(x, 0, index, source.requires_grad_())
    assert_same_bits(y.detach().cpu().numpy(), index_reference.index_add(*arrays))
    x.zero_()  # only the index is kept
    (dsource,) = torch.autograd.grad(y, source, dy, create_graph=True)
    assert torch.equal(dsource, dy[index])
    (got,) = torch.autograd.grad(dsource, dy, source)
    want = index_reference.index_add(np.zeros_like(arrays[0]), *arrays[1:])
    assert_same_bits(got.cpu().numpy(), want)


@pytest.mark.parametrize("dims", [(0, None, None), (None, None, 0), (None, 0, None), (0, 0, 0)])
def test_vmap_gives_each_slice_its_own_bits(torch, ours, put, dims):
    slices = [torch.stack([a, a.flip(0)]) for a in put(*case((4, 3), 1, 50))]
    pairs = list(zip(slices, dims, strict=True))

    def function(x, index, source):
        return ours.index_add(x, 1, index, source)

    got = torch.func.vmap(function, dims)(*[a[0] if d is None else a for a, d in pairs])
    want = [function(*[a[0 if d is None else i] for a, d in pairs]) for i in range(2)]
    assert torch.equal(got, torch.stack(want))


def test_it_compiles_and_names_bad_arguments(torch, ours, put):
    x, index, source = put(*case((4, 3), 0, 50))
    compiled = torch.compile(ours.index_add, backend="aot_eager", fullgraph=True)
    assert torch.equal(compiled(x, 0, index, source), ours.index_add(x, 0, index, source))
    for words, arguments in [
        (r"index\[0\] is 4", (0, index * 0 + 4, source)),
        ("source has shape", (1, index, source)),
        ("dim is 2", (2, index, source)),
    ]:
        with pytest.raises(ValueError, match=words):
            ours.index_add(x, *arguments)


def test_a_cuda_graph_captures_it(cuda, ours):
    arrays = case((50, 64), 0, 700)
    x, index, values = (cuda.tensor(each, device="cuda") for each in arrays)
    add = partial(ours.index_add, x, 0, index, values)
    add()
    graph = cuda.cuda.CUDAGraph()
    with cuda.cuda.graph(graph):
        got = add()
    index.copy_(index.flip(0))
    graph.replay()
    want = index_reference.index_add(arrays[0], arrays[1][::-1], arrays[2])
    assert_same_bits(got.cpu().numpy(), want)
