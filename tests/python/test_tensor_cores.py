"""A card's tensor cores against the emulation. Other tests compare that with the definition."""

import functools
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import isobit


def output(level, *words):
    settings = os.environ | {"ISOBIT_GPU": level}
    return subprocess.check_output([sys.executable, *words], env=settings, text=True)


@functools.cache
def digests(level):
    return output(level, Path(__file__).with_name("tensor_core_cases.py")).splitlines()


@pytest.mark.parametrize(("level", "method"), [("mma", "mma.sync"), ("sm90", "wgmma")])
def test_tensor_cores_give_the_bits_of_the_emulation(torch, level, method):
    if "cuda:0" not in isobit.devices() or not torch.cuda.is_available():
        pytest.skip("it needs an NVIDIA GPU")
    info = output(level, "-m", "isobit", "info")
    target, found = re.search(r"cuda:0 .*(sm_\d+).*\n *tensor-core order: (.*)", info).groups()
    if target != "sm_90" and found != method:
        pytest.skip(f"this {target} card does not take {method}")
    assert found == method
    assert len(digests(level)) == 152
    assert digests(level) == digests("portable")
