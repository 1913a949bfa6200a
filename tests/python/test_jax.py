"""isobit.jax against the eager operators, isobit.torch's gradients and JAX's own mathematics.

Compiling takes most of the time, so each test makes many calls in one program.
"""

import pickle

import numpy as np
import pytest

import isobit
import jax_cases
from jax_cases import BF16, F32, FAMILIES, WITH_GRADIENTS, assert_same, is_float, normal, whole

jax = pytest.importorskip("jax")
jnp = jax.numpy
ij = pytest.importorskip("isobit.jax", exc_type=ModuleNotFoundError)


def find_device(platform):
    if platform == "cuda" and ("cuda:0" not in isobit.devices() or jax.default_backend() != "gpu"):
        pytest.skip("no NVIDIA GPU")
    return jax.devices(platform)[0]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    with jax.default_device(find_device(request.param)), jax.enable_x64(False):
        yield request.param


def at_once(calls):
    """Makes each {name: (function, arguments)} in one compiled program."""

    def program(arguments):
        return {name: calls[name][0](*each) for name, each in arguments.items()}

    return jax.jit(program)({name: arguments for name, (_, arguments) in calls.items()})


def bound(case):
    return lambda *arrays: case.call(ij, *arrays)


def eagerly(case, arrays):
    return case.call(isobit, *arrays)


@pytest.mark.parametrize("family", FAMILIES)
def test_jit_gives_the_eager_bits(device, family):
    cases = family(BF16)
    got = at_once({name: (bound(case), case.arrays) for name, case in cases.items()})
    assert_same(got, {name: eagerly(case, case.arrays) for name, case in cases.items()})


def test_64_bits_are_kept_with_x64(device):
    cases = jax_cases.without_gradients(np.float64) | jax_cases.scalars(np.float64)
    cases["poisson"] = jax_cases.draws(np.float64)["poisson"]
    with jax.enable_x64(True):
        got = at_once({name: (bound(case), case.arrays) for name, case in cases.items()})
        assert got["sum of integers"] == 2**31 + 4
        assert_same(got, {name: eagerly(case, case.arrays) for name, case in cases.items()})


# ---- Gradients ----


def cotangents(case):
    return [normal(*y.shape, dtype=y.dtype) for y in jax.tree.leaves(eagerly(case, case.arrays))]


def gradients_in_jax(function, arrays, dys):
    places = [place for place, x in enumerate(arrays) if is_float(x)]

    def of_floats(*floats):
        given = dict(zip(places, floats, strict=True))
        return jax.tree.leaves(function(*[given.get(p, x) for p, x in enumerate(arrays)]))

    return jax.vjp(of_floats, *[arrays[place] for place in places])[1](list(dys))


def in_torch(case):
    module = pytest.importorskip("isobit.torch", exc_type=ModuleNotFoundError)
    return lambda *tensors: (case.in_torch or case.call)(module, *tensors)


def gradients_in_torch(home, function, arrays, dys):
    tensors = [home.put(x).requires_grad_(is_float(x)) for x in arrays]
    floats = [x for x in tensors if x.requires_grad]
    results = jax.tree.leaves(function(*tensors))
    return [home.get(g) for g in home.torch.autograd.grad(results, floats, [*map(home.put, dys)])]


@pytest.mark.parametrize("dtype", [F32, BF16])
@pytest.mark.parametrize("family", WITH_GRADIENTS)
def test_gradients_have_the_bits_of_isobit_torch(device, home_of, family, dtype):
    calls, want = {}, {}
    for name, case in family(dtype).items():
        arguments = case.arrays, cotangents(case)
        calls[name] = (lambda *xs, case=case: gradients_in_jax(bound(case), *xs)), arguments
        want[name] = gradients_in_torch(home_of("torch"), in_torch(case), *arguments)
    assert_same(at_once(calls), want)


def our_network(x, w):
    hidden = ij.tanh(ij.matmul(ij.index_add(x, whole(1, 1), ij.powc(w[:2], 3)), w))
    return ij.add(ij.var(ij.cumsum(hidden)), ij.mean(ij.maximum(hidden, w[0])))


def their_network(x, w):
    hidden = jnp.tanh(x.at[whole(1, 1)].add(w[:2] ** 3) @ w)
    return hidden.cumsum(-1).var() + jnp.maximum(hidden, w[0]).mean()


