"""Times each operator beside its peers and the limit that memory sets."""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

import isobit
from bench import blas, calls, engines, matmul, plots, pow, random, scan
from bench.setting import Setting

OPERATORS = {
    "random": random.distributions,
    "engines": engines.run,
    "differences": engines.differences,
    "first-draws": engines.first_draws,
    "views": random.views,
    "scan": scan.peers,
    "variants": scan.variants,
    "sweep": scan.sweep,
    "pow": pow.exponents,
    "pow-views": pow.views,
    "matmul": matmul.run,
    "blas": blas.overhead,
    "tuning": blas.tuning,
    "calls": calls.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=OPERATORS, default=list(OPERATORS))
    parser.add_argument("--device", nargs="+", choices=["cpu", "cuda"], default=["cuda", "cpu"])
    parser.add_argument(
        "--threads", nargs="+", type=int, default=sorted({1, isobit.get_num_threads()})
    )
    parser.add_argument("--plots", type=Path, help="a folder for the figures of a GPU's results")
    options = parser.parse_args()
    subprocess.run([sys.executable, "-m", "isobit", "info"], check=True)
    print(f"NumPy {np.__version__}, torch {torch.__version__}")
    for device in options.device:
        if device == "cuda" and not ("cuda:0" in isobit.devices() and torch.cuda.is_available()):
            print("\ncuda: skipped, as isobit or torch finds no card")
            continue
        for threads in options.threads if device == "cpu" else [1]:
            setting = Setting(device, threads, options.plots)
            print(
                f"\n{device}, {setting.y.nbytes >> 20} MiB"
                + ("" if setting.gpu else f", threads: {threads}")
            )
            for name in options.only:
                OPERATORS[name](setting)
            if setting.gpu and options.plots and plots.HEADLINES.keys() <= setting.shares.keys():
                card = torch.cuda.get_device_name()
                plots.headlines(options.plots / "speed.svg", card, setting.shares)


if __name__ == "__main__":
    main()
