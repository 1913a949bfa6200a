"""Prints powc's worst errors, for docs/powc.md. It takes minutes, so CI runs only a sample.

    python tests/python/pow_sweep.py DTYPE [DEVICE]

Types of up to 32 bits get every input, and float64 10^7. A GPU must give the CPU's bits for each,
and needs torch.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import isobit
import powers
from reference import bits_of

PIECE = 1 << 18


def raised(x, c, device):
    y = isobit.powc(x, c)
    if device != "cpu":
        import torch

        there = torch.from_numpy(x.view(np.uint8)).to(device).view(getattr(torch, x.dtype.name))
        got = isobit.powc(there, c).view(torch.uint8).cpu().numpy()
        assert np.array_equal(bits_of(got.view(x.dtype)), bits_of(y))
    return y


def sweep_piece(dtype, c, device, index):
    if dtype == "float64":
        x = powers.samples(dtype, c, 10**5, index)
    elif dtype != "float32":
        x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    else:
        x = np.arange(index * PIECE, (index + 1) * PIECE, dtype=np.uint32).view(dtype)
    y = raised(x, c, device)
    if dtype == "float32":  # libm is slow for negative bases, and these follow from the others
        minus = raised(-x, c, device)
        sign = np.float32(powers.wide_power(np.float32([-1]), c)[0])
        want = np.where(np.isnan(y) | np.isnan(sign), np.float32(np.nan), np.copysign(y, sign))
        differs = bits_of(minus) != bits_of(want)
        assert not (differs & (x != 0) & (x != np.inf)).any()
        powers.assert_power(minus[differs], -x[differs], c)
    return powers.worst_errors(y, x, c)


def main(dtype, device="cpu"):
    isobit.set_num_threads(1)
    np.seterr(all="ignore")
    pieces = {"float32": (1 << 31) // PIECE, "float64": 100}.get(dtype, 1)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for c in powers.CLASSES:
            found = pool.map(partial(sweep_piece, dtype, c, device), range(pieces))
            normal, tiny = map(max, zip(*found, strict=True))
            print(f"{c:<10.6g} {normal[0]:.3f} at {normal[1].hex()}, subnormal {tiny[0]:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