def our_rows(x, w):
    z = ij.log_softmax(ij.layer_norm(ij.softmax(ij.rms_norm(x), 0), w[0], w[1]))
    return ij.logsumexp(ij.topk(ij.cross_entropy(z * z, whole(3, -100, 0)) * w[2, :3], 3)[0])


def their_rows(x, w):
    p = jax.nn.softmax(x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6), 0)
    z = jax.nn.log_softmax(jax.nn.standardize(p, algorithm="stable") * w[0] + w[1])
    losses = -jax.nn.log_softmax(z * z)[np.arange(3), whole(3, 0, 0)] * F32([1, 0, 1])
    return jax.nn.logsumexp(losses * w[2, :3])


@pytest.mark.parametrize("pair", [(our_network, their_network), (our_rows, their_rows)])
def test_both_modes_and_two_orders_agree_with_jaxs_own_operators(device, pair):
    def orders(f):
        def function(*xs):
            value, tangent = jax.jvp(f, xs, xs)
            return value, tangent, jax.jvp(jax.grad(f, (0, 1)), xs, xs)

        return function

    arrays = normal(3, 4, dtype=np.float64), normal(4, 4, dtype=np.float64) / 2
    with jax.enable_x64(True):
        ours, theirs = at_once({i: (orders(f), arrays) for i, f in enumerate(pair)}).values()
    jax.tree.map(np.testing.assert_allclose, ours, theirs)


def test_each_way_to_a_hessian(device):
    def function(x):
        return ij.sum(ij.multiply(ij.powc(x, 3), x[0]))

    modes = {"forward": jax.jacfwd, "reverse": jax.jacrev}
    calls = {a + b: (modes[a](modes[b](function)), (F32([2, 3]),)) for a in modes for b in modes}
    assert_same(at_once(calls), dict.fromkeys(calls, F32([[48, 27], [27, 36]])))


def test_a_linear_call_can_be_transposed(device):
    w, x, dy = normal(3, 4), normal(4), normal(3)
    transposed = jax.linear_transpose(lambda x: ij.cumsum(ij.matmul(w, x)), x)
    assert_same(jax.jit(transposed)(dy), isobit.matmul(isobit.cumsum(dy, reverse=True), w))


def test_gradients_of_topk_and_of_complex_values(device):
    x, dy = F32([[3, 9, 5], [2, 1, 0]]), F32([[1e-40, 2], [3, 4]])
    z = (normal(4) + 1j * normal(4)).astype(np.complex64)
    calls = {
        "topk": (lambda x, dy: jax.vjp(lambda x: ij.topk(x, 2)[0], x)[1](dy), (x, dy)),
        "mean": (lambda z: jax.vjp(ij.mean, z)[1](z[0]), (z,)),
        "astype": (lambda x, z: jax.vjp(lambda x: ij.astype(x, z.dtype), x)[1](z), (z.imag, z)),
    }
    want = {"topk": F32([[0, 1e-40, 2], [3, 4, 0]]), "mean": np.full(4, z[0] / 4), "astype": z.real}
    assert_same(at_once(calls), want)


# ---- vmap ----


def batch_of(x):
    """Two examples. Integers are moved about, so they stay in range."""
    other = (x * 0.75).astype(x.dtype) if is_float(x) else np.roll(x, 1)
    return np.stack([x, other])


def mixes(case, every):
    """in_axes: all arrays batched, and each alone. Without `every`, only the first or the last."""
    count = len(case.arrays)
    alone = range(count) if every else {0, count - 1}
    axes = [tuple(0 if place == one else None for place in range(count)) for one in alone]
    return dict.fromkeys([*axes, (0,) * count] if every else axes)


def examples(case, axes):
    """The arguments of a vmap, and those of each of its examples."""
    batch = [x if axis is None else batch_of(x) for x, axis in zip(case.arrays, axes, strict=True)]
    pairs = list(zip(batch, axes, strict=True))
    return batch, [[x if axis is None else x[i, ...] for x, axis in pairs] for i in range(2)]


def stack(results):
    return jax.tree.map(lambda *each: np.stack(each), *results)


def some(family, *names):
    def chosen(dtype):
        return {name: case for name, case in family(dtype).items() if name in names}

    chosen.__name__ = family.__name__
    return chosen


SOME = [
    some(jax_cases.elementwise, "fma", "maximum"),
    some(jax_cases.reductions, "max", "var", "logsumexp"),
    some(jax_cases.scalars, "a number and no axes", "cumsum with no axes"),
    jax_cases.rows,
    jax_cases.products,
]


