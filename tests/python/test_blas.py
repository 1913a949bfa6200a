"""Each routine against NumPy, in random layouts. Small integers make every order of sums exact."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from isobit import blas

DTYPES = ["float32", "float64", "complex64", "complex128"]
ROUNDS = 24


class Case:
    """Draws one call's sizes, options and arrays."""

    def __init__(self, home, dtype, seed):
        self.home, self.dtype = home, dtype
        self.complex = dtype.startswith("complex")
        self.source = np.random.default_rng(seed)
        self.m, self.n, self.k = self.source.choice([0, 1, 2, 3, 5, 5, 8, 8, 13, 37], 3).tolist()
        self.batch = self.pick((), (), (3,), (2, 3))

    def pick(self, *choices):
        return choices[self.source.integers(len(choices))]

    def options(self, *names):
        return {name: self.pick(False, True) for name in names}

    def values(self, *shape, batch=None):
        """By default an input's batch, which may broadcast."""
        batch = self.pick(self.batch, self.batch, self.batch[1:]) if batch is None else batch
        parts = self.source.integers(-3, 4, (2, *batch, *shape))
        return np.asarray(parts[0] + 1j * parts[1] if self.complex else parts[0]).astype(self.dtype)

    def put(self, x):
        """With its axes in any order, and perhaps gaps or a reversal."""
        order = self.pick(list(range(x.ndim)), self.source.permutation(x.ndim).tolist())
        steps = [self.pick(1, 1, 1, 2, 1 if self.home.torch else -1) for _ in order]
        wide = [
            x.shape[axis] * abs(step) + self.pick(0, 1)
            for axis, step in zip(order, steps, strict=True)
        ]
        block = self.home.put(np.full(wide, 99, x.dtype))
        view = block[(*(slice(None, None, step) for step in steps), ...)]
        view = view[(*(slice(x.shape[axis]) for axis in order), ...)]
        view = (view.permute if self.home.torch else view.transpose)(np.argsort(order).tolist())
        view[...] = self.home.put(x)
        return view

    def scalar(self, real=False):
        """A value, and the same as a number or in an array."""
        value = self.values(batch=())
        value = value.real if real else value
        return value.item(), self.pick(value.item(), self.home.put(value))

    def check(self, routine, arguments, want, before=None, **options):
        """With `before`, also through out."""
        arrays = [self.put(x) if isinstance(x, np.ndarray) else x for x in arguments]
        out = None if before is None else self.put(before)
        got = getattr(blas, routine)(*arrays, out=out, **options)
        assert out is None or got is out
        assert_array_equal(self.home.get(got), np.broadcast_to(want, got.shape), (routine, options))
        assert out is not None or tuple(got.shape) == np.shape(want)

    def product(self, routine, arguments, term, shape, kept=False, real=(False, False), **options):
        """out = term(alpha) + beta * out, but where it is `kept`."""
        (alpha, given_alpha), (beta, given_beta) = self.scalar(real[0]), self.scalar(real[1])
        before = self.values(*shape, batch=self.batch)
        before = hermitian_part(before) if real[1] else before
        want = np.where(kept, before, term(alpha) + beta * before)
        before = np.where(kept, before, np.nan) if beta == 0 else before
        self.check(routine, arguments, want, before, alpha=given_alpha, beta=given_beta, **options)
        self.check(routine, arguments, np.where(kept, 0, term(1)), **options)


@pytest.fixture(params=DTYPES)
def cases(request, home):
    return (Case(home, request.param, seed) for seed in range(ROUNDS))


def adjoint(a):
    return a.conj().mT


def hermitian_part(a):
    return a + adjoint(a)


def applied(a, transpose=False, conjugate=False, **_):
    a = a.conj() if conjugate else a
    return a.mT if transpose else a


def times(a, x):
    return (a @ x[..., None])[..., 0]


def other_triangle(n, lower):
    return np.triu(np.ones((n, n), bool), 1) if lower else np.tri(n, k=-1, dtype=bool)


