"""The engines that follow another library, against that library where it is installed."""

import ctypes
import pickle

import mpmath as mp
import numpy as np
import pytest

import isobit
import streams
from reference import assert_near, assert_same_bits, random_size
from streams import FLOATS


def words_of(generator):
    return np.frombuffer(generator.state, "<i8", 3, 32)


def test_tensorflow_takes_seeds_as_from_seed_does():
    for seed, options, want in [
        (5, {}, [5, 0, 0]),
        (-2, {}, [-2, -1, -1]),
        (7 + (8 << 64) + (9 << 128), {}, [7, 8, 9]),
        ([4, -5], {}, [0, 4, -5]),
        (np.array([1, 2, 3]), {}, [1, 2, 3]),
        (None, {"key": 2**64 - 1, "counter_hi": 6}, [0, 6, -1]),
        (0, {"key": 3, "counter_lo": 1}, [1, 0, 3]),
    ]:
        generator = isobit.Generator(seed, "TensorFlow", **options)
        assert words_of(generator).tolist() == want
        generator.bits(1)
        generator.seed(seed, **options)
        assert words_of(generator).tolist() == want
    for kind, words, seed, options in [
        (ValueError, "has 4 words", [1, 2, 3, 4], {}),
        (ValueError, "not both", 1, {"key": 1}),
        (TypeError, "seed is None", None, {}),
        (TypeError, "no option 'counter'", 1, {"counter": 1}),
        (ValueError, "offset is XORWOW's", 1, {"offset": 1}),
    ]:
        with pytest.raises(kind, match=words):
            isobit.Generator(seed, "tensorflow", **options)


def test_make_seeds_and_spawn_draw_the_same_keys(home):
    keys = streams.words(0, 3, 9, wide=True).view(np.int64)
    seeds = isobit.Generator(9, "tensorflow", home.device).make_seeds(3)
    assert seeds.tolist() == [keys.tolist(), [0, 0, 0]]
    children = isobit.Generator(9, "tensorflow", home.device).spawn(3)
    assert [words_of(child).tolist() for child in children] == [[0, 0, key] for key in keys]


@pytest.mark.parametrize("case", range(8))
def test_tensorflow_gives_the_live_librarys_values(case):
    tf = pytest.importorskip("tensorflow")
    source = np.random.default_rng(case)
    seed = source.integers(-(2**63), 2**63, 3).tolist() if case % 2 else int(source.integers(2**63))
    ours, theirs = (
        isobit.Generator(seed, "tensorflow"),
        tf.random.Generator.from_seed(seed, "philox"),
    )
    for dtype in FLOATS:
        n, a, b = random_size(source), source.normal(), source.uniform(0.01, 9)
        want = theirs.uniform([n], a, a + b, dtype).numpy()
        assert_same_bits(ours.uniform((n,), a, a + b, dtype=dtype), want)
        for name in ("normal", "truncated_normal"):
            want = getattr(theirs, name)([n], a, b, dtype).numpy()
            assert_near(getattr(ours, name)((n,), a, b, dtype=dtype), want, a, b, (3e-6, 1e-14))
    for dtype in ("int32", "int64"):
        n, limits = random_size(source), np.iinfo(dtype)
        low, high = sorted(source.integers(limits.min, limits.max, 2) >> source.integers(20))
        want = theirs.uniform([n], low.astype(dtype), high.astype(dtype), dtype).numpy()
        assert_same_bits(ours.integers((n,), low, high, dtype=dtype), want)
        want = theirs.uniform([n], None, None, dtype).numpy()
        assert_same_bits(ours.integers((n,), limits.min, limits.max + 1, dtype=dtype), want)
        assert_same_bits(
            ours.bits(n, dtype=f"u{dtype}"), theirs.uniform_full_int([n], f"u{dtype}").numpy()
        )
    delta = int(source.integers(2**55))
    ours.skip(delta)
    theirs.skip(delta)
    assert_same_bits(ours.make_seeds(5), theirs.make_seeds(5).numpy())
    for mine, other in zip([*ours.spawn(3), ours], [*theirs.split(3), theirs], strict=True):
        assert words_of(mine).tolist() == other.state.numpy().tolist()


class Curand:
    """cuRAND's default generator: its host one, or else its device one."""

    def __init__(self, home):
        try:
            self.library = ctypes.CDLL("libcurand.so.10")
        except OSError:
            pytest.skip("cuRAND is not installed")
        self.home, self.handle = home, ctypes.c_void_p()
        create = "curandCreateGenerator" + ("Host" if home.device == "cpu" else "")
        assert self.library[create](ctypes.byref(self.handle), 101) == 0

    def call(self, name, *arguments):
        assert self.library[f"curand{name}"](self.handle, *arguments) == 0

    def generate(self, name, count, dtype, *parameters):
        y = self.home.put(np.zeros(count, dtype))
        address = y.data_ptr() if self.home.torch else y.ctypes.data
        real = ctypes.c_double if dtype == "float64" else ctypes.c_float
        name = f"Generate{name}" + "Double" * (dtype == "float64")
        self.call(name, ctypes.c_void_p(address), ctypes.c_size_t(count), *map(real, parameters))
        return self.home.get(y)


