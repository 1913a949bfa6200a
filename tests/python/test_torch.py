"""Autograd, streams and graphs."""

import numpy as np
import pytest

import isobit
import streams
from reference import assert_same_bits


def test_autograd_notices_a_write(torch):
    weight = torch.ones(4, requires_grad=True)
    for write in [
        lambda x: isobit.cumsum(x, dtype="float32", out=x),
        lambda x: isobit.cumsum(x, out=x),
        lambda x: isobit.Generator(1).normal(out=x),
    ]:
        saved = torch.ones(4)
        loss = (weight * saved).sum()
        write(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_a_gradient_is_never_dropped_silently(torch):
    weight = torch.nn.Parameter(torch.ones(4))
    with pytest.raises(ValueError, match="x requires grad"):
        isobit.powc(weight, 2)
    with pytest.raises(ValueError, match="b requires grad"):
        isobit.matmul(torch.ones(2, 2), weight.view(2, 2))
    with torch.no_grad():
        isobit.Generator(1).uniform(out=weight, dtype=torch.float32)
    assert_same_bits(weight.detach().numpy(), streams.uniform(1, 4))
    with torch.inference_mode():
        assert isobit.cumsum(torch.ones(3)).tolist() == [1, 2, 3]


def test_a_tangent_is_never_dropped_silently(torch):
    forward_ad, x = torch.autograd.forward_ad, torch.ones(2, 2)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x.clone(), x)
        for name, call in [
            ("x", lambda: isobit.cumsum(dual)),
            ("b", lambda: isobit.matmul(x, dual.T)),
            ("a", lambda: isobit.blas.gemm(dual, x)),
            ("exponent", lambda: isobit.powc(x, dual[0, 0])),
            ("out", lambda: isobit.Generator(0).normal(out=dual)),
        ]:
            with pytest.raises(ValueError, match=f"{name} has a tangent"), torch.no_grad():
                call()
        assert isobit.cumsum(x).tolist() == [[1, 2], [1, 2]]


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("function", [isobit.cumsum, lambda x: isobit.blas.gemm(x, x)])
def test_traces_and_transforms_are_refused(torch, function):
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx

    def traced(x):
        return function(x.detach())

    x = torch.ones(2, 2)
    function(x)  # from now on, the extension reads tensors itself
    for tracer in [
        make_fx(traced),
        make_fx(traced, pre_dispatch=True),
        make_fx(traced, tracing_mode="fake"),
        *([lambda x: torch.jit.trace(traced, x)] if hasattr(torch.jit, "trace") else []),
    ]:
        with pytest.raises(TypeError, match="is being traced"):
            tracer(x)
    with FakeTensorMode(allow_non_fake_inputs=True), pytest.raises(TypeError, match="being traced"):
        function(x)
    for transformed in [
        torch.func.vmap(traced),
        torch.func.jacrev(traced),
        torch.func.jacfwd(traced),
        torch.func.functionalize(traced),
    ]:
        with pytest.raises(TypeError, match="transform; use isobit"):
            transformed(x)


@pytest.mark.filterwarnings("ignore:Dynamo")
def test_modes_that_run_the_call_do_not_stop_it(torch):
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False), torch.device("cpu"):
        assert isobit.cumsum(torch.ones(3)).tolist() == [1, 2, 3]
    compiled = torch.compile(lambda x: isobit.cumsum(x + 1) * 2, backend="aot_eager")
    assert [compiled(torch.full((2,), v)).tolist() for v in (0.0, 1.0)] == [[2, 4], [4, 8]]


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_unusual_tensors_are_read_rightly_or_refused(torch):
    negated = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert isobit.cumsum(negated).tolist() == [-2, -6]
    assert isobit.cumsum(torch.tensor([1j, 2j]).conj()).tolist() == [-1j, -3j]
    assert isobit.cumsum(torch.ones(1).expand(3)).tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="sparse_coo"):
        isobit.cumsum(torch.ones(3).to_sparse())
    with pytest.raises(ValueError, match="x is on meta"):
        isobit.cumsum(torch.ones(3, device="meta"))
    with pytest.raises(ValueError, match="b is on meta"):
        isobit.matmul(torch.ones(3), torch.ones(3, device="meta"))
    for layout in (torch.strided, torch.jagged):
        nested = torch.nested.nested_tensor([torch.ones(2), torch.ones(3)], layout=layout)
        with pytest.raises(ValueError, match="x is a nested tensor"):
            isobit.cumsum(nested)
    with pytest.raises(TypeError, match="x is int16"):
        isobit.powc(torch.ones(3, dtype=torch.int16), 2)


