"""isobit.torch's initialisers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import isobit
import streams
from reference import assert_same_bits

torch = pytest.importorskip("torch")
ours = pytest.importorskip("isobit.torch")


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_a_model_has_the_same_weights_on_any_mesh(ranks):
    # torchrun forks the ranks after the script's imports, which take longer than its work.
    torchrun = "import sharded_model, torch.distributed.run as run; run.main()"
    command = [sys.executable, "-c", torchrun, "--standalone", "--start-method=fork"]
    command += ["--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    command += ["--run-path", "sharded_model.py"]
    here = Path(__file__).parent
    settings = os.environ | {
        "PYTHONPATH": str(Path(isobit.__file__).parents[1]),
        "CUDA_VISIBLE_DEVICES": "",
    }
    done = subprocess.run(
        command, cwd=here, env=settings, capture_output=True, text=True, timeout=300
    )
    assert done.stdout.count("holds the right weights") == ranks, done.stderr


def test_a_plain_parameter_is_filled_whole():
    weight = torch.nn.Parameter(torch.empty(3, 4))
    assert ours.init_(weight, isobit.Generator(1).uniform, high=2) is weight
    assert_same_bits(weight.detach().numpy().ravel(), streams.uniform(1, 12, 0, 2))


def test_a_flat_shard_keeps_its_padding():
    draw, flat = isobit.Generator(1).uniform, torch.full((9,), 5.0)
    ours.init_flat_(flat, 6, [(4, draw), ((2, 2), draw), (2, None), (3, draw)])
    words = streams.uniform(1, 11).tolist()
    assert flat.tolist() == [*words[6:8], 5, 5, *words[8:], 5, 5]
    with pytest.raises(ValueError, match="must be flat"):
        ours.init_flat_(flat.view(3, 3), 0, [])