@pytest.mark.parametrize(
    "family",
    [*SOME, jax_cases.without_gradients, some(jax_cases.draws, "normal", "permutation", "choice")],
)
def test_vmap_gives_each_example_its_own_bits(device, family):
    calls, want = {}, {}
    for name, case in family(F32).items():
        for axes in mixes(case, every=True):
            batch, each = examples(case, axes)
            calls[f"{name} {axes}"] = jax.vmap(bound(case), axes), batch
            want[f"{name} {axes}"] = stack([eagerly(case, arrays) for arrays in each])
    assert_same(at_once(calls), want)


@pytest.mark.parametrize("family", SOME)
def test_vmap_of_grad_gives_each_example_its_own_bits(device, home_of, family):
    calls, want = {}, {}
    for name, case in family(F32).items():
        dys = cotangents(case)

        def function(*arrays, case=case, dys=dys):
            return gradients_in_jax(bound(case), arrays, dys)

        batch, each = examples(case, axes := (0,) * len(case.arrays))
        calls[name] = jax.vmap(function, axes), batch
        want[name] = stack(
            [gradients_in_torch(home_of("torch"), in_torch(case), arrays, dys) for arrays in each]
        )
    assert_same(at_once(calls), want)


@pytest.mark.parametrize("family", [SOME[0], jax_cases.rows, jax_cases.products])
def test_grad_of_vmap_sums_for_shared_arguments_as_isobit_torch_does(device, home_of, family):
    home, calls, want = home_of("torch"), {}, {}
    for name, case in family(F32).items():
        for axes in mixes(case, every=False) if len(case.arrays) > 1 else ():
            arguments = examples(case, axes)[0], [batch_of(dy) for dy in cotangents(case)]
            ours, theirs = jax.vmap(bound(case), axes), home.torch.vmap(in_torch(case), axes)
            calls[f"{name} {axes}"] = (lambda *xs, f=ours: gradients_in_jax(f, *xs)), arguments
            want[f"{name} {axes}"] = gradients_in_torch(home, theirs, *arguments)
    assert_same(at_once(calls), want)


def test_a_shared_weight_gets_isobits_sum_over_a_large_batch(device):
    x, w = normal(1000, 3), normal(3)
    batched = jax.vmap(ij.multiply, (1, None))
    gradient = jax.jit(jax.grad(lambda w, x: ij.sum(batched(x, w))))(w, x.T)
    assert_same(gradient, isobit.sum(x, 0))


def test_nested_vmaps_make_one_call(device):
    a, b = normal(2, 3, 4), normal(4, 5, 6)
    function = jax.jit(jax.vmap(jax.vmap(ij.matmul, (None, 2)), (0, None)))
    text = function.lower(a, b).as_text()
    assert (text.count("custom_call @isobit"), text.count("while")) == (1, 0)
    assert_same(function(a, b), isobit.matmul(a[:, None], b.transpose(2, 0, 1)))


# ---- JAX's other transforms and types ----


def test_scan_checkpoint_and_cond(device):
    def layer(x, w):
        return ij.silu(ij.matmul(ij.rms_norm(x), w))

    def unrolled(ws, x):
        return ij.sum(layer(layer(x, ws[0]), ws[1]))

    def scanned(ws, x):
        def step(x, w):
            return jax.lax.cond(w[0, 0] < 100, jax.checkpoint(layer), lambda x, w: x, x, w), None

        return ij.sum(jax.lax.scan(step, x, ws)[0])

    arrays = normal(2, 8, 8), normal(3, 8)
    found = at_once({f.__name__: (jax.value_and_grad(f), arrays) for f in (unrolled, scanned)})
    assert_same(found["scanned"], found["unrolled"])


def test_a_while_loop_draws_at_a_new_position_in_each_step(device):
    def step(state):
        return state[0] + 1, ij.add(state[1], ij.keyed.uniform(4, keys=5, positions=state[0]))

    walk = jax.jit(lambda x: jax.lax.while_loop(lambda state: state[0] < 3, step, (0, x))[1])
    want = isobit.cumsum(isobit.Generator(5).uniform((3, 4)), 0)[-1]
    assert_same(walk(np.zeros(4, F32)), want)


def test_outside_jit(device):
    x = normal(3, dtype=np.float64)
    assert_same(ij.exp(x), isobit.exp(x.astype(F32)))
    assert_same(jax.grad(lambda x: ij.sum(ij.exp(x)))(x), isobit.exp(x.astype(F32)))
    assert_same(jax.grad(jax.grad(ij.exp))(0.1), isobit.exp(F32(0.1)))
    with jax.disable_jit():
        assert_same(ij.exp(0.1), isobit.exp(F32(0.1)))