def test_with_rocm_torchs_cuda_is_hip(torch, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    with pytest.raises((isobit.Error, ValueError), match="hip"):
        isobit.Generator(0, device=torch.device("cuda:99"))


def test_devices_may_not_be_mixed(cuda):
    with pytest.raises(ValueError, match="x is on cpu but the stream is on cuda:0"):
        isobit.cumsum(cuda.ones(3), out=cuda.ones(3, device="cuda"))
    with pytest.raises(ValueError, match="the generator is on cpu"):
        isobit.Generator(0).normal(out=cuda.ones(3, device="cuda"))
    assert isobit.cumsum(cuda.ones(3).pin_memory()).tolist() == [1, 2, 3]


def test_work_goes_to_the_current_stream(cuda):
    x = cuda.zeros(1 << 20, device="cuda")
    isobit.cumsum(x)
    cuda.cuda.synchronize()
    with cuda.cuda.stream(cuda.cuda.Stream()):
        cuda.cuda._sleep(200_000_000)
        x.fill_(1)
        assert isobit.cumsum(x)[-1].item() == 1 << 20


def test_a_graph_draws_anew_at_each_replay(cuda):
    def walk(generator, ones):
        squares = isobit.powc(isobit.cumsum(generator.normal((8, 50000))), 2)
        return squares, isobit.blas.gemv(squares.T, ones)

    generator = isobit.Generator(4, device=cuda.device("cuda"))
    ones = cuda.ones(8, device="cuda")
    doomed = isobit.Generator(5, device="cuda")
    graph = cuda.cuda.CUDAGraph()
    with cuda.cuda.graph(graph):
        del doomed  # as the garbage collector may do at any time
        squares, sums = walk(generator, ones)
        with pytest.raises(isobit.Error, match="capturing a graph"):
            generator.spawn(1)
    on_cpu = isobit.Generator(4)
    for _ in range(3):
        graph.replay()
        want_squares, want_sums = walk(on_cpu, np.ones(8, np.float32))
        assert_same_bits(squares.cpu().numpy(), want_squares)
        np.testing.assert_allclose(sums.cpu().numpy(), want_sums, rtol=1e-5)


def test_more_than_two_to_the_32_elements(cuda):
    count = 2**32 + 2**20 + 3
    if cuda.cuda.mem_get_info()[0] < 5 * count:
        pytest.skip("needs 20 GiB of GPU memory")
    y = isobit.Generator(2, device="cuda").uniform(count)
    tail = streams.uniform(2, 2**20 + 3, position=2**30)
    assert_same_bits(isobit.powc(y, 2, out=y)[2**32 :].cpu().numpy(), tail * tail)
    isobit.cumsum(y.fill_(1), out=y)
    assert y[[0, 2**31 - 1, 2**32 - 1, 2**32 + 2**20 - 1]].tolist() == [
        1,
        2**31,
        2**32,
        2**32 + 2**20,
    ]
    columns = y.fill_(1)[: count - 3].view(-1, 16384)
    assert (isobit.cumsum(columns, 0, out=columns)[-1] == len(columns)).all()


@pytest.mark.parametrize(
    "engine", ["philox", "tensorflow", "curand-xorwow", "rocrand-xorwow", "jax"]
)
@pytest.mark.parametrize("start", [0, 1])
def test_each_engine_draws_past_two_to_the_32(cuda, engine, start):
    count = 2**32 + 2**20 + 3
    if cuda.cuda.mem_get_info()[0] < 5 * count:
        pytest.skip("needs 20 GiB of GPU memory")
    y = cuda.zeros(start + count + 1, device="cuda")
    generator, on_cpu = isobit.Generator(2, engine, "cuda"), isobit.Generator(2, engine)
    generator.normal(out=y[start:-1])
    want = on_cpu.normal(2**21, shard=(count, count - 2**21))
    assert_same_bits(y[-1 - 2**21 :].cpu().numpy(), np.append(want, np.float32(0)))
    assert generator.state == on_cpu.state
