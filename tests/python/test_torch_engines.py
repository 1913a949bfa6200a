"""torch-cpu and torch-cuda, against torch itself."""

import pickle
import zlib

import numpy as np
import pytest

import isobit
from conftest import Home
from reference import assert_near, assert_same_bits, random_size
from streams import FLOATS


@pytest.fixture(params=["cpu", "cuda"])
def source(request):
    """Where torch draws."""
    return Home(
        request.getfixturevalue("torch" if request.param == "cpu" else "cuda"), request.param
    )


def random_calls(source, choices):
    """Each call's name, dtype and arguments, and torch's method."""
    # Before 2.14, torch's CPU kernels drew the 16-bit types otherwise, and could give the bound.
    older = source.device == "cpu" and source.torch.__version__ < "2.14"
    for dtype in FLOATS[2 * older :] * 2:
        a, b = choices.normal(), choices.uniform(0.01, 9)
        yield "uniform", dtype, (0, 1) if older else (a, a + b), "uniform_"
        yield "normal", dtype, (a, b), "normal_"
    for dtype in ("int32", "int64"):
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        low, high = sorted(choices.integers(least, most, 2).tolist())
        for bounds in [(low, high), (-7, 2**28 - 8), (-7, 2**28 - 7), (3, 4), (low, low + 1000)]:
            yield "integers", dtype, bounds, "random_"
    yield "integers", "int32", (-(2**31), 2**31), "random_"
    yield "bits", "int64", (), "random_"


@pytest.mark.parametrize("case", range(3))
def test_any_sequence_of_calls_gives_torchs_values_and_state(source, home, case):
    torch, choices = source.torch, np.random.default_rng(case)
    theirs = torch.Generator(source.device).manual_seed(int(choices.integers(-(2**63), 2**63)))
    torch.randn(case, generator=theirs, device=source.device)
    ours = isobit.Generator.from_torch(theirs, home.device)
    calls = list(random_calls(source, choices))
    for name, dtype, arguments, method in (calls[i] for i in choices.permutation(len(calls))):
        n = int(choices.integers(40)) if case == 1 else random_size(choices) * (1 + case)
        y = torch.empty(n, dtype=getattr(torch, dtype), device=source.device)
        want = source.get(getattr(y, method)(*arguments or (-(2**63), None), generator=theirs))
        got = home.drawn(getattr(ours, name), n, *arguments, dtype=dtype)
        if name == "normal":
            assert_near(got, want, *arguments, (3e-6 if source.device == "cpu" else 1e-5, 1e-14))
        else:
            assert_same_bits(got, want)
    after = ours.to_torch(torch.Generator(source.device))
    assert after.initial_seed() == theirs.initial_seed()
    for n in (3, 1000):
        got, want = (torch.randn(n, generator=g, device=source.device) for g in (after, theirs))
        assert torch.allclose(got, want, rtol=0, atol=1e-6)


def test_a_seed_is_manual_seeds(torch):
    for seed in (0, 42, -1, 2**64 - 1):
        want = torch.rand(700, generator=torch.Generator().manual_seed(seed))
        generator = isobit.Generator(seed, "Torch-CPU")
        assert torch.equal(torch.rand(700, generator=generator.to_torch(torch.Generator())), want)
        assert_same_bits(generator.uniform(700), want.numpy())