def spoiled(a, lower):
    return np.where(other_triangle(a.shape[-1], lower), np.nan, a)


def within(a, kl, ku):
    return np.triu(np.tril(a, ku), -kl)


def band(a, kl, ku):
    stored = np.full((*a.shape[:-2], kl + ku + 1, a.shape[-1]), np.nan, a.dtype)
    for i, j in np.ndindex(a.shape[-2:]):
        if -kl <= j - i <= ku:
            stored[..., ku + i - j, j] = a[..., i, j]
    return stored


def packed(a, lower):
    return a.mT[..., ~other_triangle(a.shape[-1], lower).T]


def test_reductions(cases):
    for c in cases:
        x, y = c.values(c.n * 300, batch=()), c.values(c.n * 300, batch=())
        sizes = abs(x.real) + abs(x.imag)
        c.check("asum", [x], sizes.sum())
        c.check("dot", [x, y], x @ y)
        c.check("dotu", [x, y], x @ y, x.sum(keepdims=True))
        c.check("dotc", [x, y], x.conj() @ y)
        c.check("iamax", [x], sizes.argmax() if c.n else -1)
        c.check("iamin", [x], sizes.argmin() if c.n else -1)
        assert_allclose(c.home.get(blas.nrm2(c.put(x))), np.linalg.norm(x), 1e-6)
        on_host = np.zeros((), c.dtype)
        assert blas.dot(c.put(x), c.put(y), out=on_host) == x @ y


def test_dense_vectors_of_each_length(cases):
    """A library's kernels have other code for what is left after their whole registers."""
    c = next(cases)
    put, get = c.home.put, c.home.get
    for n in range(1, 70):
        x, y = c.values(n, batch=()), c.values(n, batch=())
        assert get(blas.asum(put(x))) == (abs(x.real) + abs(x.imag)).sum()
        assert get(blas.dotc(put(x), put(y))) == x.conj() @ y
        assert_allclose(get(blas.nrm2(put(x))), np.linalg.norm(x), 1e-6)
        assert_array_equal(get(blas.axpy(put(x), put(y.copy()), alpha=x[0].item())), x[0] * x + y)
        assert_array_equal(get(blas.scal(put(y.copy()), x[0].item())), x[0] * y)


def test_vector_updates(cases):
    for c in cases:
        x, y = c.values(c.n, batch=()), c.values(c.n, batch=())
        (alpha, given), (cosine, given_cosine), (sine, given_sine) = map(c.scalar, [0, 1, 1])
        get = c.home.get
        c.check("copy", [x], x, y)
        assert_array_equal(get(blas.axpy(c.put(x), c.put(y), alpha=given)), alpha * x + y)
        assert_array_equal(get(blas.scal(c.put(x), given)), alpha * x)
        assert_array_equal(get(blas.scal(c.put(x), given_sine)), sine * x)
        assert_array_equal(list(map(get, blas.swap(c.put(x), c.put(y)))), [y, x])
        rotated = blas.rot(c.put(x), c.put(y), given_cosine, given_sine)
        want = [cosine * x + sine * y, cosine * y - sine * x]
        assert_array_equal(list(map(get, rotated)), want)


@pytest.mark.parametrize("dtype", DTYPES)
def test_rotations_clear_the_second_value(home, dtype):
    a, b = np.array([3 + 1j, 4 - 2j] if "complex" in dtype else [3, -4], dtype)
    r, c, s = map(home.get, blas.rotg(home.put(a), home.put(b)))
    assert_allclose(
        [c * a + s * b, c * b - s.conj() * a, c * c + abs(s) ** 2], [r, 0, 1], atol=1e-6
    )
    assert [home.get(x) for x in blas.rotg(home.put(0 * a), home.put(b))] == [b, 0, 1]
    if "complex" not in dtype:
        d1, _, x1, parameters = blas.rotmg(*map(home.put, np.array([2, 3, a, b], dtype)))
        x, y = map(home.get, blas.rotm(home.put(a[None]), home.put(b[None]), parameters))
        assert_allclose([x[0], y[0], home.get(d1) * x[0] ** 2], [home.get(x1), 0, 66], atol=1e-4)