@pytest.mark.parametrize("case", range(3))
def test_xorwow_gives_the_live_curands_values(home, case):
    theirs, source = Curand(home), np.random.default_rng(case)
    offset = int(source.integers(2**62)) if case else 0
    ours = isobit.Generator(0, "curand-xorwow", home.device, offset=offset)
    theirs.call("SetGeneratorOffset", ctypes.c_uint64(offset))
    tolerances = (1e-5 if home.device == "cuda" else 5e-6, 1e-14)
    for seed in source.integers(2**64, size=2, dtype=np.uint64).tolist():
        ours.seed(seed)
        theirs.call("SetPseudoRandomGeneratorSeed", ctypes.c_uint64(seed))
        for dtype in FLOATS[2:]:
            n = 1 + random_size(source)
            assert_same_bits(
                home.drawn(ours.bits, n, dtype="int32"), theirs.generate("", n, "int32")
            )
            assert_same_bits(
                home.drawn(ours.uniform, n, dtype=dtype), theirs.generate("Uniform", n, dtype)
            )
            want = theirs.generate("Normal", 2 * n, dtype, 1.5, 0.3)
            assert_near(
                home.drawn(ours.normal, 2 * n, 1.5, 0.3, dtype=dtype), want, 1.5, 0.3, tolerances
            )
    theirs.call("DestroyGenerator")


@pytest.mark.parametrize(
    "engine", ["tensorflow", "curand-xorwow", "rocrand-xorwow", "torch-cpu", "jax"]
)
def test_each_engine_pickles(home, engine):
    generator, on_cpu = isobit.Generator(3, engine, home.device), isobit.Generator(3, engine)
    assert_same_bits(home.drawn(generator.normal, 5), on_cpu.normal(5))
    assert_same_bits(home.drawn(pickle.loads(pickle.dumps(generator)).normal, 7), on_cpu.normal(7))


def test_the_second_words_of_many_streams():
    def odd(generators):
        return sum(int(generator.bits(2)[1]) % 2 for generator in generators)

    for engine in ("philox", "tensorflow"):
        assert 450 <= odd(isobit.Generator(0, engine).spawn(1000)) <= 550
    assert 450 <= odd(isobit.Generator(seed) for seed in range(1000)) <= 550
    # rocRAND's fault. An engine's second word comes in its second round.
    seeds = (isobit.Generator(seed, "rocrand-xorwow", offset=131071) for seed in range(1000))
    assert odd(seeds) == 750


def giving(words, device):
    """A curand-xorwow generator whose 4096 engines will each give a column of four words."""
    made = words.astype(np.uint32) - 362437 * np.arange(1, 5, dtype=np.uint32)[:, None]
    x = []
    for last, new in zip([0 * made[0], *made], made, strict=False):
        t = new ^ last ^ last << 4
        for shift in (1, 2, 4, 8, 16):  # undoes t ^ t << 1
            t = t ^ t << shift
        for shift in (2, 4, 8, 16):  # and x ^ x >> 2
            t = t ^ t >> shift
        x.append(t)
    generator = isobit.Generator(0, "curand-xorwow", device)
    generator.state = streams.stored("curand-xorwow", (0, 0, 0), [*x, 0 * t, 0 * t])
    return generator


@pytest.mark.parametrize(("dtype", "bits"), [("float32", 32), ("float64", 53)])
def test_logarithm_sine_and_cosine_against_mpmath(home, dtype, bits):
    """Every engine's normals use these. XORWOW's state lets a test choose their arguments."""
    source = np.random.default_rng(0)
    u, phase = source.integers(2**bits, size=(2, 4096)) >> source.integers(bits, size=(2, 4096)) * [
        [1],
        [0],
    ]
    u[::2] = 2**bits - 1 - u[::2]
    u[:2], phase[:4] = (0, 2**bits - 1), np.arange(4) * 2 ** (bits - 2)

    def normals(phase):
        words = [u, phase, u, u] if bits == 32 else [u % 2**21, u >> 21, phase % 2**21, phase >> 21]
        z = home.drawn(giving(np.array(words), home.device).normal, 8192, dtype=dtype)
        return z.reshape(-1, 2).tolist()

    eps = float(np.finfo(dtype).eps)
    units = (u.astype(dtype) + np.array(0.5, dtype)).astype(float) / 2**bits
    with mp.workprec(100):
        for unit, t, (_, radius), pair in zip(
            units, phase.tolist(), normals(0 * phase), normals(phase), strict=True
        ):
            assert abs(radius - mp.sqrt(-2 * mp.log(unit))) <= 1.5 * eps * radius + 2**-50 * (
                unit == 1
            )
            angle = 2 * (t + mp.mpf(0.5)) / 2**bits
            assert abs(pair[0] / mp.mpf(radius) - mp.sinpi(angle)) <= 2 * eps
            assert abs(pair[1] / mp.mpf(radius) - mp.cospi(angle)) <= 2 * eps


@pytest.mark.parametrize("word", [0, 2**32 - 1])
@pytest.mark.parametrize("dtype", FLOATS)
def test_tensorflows_normals_from_words_of_all_zeros_or_ones_are_finite(home, word, dtype):
    c = [word] * 4
    for step in reversed(range(10)):  # Philox backwards, with the key 0
        c0, c2 = (
            c[3] * pow(0xD2511F53, -1, 2**32) % 2**32,
            c[1] * pow(0xCD9E8D57, -1, 2**32) % 2**32,
        )
        c1 = c[0] ^ c2 * 0xCD9E8D57 >> 32 ^ step * 0x9E3779B9 % 2**32
        c = [c0, c1, c2, c[2] ^ c0 * 0xD2511F53 >> 32 ^ step * 0xBB67AE85 % 2**32]
    seed = sum(value << 32 * i for i, value in enumerate(c))
    assert isobit.Generator(seed, "tensorflow").bits(4).tolist() == [word] * 4
    z = home.drawn(isobit.Generator(seed, "tensorflow", home.device).normal, 2, dtype=dtype)
    assert np.hypot(*z.astype(float)) == pytest.approx(0 if word else 5.68, abs=0.02)
