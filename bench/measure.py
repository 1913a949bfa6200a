"""Times contenders in alternating rounds, and prints them beside the limit."""

import functools
import statistics
import time
from collections.abc import Callable

import torch

Work = Callable[[], object]

ROUNDS = 5
ROUND_SECONDS = 0.01  # a contender slower than this runs once a round
SLOW_SECONDS = 0.1  # and one that has taken this long in all stops after three rounds
GPU_PAUSE = 0.003  # without it, a card reaches its power limit and lowers its clock


def as_graph(work: Work) -> Work:
    """Runs the work once, captures it, and gives the graph's replay."""
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return functools.partial(graph.replay)


def _finish(result: object) -> None:
    """JAX has a stream of its own, which events on torch's do not follow."""
    if hasattr(result, "block_until_ready"):
        result.block_until_ready()


def _seconds(work: Work, repeats: int, gpu: bool) -> float:
    if not gpu:
        began = time.perf_counter()
        for _ in range(repeats):
            _finish(work())
        return (time.perf_counter() - began) / repeats
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    _finish(work())  # but for JAX, this keeps the card busy while the timed calls are queued
    start.record()
    for _ in range(repeats):
        result = work()
    _finish(result)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3 / repeats


def measure(
    contenders: dict[str, Work], gpu: bool, rounds: int = ROUNDS, pause: float = 0.01
) -> dict[str, float]:
    """The median seconds of each. Of those named "family/setting", only the fastest is kept."""
    repeats = {}
    for name, work in contenders.items():
        _finish(work())
        repeats[name] = max(1, min(10, int(ROUND_SECONDS / _seconds(work, 1, gpu))))
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            if len(times[name]) >= 3 and sum(times[name]) > SLOW_SECONDS:
                continue
            time.sleep(GPU_PAUSE if gpu else pause)  # on a CPU, for threads to stop spinning
            times[name].append(_seconds(work, repeats[name], gpu))
    best: dict[str, float] = {}
    for name, samples in times.items():
        family = name.split("/")[0]
        best[family] = min(best.get(family, float("inf")), statistics.median(samples))
    return best


def report(case: str, seconds: dict[str, float], limit: str, moved_bytes: int) -> None:
    """One line: our rate, each one's share of the limit, and our lead over the best peer."""
    ours = seconds["isobit"]
    others = {name: value for name, value in seconds.items() if name not in ("isobit", limit)}
    peers = [value for name, value in others.items() if name != "memcpy"]
    lead = f"{min(peers) / ours:6.2f}x the best peer" if peers else "no peer, so not checked"
    shares = ", ".join(f"{name} {seconds[limit] / value:.2%}" for name, value in others.items())
    print(
        f"{case:34} {moved_bytes / ours / 1e9:7.1f} GB/s  {seconds[limit] / ours:6.1%} of a {limit}"
        f"  {lead}  ({shares})",
        flush=True,
    )


@functools.cache
def _cache_filler() -> torch.Tensor:
    return torch.ones(torch.cuda.get_device_properties(0).L2_cache_size, device="cuda")


def measure_cold(contenders: dict[str, Work], rounds: int = ROUNDS) -> dict[str, float]:
    """The median seconds of single calls on a GPU, each after reading four times its L2 cache."""
    spans: dict[str, list[list[torch.cuda.Event]]] = {name: [] for name in contenders}
    for work in contenders.values():
        work()
    for _ in range(rounds):
        for name, work in contenders.items():
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            for _ in range(2):  # which also keeps the card busy while the call is queued
                _cache_filler().sum()
            start.record()
            work()
            end.record()
            spans[name].append([start, end])
    torch.cuda.synchronize()
    return {
        name: statistics.median(start.elapsed_time(end) for start, end in pairs) / 1e3
        for name, pairs in spans.items()
    }
