"""isobit.torch.distributed. Starting ranks is slow, so ranks.py runs all its cases in one job."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

import isobit

torch = pytest.importorskip("torch")
ours = pytest.importorskip("isobit.torch.distributed")
ranks = pytest.importorskip("ranks")


def torchrun(script, count, fork, **settings):
    # Forked ranks share the script's imports, which take longer than its work. CUDA forbids that.
    program = f"import {script if fork else 'sys'}, torch.distributed.run as run; run.main()"
    command = [sys.executable, "-c", program, "--standalone", "--local-addr=127.0.0.1"]
    command += ["--start-method=fork", "--run-path"] if fork else []
    command += [f"--nproc-per-node={count}", f"{script}.py"]
    settings |= {"PYTHONPATH": str(Path(isobit.__file__).parents[1]), "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        command,
        cwd=Path(__file__).parent,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=600,
    )
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def output():
    return torchrun("ranks", 4, fork=True, CUDA_VISIBLE_DEVICES="")


@pytest.mark.parametrize("name", ranks.CASES)
def test_on_up_to_four_ranks(output, name):
    for size in ranks.CASES[name][1]:
        assert output.count(f"passed {name} {size}\n") == size, output[-6000:]


def test_a_gpu_rank_and_a_cpu_rank_hold_equal_weights_and_nccl_runs(cuda):
    output = torchrun("ranks_on_a_card", 2, fork=False, NCCL_SOCKET_IFNAME="lo")
    assert output.count("held equal weights") == 2, output[-6000:]
    assert "NCCL gave the same weights" in output, output[-6000:]


def test_one_process_needs_no_process_group():
    model = ranks.new_model().eval()
    for index in ours.GradientAccumulator(model, 7).share(0):
        ranks.backward(model, index)
    ranks.assert_equal([p.grad for p in model.parameters()], ranks.mean_gradients(7, torch.float32))
    assert ours.all_reduce(torch.ones(3)).tolist() == [1, 1, 1]


def test_draws_depend_only_on_the_seed_step_and_index():
    def draws(count, seed, step):
        accumulator = ours.GradientAccumulator(torch.nn.Linear(1, 1), count, seed=seed)
        before = torch.get_rng_state()
        drawn = [torch.rand((), dtype=torch.float64).item() for _ in accumulator.share(step)]
        assert torch.equal(torch.get_rng_state(), before)
        return drawn

    assert draws(8, 1, 5)[:3] == draws(3, 1, 5)
    assert len({*draws(4, 1, 5), *draws(4, 1, 6), *draws(4, 2, 5)}) == 12


def test_the_accumulator_holds_at_most_log2_gradients():
    weight = torch.nn.ParameterList([torch.ones(12345)])
    held = []
    for index in ours.GradientAccumulator(weight, 16).share(0):
        weight[0].sum().backward()
        if index in (8, 15):
            tensors = [x for x in gc.get_objects() if type(x) is torch.Tensor]
            held.append(1 + sum(x.shape == (12346,) for x in tensors))
    assert held == [2, 5]
