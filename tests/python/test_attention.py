"""Attention against its definition, against float64, and against itself in other shapes."""

import ml_dtypes
import numpy as np
import pytest

import attention_reference
import isobit
import reference
from isobit._attention import gradients
from reference import assert_same_bits

KINDS = [
    ("float32", "fma"),
    ("float64", "fma"),
    ("bfloat16", "tensor-core"),
    ("float16", "tensor-core"),
    ("bfloat16", "fma"),
    ("float16", "fma"),
]
each_kind = pytest.mark.parametrize(("dtype", "order"), KINDS)
usual_kinds = pytest.mark.parametrize(("dtype", "order"), KINDS[:4])


@pytest.fixture(params=["numpy", "cuda"])
def home(request, home_of):
    return home_of(request.param)


def work_of(dtype):
    return "float64" if dtype == "float64" else "float32"


def normal(source, dtype, *shape):
    return source.standard_normal(shape, "f4" if dtype != "float64" else "f8").astype(dtype)


def factors(source, dtype, batch, heads, key_heads, queries, slots, size, value_size=None):
    shapes = [(heads, queries, size), (key_heads, slots, size)]
    shapes += [(key_heads, slots, value_size or size)]
    return [normal(source, dtype, batch, *shape) for shape in shapes]


def placed(home, options):
    return {name: home.put(x) if isinstance(x, np.ndarray) else x for name, x in options.items()}


def attend(home, q, k, v, **options):
    """y and lse, in the work's dtype."""
    arrays = map(home.put, (q, k, v))
    options = placed(home, options) | {"dtype": work_of(q.dtype), "return_lse": True}
    return [home.get(x) for x in isobit.attention(*arrays, **options)]


def differentiate(home, dy, y, lse, q, k, v, **options):
    """dq, dk, dv and, for a float mask, dmask, in the work's dtype."""
    shapes = {"dq": q.shape, "dk": k.shape, "dv": v.shape}
    if options.get("mask") is not None and options["mask"].dtype != bool:
        shapes["dmask"] = (*q.shape[:3], k.shape[2])
    outputs = {name: home.put(np.full(shape, 7, lse.dtype)) for name, shape in shapes.items()}
    gradients(*map(home.put, (dy, y, lse, q, k, v)), **placed(home, options), **outputs)
    return [home.get(x) for x in outputs.values()]


def assert_all_same(got, want):
    for pair in zip(got, want, strict=False):
        assert_same_bits(*pair)