def test_a_uniform_that_rounds_to_the_upper_bound_is_the_lower(source):
    if source.device == "cpu" and source.torch.__version__ < "2.14":
        pytest.skip("needs torch 2.14 or later")
    theirs = source.torch.Generator(source.device)
    got = isobit.Generator.from_torch(theirs, "cpu").uniform((999,), 100, 101, dtype="bfloat16")
    want = source.put(got).uniform_(100, 101, generator=theirs)
    assert_same_bits(got, source.get(want))
    assert (got == 100).mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("dtype", "count"),
    [
        ("float32", 2**29),
        ("float32", 2**29 + 1),
        ("float16", 2**31 + 1),
        ("float64", 3 * 2**28 + 5),
    ],
)
def test_a_tensor_past_2_gib_comes_in_torchs_pieces(cuda, dtype, count):
    theirs = cuda.Generator("cuda").manual_seed(5)
    ours, on_cpu = (isobit.Generator.from_torch(theirs, device) for device in (None, "cpu"))
    want = cuda.rand(count, dtype=getattr(cuda, dtype), generator=theirs, device="cuda")
    assert cuda.equal(ours.uniform(count, dtype=dtype), want)
    middle = on_cpu.uniform(999, dtype=dtype, shard=(count, count // 2 - 500))
    assert_same_bits(middle, want[count // 2 - 500 :][:999].cpu().numpy())
    assert ours.state == on_cpu.state == isobit.Generator.from_torch(theirs).state


def test_the_cards_own_name_gives_its_size(cuda):
    theirs = cuda.Generator("cuda").manual_seed(1)
    ours = isobit.Generator(1, "torch-cuda", card=cuda.cuda.get_device_name())
    assert ours.state == isobit.Generator.from_torch(theirs).state


def test_torchs_cuda_stream_comes_on_any_device(home):
    generator = isobit.Generator(10, "torch-cuda", home.device, card="RTX 3090")
    np.testing.assert_allclose(home.drawn(generator.normal, 3), [-0.10286, 1.681, -0.27081], 1e-4)


def test_a_card_is_known_by_name_or_size_and_is_part_of_the_state():
    def capacity(generator):
        return np.frombuffer(generator.state, "<u8", 1, 40)[0]

    for card, threads in [
        ("H100 PCIe", 233472),
        ("NVIDIA H100 80GB HBM3", 132 * 2048),
        ("a100", 108 * 2048),
        ("NVIDIA GeForce RTX 3090", 82 * 1536),
        ("RTX 3080", 8704 // 128 * 1536),
        ("RTX 3080 10GB", 8704 // 128 * 1536),
        ("GeForce RTX 3080 (12 GB)", 8960 // 128 * 1536),
        ("rtx-4090", 128 * 1536),
        ("Tesla T4", 40 * 1024),
    ]:
        assert capacity(isobit.Generator(0, "torch-cuda", card=card)) == threads
    generator = isobit.Generator(0, "torch-cuda", sm_count=1, threads_per_sm=600)
    generator.seed(3, offset=8)
    twin = isobit.Generator(3, "torch-cuda", sm_count=2, threads_per_sm=256)
    twin.skip(8)
    assert_same_bits(pickle.loads(pickle.dumps(generator)).normal(9000), twin.normal(9000))
    for card in ("RTX 4090 Laptop GPU", "", "nvidia", "x" * 999):
        with pytest.raises(ValueError, match="not a known one"):
            isobit.Generator(0, "torch-cuda", card=card)


def test_what_torch_lacks_is_refused_by_name(torch):
    cpu, gpu = isobit.Generator(0, "torch-cpu"), isobit.Generator(0, "torch-cuda", card="A100")
    before = cpu.state, gpu.state
    for kind, words, call in [
        (ValueError, "depends on the card", lambda: isobit.Generator(0, "torch-cuda")),
        (TypeError, "card is 4090", lambda: gpu.seed(0, card=4090)),
        (ValueError, "not both", lambda: gpu.seed(0, card="A100", sm_count=1)),
        (ValueError, "threads_per_sm is 0", lambda: gpu.seed(0, sm_count=1)),
        (ValueError, "multiple of 4", lambda: gpu.seed(0, offset=2)),
        (ValueError, "multiple of 4", lambda: gpu.skip(2)),
        (ValueError, "torch-cuda's options", lambda: cpu.seed(0, card="A100")),
        (ValueError, "cannot skip", lambda: cpu.skip(4)),
        (ValueError, "cannot spawn", lambda: gpu.spawn(1)),
        (ValueError, "no fold_in", lambda: gpu.seed(1, fold_in=1)),
        (ValueError, "no truncated normals", lambda: cpu.truncated_normal(3)),
        (ValueError, "has one row", lambda: gpu.permutation((2, 3))),
        (TypeError, "raw bits as int64", lambda: cpu.bits(3)),
        (ValueError, r"limit is 2\^40", lambda: cpu.normal(1, shard=(2**41, 0))),
        (TypeError, "pass a torch.Generator", lambda: isobit.Generator.from_torch(cpu)),
        (ValueError, "torch-cuda, but", lambda: gpu.to_torch(torch.Generator())),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert (cpu.state, gpu.state) == before


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("n", [1, 2, 5, 300, 1025, 30_000, 30_200, 1_200_007])
def test_masks_and_permutations_are_torchs(request, torch, device, n):
    """torch's CUDA keys have ties in a tenth of the draws, and 64 bits from about 30,100 values."""
    if device == "cuda":
        request.getfixturevalue("cuda")
    theirs = torch.Generator(device).manual_seed(n)
    both = [isobit.Generator.from_torch(theirs, each) for each in {"cpu", device}]
    for p in np.linspace(0, 1, 40 if n < 10**5 else 3):
        order = torch.randperm(n, generator=theirs, device=device).cpu()
        mask = torch.empty(n, dtype=bool, device=device).bernoulli_(p, generator=theirs).cpu()
        for g in both:
            assert torch.equal(g.permutation(n, dtype=torch.int64).cpu(), order)
            assert torch.equal(g.bernoulli((n,), p, dtype=torch.bool).cpu(), mask)


def test_stored_masks_and_permutations_of_an_h200():
    """From torch 2.11. The long ones are given by their CRC-32."""
    orders = """1957b320a864 513a90b42768 a42350879b61 59726b108a43 5b83962a4107 a40532189b76
        693817025ab4 064a7925831b 43a85291607b 97a68b405312 074a3698b251 7b81a0624935 32ba05479168
        692a0345b817 b3056871a924 78396ab25410 0a75139b4286 5749b630a281 80ab56327194 16802754a93b
        04379518a26b a678541320b9 78653b94021a a17935408b26 301b587942a6 95124803ab76 5a472386b019
        01286a579b34 0824615937ba 670a329b8145 1073b96a2854 15629384b0a7 8726154ab309"""
    for seed, order in enumerate(orders.split()):
        g = isobit.Generator(seed, "torch-cuda", card="H200")
        assert "".join(f"{i:x}" for i in g.permutation(12)) == order
    for n, order, mask, offset in [
        (1, 0x6522DF69, 0xA505DF1B, 12),
        (1000, 0x2B99AB05, 0xA7D6942A, 1008),
        (30000, 0xF5AC9AE0, 0x326533DB, 30008),
        (31000, 0xF8D94E0E, 0x794439DC, 31008),
        (600000, 0x6CEF60E6, 0x261E9F56, 600012),
    ]:
        g = isobit.Generator(7, "torch-cuda", card="H200")
        assert (zlib.crc32(g.permutation(n)), zlib.crc32(g.bernoulli(n, p=0.3))) == (order, mask)
        assert g.state == isobit.Generator(7, "torch-cuda", card="H200", offset=offset).state