def test_rotg_takes_numbers():
    assert_allclose(blas.rotg(3, 4.0), [5, 0.6, 0.8])


def test_general_products(cases):
    for c in cases:
        options = c.options("transpose", "conjugate")
        a = c.values(c.m, c.n)
        rows, columns = applied(a, **options).shape[-2:]
        x = c.values(columns)
        product = times(applied(a, **options), x)
        c.product("gemv", [a, x], product.__mul__, [rows], **options)

        kl, ku = c.pick(0, 1, 4), c.pick(0, 2, 40)
        want = times(applied(within(a, kl, ku), **options), x)
        before = np.nan * c.values(rows, batch=c.batch)
        c.check("gbmv", [band(a, kl, ku), x, kl, ku], want, before, **options)

        b, conjugate = c.values(c.n, c.k), (c.pick(False, True), c.pick(False, True))
        product = applied(a, conjugate=conjugate[0]) @ applied(b, conjugate=conjugate[1])
        c.product("gemm", [a, b], product.__mul__, [c.m, c.k], conjugate=conjugate)


def test_hermitian_products(cases):
    for c in cases:
        lower, right = c.pick(False, True), c.pick(False, True)
        he, h = ("he", "h") if c.complex or c.pick(False, True) else ("sy", "s")
        a, x, k = hermitian_part(c.values(c.n, c.n)), c.values(c.n), c.pick(0, 2)
        term = times(a, x).__mul__
        c.product(f"{he}mv", [spoiled(a, lower), x], term, [c.n], lower=lower)
        c.product(f"{h}pmv", [packed(a, lower), x], term, [c.n], lower=lower)
        stored = band(a, k * lower, k * (not lower))
        c.product(f"{h}bmv", [stored, x, k], times(within(a, k, k), x).__mul__, [c.n], lower=lower)

        b = c.values(c.m, c.n) if right else c.values(c.n, c.m)
        for routine, whole in [
            ("hemm", a),
            ("symm", a + a.mT + 1j * c.complex if c.complex else a),
        ]:
            term = (b @ whole if right else whole @ b).__mul__
            c.product(
                routine, [spoiled(whole, lower), b], term, b.shape[-2:], lower=lower, right=right
            )


def test_triangular_products_and_solutions(cases):
    for c in cases:
        options = c.options("lower", "unit", "transpose", "conjugate")
        lower, n, k = options["lower"], min(c.n, 5), c.pick(0, 1, 7)
        widths = k * lower, k * (not lower)
        diagonal = np.eye(n, dtype=bool)
        a = np.where(diagonal, 1 if options["unit"] else -2, within(c.values(n, n), *widths))
        held = np.where(diagonal & options["unit"], np.nan, a)
        a, x = applied(a, **options), c.values(n, batch=c.batch)
        storage = {
            "r": [spoiled(held, lower)],
            "b": [band(held, *widths), k],
            "p": [packed(held, lower)],
        }
        for letter, (stored, *rest) in storage.items():
            c.check(f"t{letter}mv", [stored, x, *rest], times(a, x), c.pick(None, x), **options)
            c.check(f"t{letter}sv", [stored, times(a, x), *rest], x, c.pick(None, x), **options)

        options |= c.options("right")
        alpha, options["alpha"] = c.scalar()
        x = c.values(*((c.m, n) if options["right"] else (n, c.m)), batch=c.batch)
        y = x @ a if options["right"] else a @ x
        c.check("trmm", [*storage["r"], x], alpha * y, c.pick(None, x), **options)
        there = c.put(y)
        assert blas.trsm(c.put(*storage["r"]), there, out=there, **options) is there
        assert_array_equal(c.home.get(there), alpha * x)


