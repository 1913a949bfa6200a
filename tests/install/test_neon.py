"""A cross build for AArch64, by gcc at -O1, run under qemu."""

from commands import assert_digests_match, run


def test_neon_gives_the_digests(repository, small_build, tmp_path):
    settings = small_build("aarch64-linux-gnu-gcc", "-O1 -Werror", "neon")
    system = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
    run("cmake", "-S", repository, "-B", tmp_path, *system, "-DCMAKE_BUILD_TYPE=None", **settings)
    run("cmake", "--build", tmp_path, **settings)
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
    assert_digests_match("neon", *qemu, tmp_path / "isobit")
