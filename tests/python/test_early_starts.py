"""On sm_90 a kernel may start before the last one has ended. No result may show that."""

import pytest

import isobit

DEPTH = 1 << 14  # of a product that takes a few blocks for tens of microseconds


def _steps(torch, a, b):
    """Each reads what the step before it wrote, or overwrites what that step read."""
    y = torch.zeros(8, 64, dtype=a.dtype, device=a.device)
    wide, mask = y.float(), torch.ones(1, 1, 1, DEPTH, dtype=torch.bool, device=a.device)
    q, kv = y.view(1, 8, 1, 64), b.view(1, 1, DEPTH, 64)

    def product():
        isobit.matmul(a, b, order="tensor-core", out=y)

    followers = [
        lambda: isobit.add(y, y, out=y),
        lambda: isobit.multiply(a[:, -64:], -1.0, out=a[:, -64:]),
        lambda: isobit.add(y[:, :8].T, y[:, 8:16], out=a[:, -8:]),
        lambda: isobit.powc(y, 2, out=a[:, -64:]),
        lambda: isobit.tanh(y, out=y),
        lambda: isobit.astype(y, "float32", out=wide),
        lambda: isobit.softmax(y, out=a[:, -64:]),
        lambda: isobit.sum(y, axis=1, out=a[:, -1]),
        lambda: isobit.attention(q, kv, kv, mask=mask, out=a[None, :, None, -64:]),
    ]
    steps = []
    for follower in followers:
        steps += [product, follower, lambda: wide.add_(y), lambda: isobit.add(wide, y, out=wide)]
        steps += [lambda: torch.cumsum(a, 1, out=sums), lambda: isobit.tanh(sums[:, -64:], out=y)]
        steps += [lambda: isobit.add(y, wide, out=wide), lambda: mask[..., :700].logical_not_()]
    sums = torch.empty_like(a)
    return steps, wide


@pytest.mark.parametrize("in_graph", [False, True])
def test_a_chain_of_small_calls_gives_what_each_gives_alone(cuda, in_graph):
    torch = cuda
    generator = torch.Generator().manual_seed(0)
    a, b = (
        (torch.randn(shape, generator=generator) / 16).bfloat16().cuda()
        for shape in ((8, DEPTH), (DEPTH, 64))
    )
    steps, expected = _steps(torch, a.clone(), b)
    for step in steps:
        step()
        torch.cuda.synchronize()
    assert expected.isfinite().all()

    steps, found = _steps(torch, a.clone(), b)
    if in_graph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for step in steps:
                step()
        graph.replay()
    else:
        torch.cuda._sleep(10**7)  # so that all steps are queued before the first one starts
        for step in steps:
            step()
    assert torch.equal(found, expected)
