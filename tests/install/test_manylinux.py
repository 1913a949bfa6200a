"""The wheel that `make wheel` built, which takes too long to build here."""

import platform
import re

import pytest

from commands import ROOT, assert_digests_match, install_and_use, run

WHEELS = sorted(ROOT.glob("dist/isobit-*-cp310-abi3-manylinux_2_28_*.whl"))
pytestmark = pytest.mark.skipif(not WHEELS, reason="there is no wheel; `make wheel` builds one")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    install_and_use(f"{WHEELS[-1]}[blas]", "", folder)
    [package] = folder.glob("lib/*/site-packages/isobit")
    return package


def test_it_is_under_100_mb():
    assert WHEELS[-1].stat().st_size < 10**8


def test_it_has_the_kernels_of_every_card(package):
    first, second = run(package / "isobit", "info").splitlines()[:2]
    nvidia = "sm_80, sm_90, sm_100, sm_120"
    assert first.endswith(f"generic, {nvidia}, gfx90a, gfx942, gfx950, gfx1030, gfx1100, gfx1201")
    assert second.startswith("cpu ")


def test_it_searches_only_beside_itself_and_after_ld_library_path(package):
    for file in ("isobit", "libisobit.so", "_core.abi3.so"):
        dynamic = run("readelf", "--dynamic", package / file)
        [(kind, folders)] = re.findall(r"\((R\w*PATH)\).*\[(.*)\]", dynamic)
        assert kind == "RUNPATH"
        assert all(folder.startswith("$ORIGIN") for folder in folders.split(":"))


def test_it_gives_the_digests_on_the_oldest_glibc(package):
    glibc = ROOT / f"build/wheel/tools/{platform.machine()}-conda-linux-gnu/sysroot/lib64"
    assert_digests_match("", glibc / "ld-2.28.so", "--library-path", glibc, package / "isobit")
