"""The command and the example, run as a user runs them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import digests
import isobit
import sample_reference
import streams

ROOT = Path(__file__).parents[2]


def run(*words, **settings):
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_info_lists_devices_and_says_why_others_are_missing():
    status, text = run(
        "-m", "isobit", "info", ISOBIT_HIP_DRIVER="libabsent.so", ISOBIT_NUM_THREADS="3"
    )
    assert status == 0
    assert all(f"\n{device} " in text for device in isobit.devices())
    assert "3 threads" in text
    assert re.search("hip is unavailable: libabsent.so: .*install ROCm", text)


def test_verify_passes_here_and_fails_for_a_missing_device():
    status, text = run("-m", "isobit", "verify", "CPU", ISOBIT_CPU="Generic")
    assert status == 0
    assert re.search(r"cpu +ok: (\d+) of \1 digests match .*generic", text)
    assert re.search(r"cpu +ok: ([1-9]\d*) of \1 BLAS answers match", text)
    assert run("-m", "isobit", "verify", "cuda:63")[0] == 1
    assert run("-m", "isobit", "verify", "tpu")[0] == 2
    assert run("-m", "isobit", "frobnicate")[0] == 2
    assert run("-m", "isobit", "--version", "verify")[0] == 2


@pytest.mark.parametrize("command", [["verify"], ["bench", "--mebibytes=1"]], ids=lambda c: c[0])
def test_a_report_describes_the_machine_and_says_what_it_skips(command):
    missing = dict.fromkeys(["ISOBIT_BLAS", "ISOBIT_CUDA_DRIVER", "ISOBIT_HIP_DRIVER"], "absent.so")
    status, text = run("-m", "isobit", *command, ISOBIT_NUM_THREADS="3", **missing)
    assert status == 0, text
    assert text.startswith(run("-m", "isobit", "info", ISOBIT_NUM_THREADS="3", **missing)[1])
    assert re.search("skipped: .*has no library", text)
    assert re.search("hip +skipped", text)
    assert "% of gemm" not in text


def bench_rows(*options):
    """The name, unit and limit in each row, and whether it times a small call."""
    status, text = run("-m", "isobit", "bench", "cpu", "--mebibytes", "2", *options)
    assert status == 0, text
    assert re.search("cpu +float32, 2 MiB", text)
    row = r"^ {8}(.{24}).{16} *\d+\.\d (\S+) *(?:\d+% of (a copy|gemm))? *(\d+\.\d us)?$"
    rows = re.findall(row, text, re.MULTILINE)
    return [(name.split(",")[0].strip(), unit, limit, bool(us)) for name, unit, limit, us in rows]


def test_bench_gives_each_operators_rate_as_a_share_of_its_limit():
    copy, *others, gemm, attention, backward, with_options, matmul = bench_rows()
    assert copy == ("copy", "GB/s", "", True)
    assert (gemm, attention, backward, with_options, matmul) == (
        ("BLAS gemm", "GFLOP/s", "", True),
        ("attention", "GFLOP/s", "gemm", True),
        ("attention_backward", "GFLOP/s", "gemm", True),
        ("matmul_with", "GFLOP/s", "gemm", True),
        ("matmul", "GFLOP/s", "gemm", True),
    )
    assert {row[1:3] for row in others} == {("GB/s", "a copy")}
    names = {"uniform", "normal", "cumsum", "powc", *digests.ELEMENTWISE, *digests.REDUCTIONS}
    assert names <= {name for name, _, _, is_first in others if is_first}


@pytest.mark.parametrize(
    ("only", "names"),
    [("Add", ["add"]), ("scan", ["cumsum"] * 4), ("normal", ["normal"]), ("copy", [])],
)
def test_bench_times_one_operator_or_family(only, names):
    assert [row[0] for row in bench_rows("--only", only)] == ["copy", *names]


@pytest.mark.parametrize(
    ("options", "want", "words"),
    [
        (["--mebibytes", "0"], 2, '--mebibytes is "0"'),
        (["--mebibytes=1G"], 2, "a whole number from 1 to 65536"),
        (["--mebibytes"], 2, "requires an argument"),
        (["--only", "cum"], 2, '--only is "cum"; use one of these'),
        (["--only", "random_bits"], 2, "cumsum (scan)"),
        (["--fast"], 2, "unrecognized option"),
        (["cpu", "tpu"], 2, '"tpu"'),
        (["hip:63"], 1, "isobit: "),
    ],
)
def test_bench_names_a_wrong_argument_and_times_nothing(options, want, words):
    status, text = run("-m", "isobit", "bench", *options)
    assert status == want
    assert words in text
    assert "GB/s" not in text


def rand(*options):
    command = [sys.executable, "-m", "isobit", "rand", *options]
    return subprocess.run(command, capture_output=True, check=True).stdout


def test_rand_writes_one_stream_or_interleaved_seeds():
    assert rand("--bytes", "600001") == streams.words(0, 150001).tobytes()[:600001]
    columns = np.stack([streams.words(seed, 1000) for seed in (7, 8, 9)], axis=1)
    assert rand("--seed=7", "--interleave=3", "--bytes=12000") == columns.tobytes()
    want = streams.xorwow_items(False, 42, 70000, 1).tobytes()
    assert rand("--engine", "cuRAND-XORWOW", "--seed", "42", "--bytes", "280000") == want


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--seed", "-1"], '--seed is "-1"'),
        (["--bytes", "1k"], '--bytes is "1k"'),
        (["--interleave", "0"], "from 1 to 1024"),
        (["--interleave=2", f"--seed={2**64 - 1}"], "pass the last seed"),
        (["--engine", "mt"], "the engines are"),
        (["--colour"], "unrecognized option"),
        (["12"], 'only options, not "12"'),
    ],
)
def test_rand_names_a_wrong_option(options, words):
    status, text = run("-m", "isobit", "rand", "--bytes=0", *options)
    assert status == 2
    assert words in text


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"ISOBIT_CPU": "sse9"}, 'ISOBIT_CPU is "sse9"; this CPU runs'),
        ({"ISOBIT_NUM_THREADS": "many"}, 'ISOBIT_NUM_THREADS is "many"'),
        ({"ISOBIT_BLAS": "libabsent.so"}, "libopenblas0"),
        ({"ISOBIT_BLAS": "libm.so.6"}, "undefined symbol: cblas_sgemm"),
    ],
)
def test_a_wrong_setting_is_named(setting, words):
    code = "import isobit; x = isobit.Generator(0).normal((2, 2)); isobit.blas.gemm(x, x)"
    status, text = run("-c", code, **setting)
    assert status == 1
    assert words in text


def test_sample_tokens_gives_each_row_its_own_seed(tmp_path):
    rows = np.random.default_rng(0).normal(0, 3, (3, 5000)).astype(np.float32)
    np.save(tmp_path / "rows.npy", rows)
    options = ["--logits", tmp_path / "rows.npy", "--temperature", 0.5, "--top-p", 0.9]
    status, text = run(ROOT / "examples" / "sample_tokens.py", *options, "--seed", 7)
    assert status == 0, text
    assert text.count(" alone ") == len(isobit.devices())
    tokens = np.array([line.split() for line in re.findall(r"row \d: (.*)", text)], int)
    want, _ = sample_reference.sample(
        np.repeat(rows[:, None], 6, axis=1),
        keys=[[7], [8], [9]],
        positions=np.arange(6),
        temperature=0.5,
        top_p=0.9,
    )
    np.testing.assert_array_equal(tokens, want)


def test_sample_tokens_names_a_row_without_a_token(tmp_path):
    np.save(tmp_path / "rows.npy", [[0.5, 0.5], [np.nan, 2.0]])
    status, text = run(ROOT / "examples" / "sample_tokens.py", "--logits", tmp_path / "rows.npy")
    assert status == 1
    assert "row 1 has a NaN" in text


def test_monte_carlo_prints_the_same_digits_with_any_threads():
    command = ROOT / "examples" / "monte_carlo.py", "--years", 40_000
    status, text = run(*command, ISOBIT_NUM_THREADS="1")
    assert (status, text) == run(*command, ISOBIT_NUM_THREADS="3")
    assert status == 0, text
    price, low, high = map(float, re.findall(r"\d+\.\d+", text)[:3])
    rng = np.random.default_rng(0)
    claims = rng.poisson(rng.gamma(4, 5, 400_000))
    sizes = rng.gamma(2 * claims + 38 * rng.binomial(claims, 0.05))
    payments = np.maximum(sizes * rng.lognormal(0, 0.2, len(sizes)) - 150, 0)
    error = payments.std() / 200
    assert abs(price - payments.mean()) < 4 * error
    assert low < price < high
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.2)