@pytest.mark.parametrize("x64", [False, True])
def test_a_weak_type_never_widens(device, x64):
    x = normal(3, dtype=BF16)

    def function(x, number):
        return ij.add(x, number), ij.add(x[0], number), ij.add(x, jnp.full(3, number))

    with jax.enable_x64(x64):
        want = isobit.add(x, 0.1)
        assert_same(jax.jit(function)(x, 0.1), (want, want[0], want))


def test_each_kind_of_key(device):
    seeds = np.array([[2**40 + 1, -3]])
    keys = jax.random.wrap_key_data(seeds.view(np.uint32).reshape(1, 2, 2)[..., ::-1])

    def function(keys):
        return (
            ij.keyed.normal((1, 2, 5), keys=seeds, positions=2**33),
            ij.keyed.normal((1, 2, 5), keys=keys, positions=2**33),
            jax.vmap(lambda key: ij.keyed.normal(5, keys=key, positions=2**33))(keys[0])[None],
            ij.keyed.normal(5, keys=-3, positions=2**33),
        )

    generators = [isobit.Generator(int(seed) % 2**64) for seed in seeds[0]]
    for generator in generators:
        generator.skip(2**33)
    want = np.array([[generator.normal(5) for generator in generators]])
    assert_same(jax.jit(function)(keys), (want, want, want, want[0, 1]))


def test_bad_values_in_arrays_give_marks_and_no_error(device):
    def function(x, index, minus_one):
        added = ij.index_add(x, index, x, return_status=True)
        gradient = jax.grad(lambda v: ij.sum(ij.index_add(x, index, v)))(x)
        token = ij.sample(x, keys=1, temperature=minus_one)
        return added, gradient, token, ij.keyed.poisson((), lam=minus_one, keys=1)

    x, mark = F32([1, 2, 3]), np.int32(-1)
    got = jax.jit(function)(x, whole(0, 3, -1), -1.0)
    assert_same(got, ((x, np.int32(2)), 0 * x, mark, mark))


def test_index_add_leaves_its_argument_alone(device):
    x = jnp.asarray(F32([1, 2, 3]))
    assert jax.jit(lambda x: ij.index_add(x, whole(2, 0, 1), x))(x).tolist() == [3, 5, 4]
    assert x.tolist() == [1, 2, 3]


def test_index_add_works_in_the_memory_of_a_donated_array(device):
    x = jnp.ones(64)
    address = x.unsafe_buffer_pointer()
    y = jax.jit(lambda x: ij.index_add(x, whole(0, 0), F32([2, 3])), donate_argnums=0)(x)
    assert (y.unsafe_buffer_pointer(), y.tolist()) == (address, [6] + [1] * 63)


def test_jaxs_checks_for_debugging():
    x = normal(2, 3)
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        jax.eval_shape(jax.grad(lambda *xs: ij.max(ij.power(*xs)), (0, 1)), x, x[0])
    for function in (ij.log, jax.jit(ij.log)):
        with jax.debug_nans(), pytest.raises(FloatingPointError, match="nan in the result of log"):
            function(-x * x)


def test_each_function_of_isobit_torch_is_here_and_pickles():
    theirs = pytest.importorskip("isobit.torch", exc_type=ModuleNotFoundError).__all__
    assert {name for name in theirs if hasattr(isobit, name)} <= set(ij.__all__)
    for function in (ij.exp, ij.sum, ij.softmax, ij.keyed.normal):
        assert pickle.loads(pickle.dumps(function)) is function


# ---- Refusals ----