def random_options(source, dtype, batch, heads, queries, slots):
    options = {"causal": bool(source.integers(2))}
    if source.integers(3) == 0:
        options["window"] = int(source.integers(1, slots + 2))
    if source.integers(3) == 0:
        options["scale"] = float(source.choice([0, -0.4, 3]))
    if source.integers(2):
        options["starts"] = source.integers(-1100, slots // 3 + 1, batch)
    if source.integers(2):
        ends = source.integers(slots // 2, slots + 3, batch)
        options["lengths"] = (ends - options.get("starts", 0)).astype("i4")
    if source.integers(2):
        shape = [n if source.integers(3) else 1 for n in (batch, heads, queries)]
        shows = source.random((*shape, slots)) < 0.8
        shows[..., : source.integers(slots // 2 + 1)] = False
        kind = str(source.choice(["bool", dtype, "float32"]))
        hidden = (
            None if kind == "bool" else source.choice([-np.inf, float(ml_dtypes.finfo(kind).min)])
        )
        added = source.standard_normal(shows.shape)
        options["mask"] = shows if kind == "bool" else np.where(shows, added, hidden).astype(kind)
    return options


# (batch, heads, key heads, queries, slots, size, value size)
SHAPES = [
    (2, 4, 2, 5, 150, 3, 5),
    (1, 1, 1, 37, 45, 33, 17),
    (1, 2, 1, 2, 2200, 2, 3),
    (1, 2, 1, 1060, 2, 2, 1),
    (1, 1, 1, 3, 9, 256, 250),
]


@each_kind
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_both_passes_follow_the_definition(home, dtype, order, shape):
    source = np.random.default_rng([KINDS.index((dtype, order)), *shape])
    q, k, v = factors(source, dtype, *shape)
    options = random_options(source, dtype, *q.shape[:3], k.shape[2]) | {"order": order}
    if q.shape[2] > 1000:  # or most queries would see nothing
        options |= {"causal": False, "window": None}
    y, lse = want = attention_reference.attention(q, k, v, **options)
    assert_all_same(attend(home, q, k, v, **options), want)
    rounded = isobit.attention(*map(home.put, (q, k, v)), **placed(home, options))
    assert_same_bits(home.get(rounded), reference.astype(y, dtype))

    arguments = normal(source, dtype, *y.shape), y.astype(source.choice([dtype, y.dtype])), lse
    options["dlse"] = normal(source, lse.dtype, *lse.shape) if source.integers(2) else None
    want = attention_reference.gradients(*arguments, q, k, v, **options)
    assert_all_same(differentiate(home, *arguments, q, k, v, **options), want)


@usual_kinds
@pytest.mark.parametrize("seed", range(3))
def test_special_values_follow_the_definition(home, dtype, order, seed):
    source = np.random.default_rng(seed)
    q, k, v = factors(source, dtype, 1, 2, 2, 24, 40, 3)
    dy, info = normal(source, dtype, *q.shape), ml_dtypes.finfo(dtype)
    specials = [np.nan, np.inf, -np.inf, -0.0, info.max, info.smallest_subnormal]
    for x in (q, k, v, dy):
        x.flat[source.integers(x.size, size=3)] = source.choice(specials, 3)
    mask = np.where(source.random((24, 40)) < 0.3, 0.5, -np.inf).astype(dtype)
    mask[seed, seed] = specials[seed]
    options = {"mask": mask, "causal": True, "order": order}
    want = attention_reference.attention(q, k, v, **options)
    assert 0.3 < np.isfinite(want[0]).mean() < 1
    assert_all_same(attend(home, q, k, v, **options), want)
    assert_all_same(
        differentiate(home, dy, *want, q, k, v, **options),
        attention_reference.gradients(dy, *want, q, k, v, **options),
    )


# ---- What a query's bits do not depend on ----


@usual_kinds
def test_prefill_chunks_and_decode_agree(home, dtype, order):
    q, k, v = factors(np.random.default_rng(0), dtype, 1, 2, 1, 700, 700, 64)
    whole = attend(home, q, k, v, causal=True, order=order)
    for count, step in [(97, 97), (1, 1 if dtype == "float32" else 13)]:
        for at in range(0, 700, step):
            cache = k[:, :, : at + count], v[:, :, : at + count]
            part = attend(home, q[:, :, at : at + count], *cache, causal=True, order=order)
            assert_all_same(part, [x[:, :, at : at + count] for x in whole])


class Sequence:
    """The last queries of a sequence, with their results when it is alone and tightly packed."""

    def __init__(self, home, dtype, order, seed, window=False):
        self.source = source = np.random.default_rng(seed)
        self.length, self.queries = int(source.integers(1100, 2400)), int(source.integers(1, 70))
        size = [64, 128, int(source.integers(1, 40))][seed % 3]
        self.q, self.k, self.v = factors(source, dtype, 1, 4, 2, self.queries, self.length, size)
        self.window = int(source.integers(1, 1050)) if window else None
        self.options = {"order": order, "window": self.window}
        self.want = attend(home, self.q, self.k, self.v, causal=True, **self.options)

    def padded(self, before, after):
        pads = [(0, 0), (0, 0), (before, after), (0, 0)]
        return [np.pad(x, pads, constant_values=np.nan) for x in (self.k, self.v)]

    def shows(self, before, after):
        places = np.arange(-before, self.length + after)
        return (places >= 0) & (places <= np.arange(self.length)[-self.queries :, None])

    def pad(self):
        return int(self.source.integers(1, 300))


some_seeds = pytest.mark.parametrize("seed", range(3))


@usual_kinds
@some_seeds
def test_padding_changes_nothing(home, dtype, order, seed):
    s = Sequence(home, dtype, order, seed)
    before, after = s.pad(), s.pad()
    shows, lowest = s.shows(before, after), ml_dtypes.finfo(dtype).min
    for options in [
        {"causal": True, "starts": np.array([before]), "lengths": np.array([s.length], "i4")},
        {"mask": shows},
        {"mask": np.where(shows, 0, lowest).astype(dtype)},
        {"mask": np.where(shows, 0, -np.inf).astype("f4"), "starts": np.array([before])},
        {"mask": shows[-1], "causal": True, "lengths": np.array([before + s.length])},
    ]:
        assert_all_same(attend(home, s.q, *s.padded(before, after), **options, **s.options), s.want)


@usual_kinds
@some_seeds
def test_the_batch_and_the_grouping_of_heads_change_nothing(home, dtype, order, seed):
    s = Sequence(home, dtype, order, seed, window=seed == 1)
    pads = [s.pad() for _ in range(3)]
    k, v = (np.concatenate(x) for x in zip(*(s.padded(n, 300 - n) for n in pads), strict=True))
    q, lengths = np.concatenate([-s.q, s.q, s.q]), np.array([s.length, s.length, 0])
    options = s.options | {"causal": True, "starts": np.array(pads), "lengths": lengths}
    y, lse = attend(home, q, k.repeat(2, 1), v.repeat(2, 1), **options)
    assert_all_same([y[1:2], lse[1:2]], s.want)
    assert not y[2].any()
    assert (lse[2] == -np.inf).all()
    one = attend(home, s.q[:, 3:], s.k[:, 1:], s.v[:, 1:], causal=True, **s.options)
    assert_all_same(one, [x[:, 3:] for x in s.want])


@usual_kinds
@some_seeds
def test_a_nan_that_only_later_queries_see_changes_nothing(home, dtype, order, seed):
    s = Sequence(home, dtype, order, seed)
    later = int(s.source.integers(1, 40))
    q = np.pad(s.q, [(0, 0), (0, 0), (0, later), (0, 0)])
    y, lse = attend(home, q, *s.padded(0, later), causal=True, **s.options)
    assert_all_same([y[:, :, :-later], lse[:, :, :-later]], s.want)
    assert np.isnan(y[:, :, -later:]).all()


@usual_kinds
@some_seeds
def test_a_cache_that_is_cut_to_its_window_changes_nothing(home, dtype, order, seed):
    s = Sequence(home, dtype, order, seed, window=True)
    unseen = max(0, s.length - s.queries - s.window + 1)
    s.k[:, :, :unseen] = s.v[:, :, :unseen] = np.nan
    cut = int(s.source.integers(unseen + 1))
    cache, starts = (s.k[:, :, cut:], s.v[:, :, cut:]), np.array([-cut])
    assert_all_same(attend(home, s.q, *cache, causal=True, starts=starts, **s.options), s.want)
    near = np.arange(s.length)[-s.queries :, None] - np.arange(s.length) < s.window
    mask = (s.shows(0, 0) & near)[:, cut:]
    assert_all_same(attend(home, s.q, *cache, mask=mask, starts=starts, order=order), s.want)


@usual_kinds
@pytest.mark.parametrize(("seed", "page_size"), list(enumerate([16, 256, 7, 1, 64])))
def test_paging_changes_nothing(home, dtype, order, seed, page_size):
    s = Sequence(home, dtype, order, seed, window=seed == 4)
    before = s.pad() if seed % 2 else 0
    after = -(before + s.length) % page_size + page_size
    count = (before + s.length + after) // page_size
    pages = s.source.permutation(count)
    k, v = (
        x[0].reshape(2, count, page_size, -1).swapaxes(0, 1)[np.argsort(pages)]
        for x in s.padded(before, after)
    )
    pages[-1] = 2**31 - 1
    if s.window:
        pages[: max(0, s.length - s.queries - s.window + 1) // page_size] = -1
    options = {"starts": np.array([before]), "lengths": np.array([s.length])}
    options |= {"pages": pages[None].astype("i4"), "causal": True}
    assert_all_same(attend(home, s.q, k, v, **options, **s.options), s.want)


@usual_kinds
def test_a_page_that_does_not_exist_is_hidden(home, dtype, order):
    q, k, v = factors(np.random.default_rng(0), dtype, 1, 2, 1, 3, 160, 64)
    pages = np.array([[0, -1, 2, 10, 4, 5, -(2**63), 7, 8, 9]])
    paged = (x.reshape(10, 1, 16, 64) for x in (k, v))
    want = attend(home, q, k, v, mask=(pages[0] == np.arange(10)).repeat(16), order=order)
    assert_all_same(attend(home, q, *paged, pages=pages, order=order), want)


@usual_kinds
@some_seeds
def test_padding_changes_no_gradient(home, dtype, order, seed):
    s = Sequence(home, dtype, order, seed)
    before, after = s.pad(), s.pad()
    arguments = normal(s.source, dtype, *s.q.shape), *s.want, s.q
    want = differentiate(home, *arguments, s.k, s.v, causal=True, order=order)
    mask = s.shows(before, after)
    dq, *others = differentiate(home, *arguments, *s.padded(before, after), mask=mask, order=order)
    assert_same_bits(dq, want[0])
    for got, tight in zip(others, want[1:], strict=True):
        assert_same_bits(got, np.pad(tight, [(0, 0), (0, 0), (before, after), (0, 0)]))


@pytest.mark.parametrize("threads", [2, 7])
def test_the_number_of_threads_changes_nothing(home_of, threads):
    home, source = home_of("numpy"), np.random.default_rng(threads)
    q, k, v = factors(source, "float32", 1, 3, 1, 2100, 2300, 8)
    dy, options, results = normal(source, "float32", *q.shape), {"causal": True, "window": 1500}, []
    try:
        for count in (1, threads):
            isobit.set_num_threads(count)
            y, lse = attend(home, q, k, v, **options)
            decoded = attend(home, q[:, :, -9:], k, v, **options)
            results += [[y, *decoded, *differentiate(home, dy, y, lse, q, k, v, **options)]]
    finally:
        isobit.set_num_threads(0)
    assert_all_same(*results)


def test_strided_read_only_and_unaligned_arrays_change_nothing():
    q, k, v = factors(np.random.default_rng(0), "float32", 2, 4, 2, 33, 200, 24)
    want = isobit.attention(q, k, v, causal=True)
    tokens_first = np.ascontiguousarray(q.swapaxes(1, 2)).swapaxes(1, 2)
    unaligned = np.frombuffer(b"\0" + v.tobytes(), "f4", offset=1).reshape(v.shape)
    flipped = k[:, :, ::-1, ::-1].copy(order="F")[:, :, ::-1, ::-1]
    assert_same_bits(isobit.attention(tokens_first, flipped, unaligned, causal=True), want)
    out = np.zeros(want.shape, "f4", order="F")
    assert isobit.attention(q, k, v, causal=True, order="FMA", out=out) is out
    assert_same_bits(out, want)


# ---- Known answers and accuracy ----


@each_kind
@pytest.mark.parametrize(
    ("queries", "values", "options", "want"),
    [
        (3, [9, 2, 4], {"mask": np.array([False, True, True])}, [0, 2, 3]),
        (3, [9, 2, 4], {"starts": np.array([1])}, [0, 2, 3]),
        (2, [2, 4, 6, 8], {}, [4, 5]),
        (3, [2, 4], {}, [0, 2, 3]),
        (2, [], {}, [0, 0]),
        (0, [2], {}, []),
        (3, [2, 4, 8], {"window": 2}, [2, 3, 6]),
        (3, [2, 4, 6], {"window": 2, "causal": False}, [3, 4, 5]),
        (2, [2, 4], {"lengths": np.array([3])}, [3, 3]),
        (2, [2, 4], {"starts": np.array([-(2**63)])}, [2, 3]),
        (1, [2, 4], {"starts": np.array([2**63 - 1]), "lengths": np.array([2**63 - 1])}, [0]),
    ],
)
def test_equal_scores_give_the_mean_of_what_is_seen(
    home, dtype, order, queries, values, options, want
):
    v = np.array(values, dtype).reshape(1, 1, -1, 1)
    q, options = np.zeros((1, 1, queries, 1), dtype), {"causal": True, "order": order} | options
    assert attend(home, q, np.zeros_like(v), v, **options)[0].ravel().tolist() == want


def exact(dy, q, k, v, causal):
    """y, lse, dq, dk and dv in float64, for heads that are not grouped."""
    dy, q, k, v = (x.astype(float) for x in (dy, q, k, v))
    scale, seen = q.shape[3] ** -0.5, np.tri(q.shape[2], k.shape[2], dtype=bool) | (not causal)
    scores = np.where(seen, q @ k.mT * scale, -np.inf)
    lse = np.logaddexp.reduce(scores, -1)
    p = np.exp(scores - lse[..., None])
    y = p @ v
    ds = p * (dy @ v.mT - (dy * y).sum(-1, keepdims=True)) * scale
    return y, lse, ds @ k, ds.mT @ q, p.mT @ dy


def error(got, want):
    return np.linalg.norm(got.astype(float) - want) / np.linalg.norm(want)


@pytest.mark.parametrize(("dtype", "bound"), [("float32", 2e-6), ("float64", 1e-14)])
@pytest.mark.parametrize(("causal", "size"), [(True, 64), (False, 256)])
def test_wide_types_are_near_the_exact_result(home, dtype, bound, causal, size):
    source = np.random.default_rng(size)
    q, k, v = factors(source, dtype, 1, 1, 1, 1100, 1100, size)
    dy, got = normal(source, dtype, *q.shape), attend(home, q, k, v, causal=causal)
    got += differentiate(home, dy, *got, q, k, v, causal=causal)
    assert max(map(error, got, exact(dy, q, k, v, causal))) < bound


@pytest.mark.parametrize(("dtype", "order"), KINDS[2:])
@pytest.mark.parametrize(("spread", "size"), [(1, 128), (4, 64)])
def test_the_error_is_near_that_of_torchs_flash_kernel(home, torch, dtype, order, spread, size):
    source, on_gpu = np.random.default_rng(spread), home.device == "cuda"
    length = 2048 if on_gpu else 300
    q, k, v = factors(source, dtype, 1, 2, 2, length, length, size)
    q, dy = q * q.dtype.type(spread), normal(source, dtype, *q.shape)
    y, lse = attend(home, q, k, v, causal=True, order=order)
    y = y.astype(dtype)
    ours = [y, *differentiate(home, dy, y, lse, q, k, v, causal=True, order=order)]

    there = type(home)(torch, home.device)
    inputs = [there.put(x).requires_grad_() for x in (q, k, v)]
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
        flash = torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=True)
    theirs = [flash.detach(), *torch.autograd.grad(flash, inputs, there.put(dy))]
    y, _, *slopes = exact(dy, q, k, v, causal=True)
    for got, other, want in zip(ours, theirs, [y, *slopes], strict=True):
        assert error(got.astype(dtype), want) <= 1.2 * error(there.get(other), want)


@usual_kinds
def test_a_dominant_first_key_leaves_the_others_their_share(home, dtype, order):
    """The others have half of the weight, and each has 2^-18 of it."""
    count = 131072
    q, k = np.ones((1, 1, 1, 1), dtype), np.zeros((1, 1, count, 1), dtype)
    v = np.random.default_rng(0).uniform(1, 2, (1, 1, count, 2)).astype(dtype)
    k[0, 0, 0], v[0, 0, 0] = 11.75, [1, 0]
    y, lse = attend(home, q, k, v, order=order)
    want = exact(y, q, k, v, causal=False)
    bound = {"float64": 1e-12, "float32": 2e-6}.get(dtype, 1e-4)
    assert error(y, want[0]) < bound
    assert error(lse, want[1]) < bound


@each_kind
@pytest.mark.parametrize("scale", [1e4, 1e10, -1e20, 1e35])
def test_huge_scores_choose_the_best_key(home, dtype, order, scale):
    source = np.random.default_rng(0)
    q, k, v = factors(source, dtype, 1, 1, 1, 20, 1300, 64)
    best = (q.astype(float) @ k.astype(float).mT * scale).argmax(-1)
    y, lse = attend(home, q, k, v, scale=scale, order=order)
    np.testing.assert_array_equal(y, v[:, :, best[0, 0]].astype(y.dtype))
    assert np.isfinite(lse).all()
    dv = differentiate(home, np.ones_like(q), y, lse, q, k, v, scale=scale, order=order)[2]
    np.testing.assert_allclose(
        dv[0, 0, :, 0], np.bincount(best.ravel(), minlength=1300), 0.01, 1e-9
    )


X = np.zeros((2, 4, 3, 8), "f4")


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        ({"q": X[0]}, ValueError, r"\(batch, heads, length, size\)"),
        ({"k": X[0]}, ValueError, r"k has shape \(4, 3, 8\)"),
        ({"k": X[:, :3], "v": X[:, :3]}, ValueError, "q has 4 heads and k has 3"),
        ({"k": X[..., :5]}, ValueError, r"it must be \(2, 4, 3, 8\)"),
        ({"v": X[:, :, :2]}, ValueError, r"v has shape \(2, 4, 2, 8\)"),
        ({"v": np.zeros((2, 4, 3, 257), "f4")}, ValueError, "from 1 to 256"),
        ({"v": X.astype("f2")}, TypeError, "v is float16"),
        ({"q": X.astype("i4")}, TypeError, "q is int32"),
        ({"q": [1.0]}, TypeError, "q is a list"),
        ({"mask": np.ones((3, 4), bool)}, ValueError, r"broadcast to \(2, 4, 3, 3\)"),
        ({"mask": np.ones(3, "i4")}, TypeError, "mask is int32"),
        ({"mask": np.ones(3)}, TypeError, "no wider than float32"),
        ({"starts": np.zeros(3, int)}, ValueError, r"starts has shape \(3\)"),
        ({"lengths": np.zeros(2)}, TypeError, "lengths is float64"),
        ({"pages": np.zeros(2, int)}, ValueError, r"pages has shape \(2\)"),
        ({"window": 0}, ValueError, "window is 0"),
        ({"scale": np.nan}, ValueError, "scale is nan"),
        ({"scale": 1e39}, ValueError, "scale is 1e.39"),
        ({"order": "tensor-core"}, TypeError, "takes float16 and bfloat16"),
        ({"order": "fast"}, ValueError, "order is 'fast'"),
        ({"causal": "yes"}, TypeError, "causal is 'yes'"),
        ({"dtype": "float16"}, TypeError, "y is float16"),
        ({"out": X}, ValueError, "overlaps q"),
    ],
)
def test_bad_arguments_are_named(changes, kind, words):
    with pytest.raises(kind, match=words):
        isobit.attention(**{"q": X, "k": X, "v": X} | changes)