def test_vector_rank_updates(cases):
    for c in cases:
        x, y, z = c.values(c.n), c.values(c.n), c.values(c.m)
        (alpha, given), (real, given_real), lower = c.scalar(), c.scalar(True), c.pick(False, True)
        before = c.values(c.n, c.m, batch=c.batch)
        for routine, right in [("ger", z), ("geru", z), ("gerc", z.conj())]:
            outer = x[..., :, None] * right[..., None, :]
            c.check(routine, [x, z], before + alpha * outer, before, alpha=given)
            c.check(routine, [x, z], outer)

        he, h = ("he", "h") if c.complex or c.pick(False, True) else ("sy", "s")
        before = hermitian_part(c.values(c.n, c.n, batch=c.batch))
        one = real * x[..., :, None] * x.conj()[..., None, :]
        two = hermitian_part(alpha * x[..., :, None] * y.conj()[..., None, :])
        for suffix, vectors, term, factor in [
            ("", [x], one, given_real),
            ("2", [x, y], two, given),
        ]:
            options = {"alpha": factor, "lower": lower}
            after = before + term
            c.check(
                f"{he}r{suffix}", vectors, spoiled(after, lower), spoiled(before, lower), **options
            )
            c.check(
                f"{h}pr{suffix}", vectors, packed(after, lower), packed(before, lower), **options
            )
            c.check(f"{h}pr{suffix}", vectors, packed(term, lower), **options)


def check_matrix_rank_updates(c):
    a, b = c.values(c.n, c.k), c.values(c.n, c.k)
    options = c.options("lower")
    square = [c.n, c.n], other_triangle(c.n, options["lower"])
    c.product("syrk", [a], (a @ a.mT).__mul__, *square, **options)
    c.product("syr2k", [a, b], (a @ b.mT + b @ a.mT).__mul__, *square, **options)
    options |= c.options("conjugate")
    left, right = applied(a, **options), applied(b, **options)
    c.product("herk", [a], (left @ adjoint(left)).__mul__, *square, (True, True), **options)
    product = left @ adjoint(right)
    c.product(
        "her2k",
        [a, b],
        lambda alpha: hermitian_part(alpha * product),
        *square,
        (False, True),
        **options,
    )


def test_matrix_rank_updates(cases):
    for c in cases:
        check_matrix_rank_updates(c)


@pytest.mark.parametrize(
    ("dtype", "result", "compute"),
    [
        ("float16", "float16", None),
        ("float16", "float16", "float16"),
        ("float16", "float32", None),
        ("bfloat16", "bfloat16", None),
        ("bfloat16", "float32", None),
        ("int8", "int32", None),
        ("int8", "float32", None),
        ("float32", "float32", "TF32"),
    ],
)
def test_narrow_gemm(home, dtype, result, compute):
    for seed in range(ROUNDS):
        c = Case(home, "float32", seed)
        a, b = c.values(c.m, c.k) // 2, c.values(c.k, c.n) // 2
        before = c.values(c.m, c.n, batch=c.batch)
        arrays = [a.astype(dtype), b.astype(dtype)]
        c.check(
            "gemm",
            arrays,
            (2 * a @ b - before).astype(result),
            before.astype(result),
            alpha=2,
            beta=-1,
            compute=compute,
        )
        c.check("gemm", arrays, (a @ b).astype(result), dtype=result, compute=compute)


@pytest.mark.parametrize("dtype", ["float16", *DTYPES])
def test_gemm_takes_lists_of_matrices(home, dtype):
    c = Case(home, dtype, 0)
    a, b, before = (c.values(*shape, batch=(5,)) for shape in [(4, 6), (3, 6), (4, 3)])
    out = [home.put(each) for each in before]
    lists = [home.put(each) for each in a], [home.put(each).T for each in b]
    assert blas.gemm_pointers(*lists, alpha=2, beta=1, out=out) is out
    assert_array_equal([home.get(each) for each in out], 2 * a @ b.mT + before)
    with pytest.raises(ValueError, match="the matrices of b differ"):
        blas.gemm_pointers(lists[0], [home.put(b[0].T), *lists[1][1:]], out=out)
    with pytest.raises(ValueError, match="given twice"):
        blas.gemm_pointers(*lists, out=[out[0]] * 5)
    with pytest.raises(ValueError, match="takes as it is"):
        blas.gemm_pointers([home.put(np.ones((4, 12), dtype))[:, ::2]], lists[1][:1], out=out[:1])


