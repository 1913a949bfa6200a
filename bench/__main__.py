"""Times each operator beside its peers and the limit that memory sets."""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

import isobit
from bench import (
    attention,
    blas,
    calls,
    distributions,
    elementwise,
    engines,
    in_jax,
    index_add,
    matmul,
    matmul_shapes,
    norm,
    plots,
    pow,
    random,
    reduce,
    sample,
    scan,
    softmax,
    torch_mode,
)
from bench.setting import Setting
from isobit import _core

FAMILIES = {
    "random": {
        "random": random.distributions,
        "engines": engines.run,
        "differences": engines.differences,
        "first-draws": engines.first_draws,
        "views": random.views,
        "permuted": random.permuted,
        "distributions": distributions.run,
        "keyed": distributions.keyed,
    },
    "scan": {"scan": scan.peers, "variants": scan.variants, "sweep": scan.sweep},
    "pow": {"pow": pow.exponents, "pow-views": pow.views},
    "copy": {"copy": elementwise.copies},
    "elementwise": {"elementwise": elementwise.functions, "add-views": elementwise.layouts},
    "reduce": {"reduce": reduce.run, "reduce-sweep": reduce.sweep},
    "norm": {"norm": norm.rows, "norm-gradients": norm.gradients, "norm-row": norm.one_row},
    "softmax": {
        "softmax": softmax.rows,
        "softmax-gradients": softmax.gradients,
        "softmax-short": softmax.short_rows,
        "softmax-row": softmax.one_row,
        "softmax-sweep": softmax.sweep,
    },
    "index": {
        "index-embedding": index_add.embedding,
        "index-histogram": index_add.histogram,
        "index-layouts": index_add.layouts,
    },
    "sample": {"sample": sample.tokens, "sample-short": sample.actions, "topk": sample.topk},
    "matmul": {
        "matmul": matmul.run,
        "matmul-training": matmul_shapes.training,
        "matmul-decoding": matmul_shapes.decoding,
        "matmul-parts": matmul_shapes.in_parts,
        "matmul-few-rows": matmul_shapes.few_rows,
        "matmul-cpu": matmul_shapes.on_cpu,
        "matmul-awkward": matmul_shapes.awkward,
        "matmul-sweep": matmul_shapes.sweep,
        "matmul-sweep-tensor-cores": matmul_shapes.sweep_tensor_cores,
    },
    "models": {"language-models": torch_mode.language_models, "resnet": torch_mode.resnet},
    "attention": {
        "prefill": attention.prefill,
        "attention-gradients": attention.backward,
        "decode": attention.decode,
        "attention-wide": attention.wide,
        "attention-cpu": attention.on_the_cpu,
    },
    "blas": {"blas": blas.overhead, "tuning": blas.tuning},
    "calls": {"calls": calls.run, "jax": in_jax.run},
}
TABLES = {name: run for family in FAMILIES.values() for name, run in family.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--family", nargs="+", choices=FAMILIES, help="all tables of a family")
    choice.add_argument("--only", nargs="+", choices=TABLES, help="these tables")
    choice.add_argument(
        "--function",
        nargs="+",
        choices=[*_core.elementwise, *reduce.IN_TORCH],
        default=[],
        help="these elementwise functions and reductions",
    )
    parser.add_argument("--device", nargs="+", choices=["cpu", "cuda"], default=["cuda", "cpu"])
    parser.add_argument(
        "--threads", nargs="+", type=int, default=sorted({1, isobit.get_num_threads()})
    )
    parser.add_argument("--plots", type=Path, help="a folder for the figures of a GPU's results")
    options = parser.parse_args()
    families = options.family or FAMILIES
    tables = options.only or [name for family in families for name in FAMILIES[family]]
    tables = ["elementwise", "reduce"] if options.function else tables
    subprocess.run([sys.executable, "-m", "isobit", "info"], check=True)
    print(f"NumPy {np.__version__}, torch {torch.__version__}")
    for device in options.device:
        if device == "cuda" and not ("cuda:0" in isobit.devices() and torch.cuda.is_available()):
            print("\ncuda: skipped, as isobit or torch finds no card")
            continue
        for threads in options.threads if device == "cpu" else [1]:
            setting = Setting(device, threads, options.plots, options.function)
            print(
                f"\n{device}, {setting.y.nbytes >> 20} MiB"
                + ("" if setting.gpu else f", threads: {threads}")
            )
            for name in tables:
                TABLES[name](setting)
            if setting.gpu and options.plots and plots.HEADLINES.keys() <= setting.shares.keys():
                card = torch.cuda.get_device_name()
                plots.headlines(options.plots / "speed.svg", card, setting.shares)


if __name__ == "__main__":
    main()
