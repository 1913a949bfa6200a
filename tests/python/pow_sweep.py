"""Prints powc's worst errors, for docs/powc.md. CI runs only a sample of this.

    python tests/python/pow_sweep.py DTYPE [DEVICE]

Types of up to 32 bits get every input, and float64 10^7. A GPU must give the CPU's bits for each.
Without one, float32 takes minutes for each exponent.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

import isobit
import powers

PIECE = 1 << 26


def raised(x, c, device):
    there = torch.from_numpy(x.view(np.uint8)).to(device).view(getattr(torch, x.dtype.name))
    y = isobit.powc(there, c).view(torch.uint8).cpu().numpy()
    assert np.array_equal(y, isobit.powc(x, c).view(np.uint8))
    return y.view(x.dtype)


def suspects(x, y, c):
    """The bases that torch's double pow finds worst, for normal results and for subnormal ones."""
    wide = x.double()
    exact = torch.pow(wide.abs() if abs(c) == 1 / 3 else wide, torch.full_like(wide, c))
    if abs(c) == 1 / 3:
        exact = exact.copysign(wide)
    got, want = (v.abs().clamp(max=2.0**128) for v in (y.double(), exact))
    smaller = torch.minimum(got, want).clamp(min=2.0**-126)
    errors = (got - want).abs() * 2**23 / (smaller.view(torch.int64) >> 52 << 52).view(torch.double)
    errors[y.signbit() != exact.signbit()] = torch.inf
    errors = torch.where(exact.isnan(), y.view(torch.int32) != 0x7FC00000, errors.nan_to_num(9))
    tiny = got < 2.0**-126
    return x[torch.stack([(errors * tiny).argmax(), (errors * ~tiny).argmax()])].cpu().numpy()


def float32_suspects(c, device):
    host = torch.empty(PIECE, pin_memory=device != "cpu")
    found = []
    for first in range(-(1 << 31), 1 << 31, PIECE):
        x = torch.arange(first, first + PIECE, device=device).int().view(torch.float32)
        y = isobit.powc(x, c)
        isobit.powc(host.copy_(x), c, out=host)
        assert torch.equal(host.to(device).view(torch.int32), y.view(torch.int32))
        found.append(suspects(x, y, c))
    return np.concatenate(found)


def worst_errors(dtype, c, device):
    if dtype == "float64":

        def sample(seed):
            x = powers.samples(dtype, c, 10**5, seed)
            return powers.worst_errors(raised(x, c, device), x, c)

        with ThreadPoolExecutor() as pool:
            return map(max, zip(*pool.map(sample, range(100)), strict=True))
    halves = np.arange(1 << 16, dtype=np.uint16)
    x = float32_suspects(c, device) if dtype == "float32" else halves.view(dtype)
    return powers.worst_errors(raised(x, c, device), x, c)


def main(dtype, device="cpu"):
    for c in powers.CLASSES:
        normal, tiny = worst_errors(dtype, c, device)
        print(f"{c:<10.6g} {normal[0]:.3f} at {normal[1].hex()}, subnormal {tiny[0]:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