def test_gemm_pointers_refuses_exactly_the_blocks_that_overlap(home):
    """Blocks of one matrix, whose addresses interleave. Marking their cells is the reference."""
    source = np.random.default_rng(0)
    values = source.integers(-3, 4, (16, 32)).astype("f4")
    refusals = 0
    for _ in range(200):
        whole, want, writes = home.put(values), values.copy(), np.zeros(values.shape, int)
        out, a, b = (
            [
                np.s_[row : row + rows, 4 * column : 4 * column + columns]
                for row, column in source.integers(0, (13, 7), (2, 2)).tolist()
            ]
            for rows, columns in [(3, 5), (3, 2), (2, 5)]
        )
        for place, left, right in zip(out, a, b, strict=True):
            writes[place] += 1
            want[place] = values[left] @ values[right]
        factors = [whole[place] for place in a], [whole[place] for place in b]
        if writes.max() > 1 or any(writes[place].any() for place in a + b):
            refusals += 1
            want = values
            with pytest.raises(ValueError, match="a matrix of out overlaps"):
                blas.gemm_pointers(*factors, out=[whole[place] for place in out])
        else:
            blas.gemm_pointers(*factors, out=[whole[place] for place in out])
        assert_array_equal(home.get(whole), want)
    assert 50 < refusals < 150


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "complex128"])
def test_every_algorithm_gives_the_product(home, dtype, tmp_path, monkeypatch):
    monkeypatch.setenv("ISOBIT_TUNE_CACHE", str(tmp_path / "cache"))
    c = Case(home, dtype, 0)
    a, b = c.values(64, 24, batch=(2,)), c.values(24, 40, batch=())
    left, right, out = map(home.put, (a, b, np.full((2, 64, 40), 7, dtype)))
    algorithms = blas.gemm_algorithms(left, right)
    best = blas.tune_gemm(left, right, out=out)
    assert best in algorithms
    assert blas.time_gemm(left, right, algorithm=best, out=out) > 0
    assert blas.time_gemm(left, right, algorithm=b"\1" * len(best)) is None
    assert (home.get(out) == 7).all()
    for algorithm in algorithms:
        assert_array_equal(home.get(blas.gemm(left, right, algorithm=algorithm)), a @ b)
    assert dtype == "bfloat16" or blas.time_gemv(left, right[:, 0]) > 0


@pytest.mark.parametrize("dtype", DTYPES)
def test_rules_where_libraries_differ(home, dtype):
    def run(routine, *arguments):
        arrays = [home.put(np.array(x, dtype)) if isinstance(x, list) else x for x in arguments]
        return home.get(routine(*arrays))

    assert run(blas.iamax, [1, -3, 3]) == 1
    for routine in (blas.iamax, blas.iamin):
        assert run(routine, [5, np.nan, np.inf, 8, np.nan, 0]) == 1
        assert run(routine, [2] * 99999 + [np.nan] + [2] * 5000 + [np.nan]) == 99999
    for zero in (0, home.put(np.zeros((), dtype))):
        assert_array_equal(run(blas.scal, [np.nan, np.inf, 2], zero).real, [np.nan, np.nan, 0])
    for power in (70, -80) if dtype in ("float32", "complex64") else (600, -700):
        assert_allclose(run(blas.nrm2, [3 * 2.0**power, 4 * 2.0**power]), 5 * 2.0**power, 2e-7)


