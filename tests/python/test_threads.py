"""How many threads the CPU uses, and on which cores. Each case is a process of its own."""

import ctypes
import ctypes.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CPUS = sorted(os.sched_getaffinity(0))[:2]
NO_QUOTA = 2**31 - 1

PROGRAM = """
import ctypes, json, os, threading
os.sched_setaffinity(0, {cpus})
import numpy as np
import isobit

def report():
    before = set(os.listdir("/proc/self/task"))
    count = isobit.get_num_threads()
    isobit.set_num_threads(2)
    isobit.powc(np.ones(1 << 22, np.float32), 2)
    (worker,) = set(os.listdir("/proc/self/task")) - before
    masks = [sorted(os.sched_getaffinity(thread)) for thread in (int(worker), 0)]
    print(json.dumps([count, *masks]), flush=True)

{steps}
"""


@pytest.fixture(scope="module")
def quota_of(tmp_path_factory):
    """iso_cpu_quota, which the library does not export."""
    library = tmp_path_factory.mktemp("quota") / "quota.so"
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}"]
    subprocess.run(["cc", *flags, ROOT / "src/cpu/quota.c", "-o", library], check=True)
    return lambda process: ctypes.CDLL(library).iso_cpu_quota(os.fsencode(process))


@pytest.fixture
def observe(quota_of):
    """Gives the default number of threads, a worker's CPUs and the calling thread's."""
    if len(CPUS) < 2 or quota_of("/proc/self") < 2:
        pytest.skip("it needs two CPUs")

    def run(steps, cpus=CPUS, **settings):
        code = PROGRAM.format(cpus=cpus, steps=steps)
        settings = os.environ | {"ISOBIT_NUM_THREADS": ""} | settings
        return json.loads(subprocess.check_output([sys.executable, "-c", code], env=settings))

    return run


@pytest.fixture
def load_openmp(tmp_path):
    """A line that loads libgomp as a wheel does: privately, and under another name."""
    path = subprocess.check_output(["cc", "-print-file-name=libgomp.so.1"], text=True).strip()
    if not os.path.exists(path):
        pytest.skip("libgomp is not installed")
    return f"ctypes.CDLL({str(shutil.copy(path, tmp_path / 'libgomp-a34b3233.so.1'))!r})"


@pytest.mark.parametrize("setting", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}], ids=str)
def test_openmp_binds_the_main_thread_but_not_the_pool(observe, load_openmp, setting):
    assert observe(f"{load_openmp}; report()", **setting) == [2, CPUS, CPUS[:1]]


def test_llvms_openmp_is_understood_and_not_started_without_need(observe):
    if not ctypes.util.find_library("omp"):
        pytest.skip("libomp is not installed")
    load = f"ctypes.CDLL({ctypes.util.find_library('omp')!r})"
    settings = {"OMP_PROC_BIND": "true", "OMP_PLACES": "threads"}
    assert observe(f"{load}.omp_get_num_places(); report()", **settings)[:2] == [2, CPUS]
    every = sorted(os.sched_getaffinity(0))
    if len(every) == os.cpu_count():
        assert observe(f"{load}; report()", every, **settings)[1:] == [every, every]


def test_the_launchers_binding_holds_under_openmp(observe, load_openmp):
    for cpus in (CPUS[:1], CPUS[1:]):
        assert observe(f"{load_openmp}; report()", cpus, OMP_PROC_BIND="true") == [1, cpus, cpus]


def test_a_process_that_binds_itself_stays_bound(observe, load_openmp):
    steps = f"{load_openmp}; os.sched_setaffinity(0, {CPUS[1:]}); report()"
    assert observe(steps) == [1, CPUS[1:], CPUS[1:]]
    assert observe(steps, OMP_PROC_BIND="true") == [1, CPUS[1:], CPUS[1:]]


def test_one_bound_thread_does_not_bind_the_pool(observe):
    body = f"lambda: (os.sched_setaffinity(0, {CPUS[1:]}), report())"
    assert observe(f"threading.Thread(target={body}).start()") == [2, CPUS, CPUS[1:]]


def test_a_forked_child_follows_its_own_binding(observe):
    child = f"(os.sched_setaffinity(0, {CPUS[1:]}), report())"
    steps = f"isobit.get_num_threads(); os.wait() if os.fork() else {child}"
    assert observe(steps) == [1, CPUS[1:], CPUS[1:]]


V2 = "30 24 0:26 {root} {mount} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = "37 36 0:33 {root} {mount} ro,relatime master:9 - cgroup cgroup rw,cpu,cpuacct"
CPUSET = "39 36 0:35 {root} {mount} rw - cgroup cgroup rw,cpuset"


def version1(quota, folder=""):
    return {f"{folder}cpu.cfs_quota_us": quota, f"{folder}cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("mount", "root", "cgroups", "files", "want"),
    [
        (V2, "/", "0::/", {"cpu.max": "400000 100000"}, 4),
        (V2, "/", "0::/", {"cpu.max": "150000 100000"}, 2),
        (V2, "/", "0::/", {"cpu.max": "1000 100000"}, 1),
        (V2, "/", "0::/", {"cpu.max": "max 100000"}, NO_QUOTA),
        (V2, "/", "0::/", {"cpu.max": "5 0"}, NO_QUOTA),
        (V2, "/", "0::/a/b", {"a/cpu.max": "150000 50000", "a/b/cpu.max": "800000 100000"}, 3),
        (V2, "/", "0::/a/b:c", {"a/cpu.max": "max 100000", "a/b:c/cpu.max": "500000 100000"}, 5),
        (V2, "/", "0::/a", {"other/cpu.max": "100000 100000"}, NO_QUOTA),
        (V1, "/docker/1f", "4:cpu,cpuacct:/docker/1f", version1(600000), 6),
        (V1, "/docker/1f", "4:cpu,cpuacct:/docker/1f/job", version1(200000, "job/"), 2),
        (V1, "/", "5:cpuset:/x\n4:cpuacct,cpu:/job\n0::/", version1(700000, "job/"), 7),
        (V1, "/", "4:cpu,cpuacct:/", version1(-1), NO_QUOTA),
        (CPUSET, "/", "5:cpuset:/\n4:cpu:/", version1(100000), NO_QUOTA),
    ],
)
def test_a_cgroups_quota_is_found(quota_of, tmp_path, mount, root, cgroups, files, want):
    assert quota_of(tmp_path) == NO_QUOTA
    overlay = "20 1 0:20 / / rw - overlay overlay rw,lowerdir=" + "/layer:" * 1000
    mounts = f"{overlay}\n{mount.format(root=root, mount=tmp_path)}"
    for name, text in (files | {"mountinfo": mounts, "cgroup": cgroups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert quota_of(tmp_path) == want