X, Q, KEYS = np.ones((2, 3), F32), np.ones((1, 2, 3, 4), F32), whole(1, 2)
REFUSED = [
    (TypeError, "x is a list", lambda: ij.cumsum([1.0])),
    (TypeError, "add takes 2 inputs", lambda: ij.add(X)),
    (TypeError, "no input is one", lambda: ij.exp(KEYS)),
    (TypeError, "only real dtypes", lambda: ij.add(X, X.astype(np.complex64))),
    (TypeError, "complex", lambda: ij.astype(X.astype(np.complex64), F32)),
    (TypeError, "int32", lambda: ij.powc(KEYS, 2)),
    (TypeError, "float8_e4m3fn, which isobit", lambda: ij.exp(X.astype(jnp.float8_e4m3fn))),
    (TypeError, "set jax_enable_x64", lambda: ij.sum(X, dtype="float64")),
    (TypeError, "exponent is being traced", lambda: jax.jit(ij.powc)(X, 2.0)),
    (ValueError, "must broadcast together", lambda: ij.add(X, X.T)),
    (ValueError, "at most 8", lambda: ij.exp(np.ones((1,) * 9))),
    (ValueError, "axis is 2", lambda: ij.softmax(X, 2)),
    (TypeError, "iso_softmax: .*int32", lambda: ij.softmax(KEYS)),
    (ValueError, "iso_cross_entropy: targets", lambda: ij.cross_entropy(X, KEYS[:1])),
    (ValueError, "iso_max", lambda: ij.max(X[:0])),
    (ValueError, "iso_layer_norm: weight", lambda: jax.vmap(ij.layer_norm)(X, X[:, :1])),
    (ValueError, "iso_rms_norm: eps", lambda: ij.rms_norm(X, eps=-1)),
    (ValueError, r"a \(2, 3\), b \(2, 3\)", lambda: ij.matmul(X, X)),
    (TypeError, "iso_matmul_with: .*float16", lambda: ij.matmul(X, X.T.astype(np.float16))),
    (ValueError, "iso_matmul_with: .*parts", lambda: ij.matmul(X, X.T, parts=2)),
    (ValueError, "iso_attention: .*heads", lambda: ij.attention(Q[:, :1], Q, Q)),
    (ValueError, "iso_attention: mask", lambda: ij.attention(Q, Q, Q, mask=X)),
    (ValueError, "iso_index_add: values", lambda: ij.index_add(X, KEYS, X.T)),
    (ValueError, "k is 4", lambda: ij.topk(X, 4)),
    (ValueError, "iso_sample: top_p", lambda: ij.sample(X, keys=1, top_p=2)),
    (TypeError, "keys is float32", lambda: ij.keyed.bits(2, keys=X[:, 0])),
    (ValueError, "shape must start", lambda: ij.keyed.bits(3, keys=KEYS)),
    (ValueError, "wrap_key_data", lambda: ij.keyed.bits(3, keys=jax.random.PRNGKey(0))),
    (ValueError, "split the key", lambda: ij.sample(X, keys=jax.random.key(0))),
    (ValueError, "std", lambda: ij.keyed.normal(2, std=-1, keys=KEYS)),
    (ValueError, "mean has shape", lambda: ij.keyed.normal(2, mean=X, keys=KEYS)),
    (TypeError, "is ambiguous", lambda: ij.keyed.normal(2, 0, 1, keys=KEYS)),
    (TypeError, "int32", lambda: ij.keyed.uniform(2, keys=KEYS, dtype="int32")),
    (ValueError, "past int32", lambda: ij.keyed.integers(2, low=0, high=2**32, keys=KEYS)),
    (NotImplementedError, "no forward mode", lambda: jax.jacfwd(ij.attention)(Q, Q, Q)),
    (NotImplementedError, "no second", lambda: jax.jacrev(jax.jacrev(ij.attention))(Q, Q, Q)),
    (
        NotImplementedError,
        "no derivative of a draw",
        lambda: jax.grad(lambda mean: ij.keyed.normal((), mean, keys=1))(0.0),
    ),
]


@pytest.mark.parametrize(("error", "message", "call"), REFUSED, ids=[row[1] for row in REFUSED])
def test_refused_when_traced(error, message, call):
    with jax.enable_x64(False), pytest.raises(error, match=message):
        jax.eval_shape(call)


# ---- On a GPU ----


def test_calls_leave_the_host_free_and_keep_xlas_order():
    """They queue behind XLA's products, and several take scratch."""

    def function(a, index):
        for _ in range(8):
            a = jnp.tanh(jnp.matmul(a, a, precision="highest") / 64)
        x = a[:64]
        return x, ours(ij, x, index)

    def ours(m, x, index):
        added = m.index_add(x.copy(), index, x)
        return m.cumsum(added.reshape(-1)), m.sum(added), m.sample(added, keys=1, dtype="int32")

    with jax.default_device(find_device("cuda")):
        a, index = ij.keyed.normal((8192, 8192), keys=1), jnp.arange(64, dtype="int32") % 5
        compiled = jax.jit(function)
        jax.block_until_ready(compiled(a, index))
        x, got = compiled(a, index)
        assert not got[-1].is_ready()
        jax.block_until_ready(got)
    assert_same(got, ours(isobit, np.array(x), np.array(index)))