def test_faults_met_elsewhere(home):
    get, put = home.get, home.put
    ones = put(np.ones((33, 33), "f4"))
    assert (get(blas.gemm(ones, ones, out=ones * np.nan)) == 33).all()
    for beta, want in [(3, [[3, 6]]), (0, [[0, 0]])]:
        assert (
            get(blas.gemm(ones[:1, :0], ones[:0, :2], beta=beta, out=put([[1, 2]]))).tolist()
            == want
        )
    column = np.arange(65537, dtype="f4").reshape(-1, 1, 1)
    assert_array_equal(get(blas.gemm(put(column), put([[2]]))), 2 * column)
    assert get(blas.gemm(put([[3]]), put([[4]]), alpha=put(2))) == 24
    assert get(blas.gemv(put([[1, 2, 3], [4, 5, 6]]), put([1, 1, 1]))).tolist() == [6, 15]
    assert blas.dot(np.float32([1, 2, 3])[::-1], np.float32([4, 5, 6])) == 28


def test_every_routine_shows_the_shapes_that_do_not_fit(home):
    put = home.put
    a, x, long = put(np.ones((2, 3), "f4")), put([1, 1]), put([1] * 5)
    calls = [(["gemv", "symv", "hemv"], [a, x], long)]
    calls += [(["gbmv"], [a, x, 0, 0], x), (["sbmv", "hbmv", "tbmv", "tbsv"], [a, x, 0], x)]
    calls += [(["spmv", "hpmv", "tpmv", "tpsv"], [long, x], x), (["trmv", "trsv"], [a, x], x)]
    calls += [(["ger", "gerc", "geru", "syr2", "her2"], [x, x], a), (["syr", "her"], [x], a)]
    calls += [(["spr", "hpr"], [x], long), (["spr2", "hpr2"], [x, x], long), (["copy"], [x], long)]
    calls += [(["gemm", "symm", "hemm", "syr2k", "her2k", "trmm", "trsm"], [a, a], a)]
    calls += [(["syrk", "herk"], [a], a)]
    for name, arguments, like in [(name, *rest) for names, *rest in calls for name in names]:
        out = like * 7
        with pytest.raises(ValueError, match=rf"iso_blas_{name}: the shapes are [ax] \("):
            getattr(blas, name)(*arguments, out=out)
        assert (home.get(out) == 7).all()


def test_wrong_types_are_named(home):
    x, z = home.put([1, 2]), home.put(np.ones(2, "c8"))
    for words, call in [
        ("y is complex64; convert it to float32", lambda: blas.dot(x, z)),
        (
            "x is int32; convert it to float32, float64",
            lambda: blas.asum(home.put(np.ones(2, "i4"))),
        ),
        ("lower is 'U'; it must be True or False", lambda: blas.syr(x, lower="U")),
        ("conjugate is True; it must be a pair", lambda: blas.gemm(x, x, conjugate=True)),
        ("alpha is '2'; it must be a number", lambda: blas.scal(x, "2")),
        ("k is 1.0", lambda: blas.tbmv(x[None], x, 1.0)),
        ("for real ones, so use the Hermitian", lambda: blas.syr(z)),
        ("c is float64; it must be float32", lambda: blas.gemm(x[None], x[:, None], dtype="f8")),
    ]:
        with pytest.raises(TypeError, match=words):
            call()
    with pytest.raises(ValueError, match=r"alpha is 0\+1i, which float32 cannot hold"):
        blas.her(z, alpha=1j)


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64"])
@pytest.mark.parametrize("rows", [1, 3])
def test_gemm_of_matrices_that_share_a_factor(home, dtype, rows):
    """On a CPU, they are stacked into one matrix where their strides allow it."""
    c = Case(home, dtype, rows)
    for batch in [(), (1, 1), (2, 1), (1, 5)]:
        many, shared = c.values(rows, 6, batch=(2, 5)), c.values(6, 4, batch=batch)
        x, w = home.put(many), home.put(shared)
        before = c.values(rows, 4, batch=(2, 5))
        out = home.put(before)
        assert_array_equal(home.get(blas.gemm(x, w, beta=1, out=out)), many @ shared + before)
        blas.gemm(w.mT, x.mT, out=out.mT)
        assert_array_equal(home.get(out), many @ shared)
