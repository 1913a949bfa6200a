"""A wave's registers, and the operands that name them. A type is a name such as "f32"."""

import functools
import re

import numpy as np

LANES = 64
VCC, EXEC = 106, 126
SHARED_BASE = 1 << 48  # where a block's memory lies among flat addresses
NAMED = {"vcc": VCC, "vcc_lo": VCC, "vcc_hi": VCC + 1, "m0": 124}
NAMED |= {"exec": EXEC, "exec_lo": EXEC, "exec_hi": EXEC + 1}
TYPES = {
    f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}")
    for kind in "uif"
    for bits in (8, 16, 32, 64)
    if (kind, bits) != ("f", 8)
}


@functools.lru_cache(4096)
def lanes_of(mask):
    return np.unpackbits(np.array([mask], "u8").view("u1"), bitorder="little").view(bool)


def mask_of(lanes):
    return int.from_bytes(np.packbits(lanes, bitorder="little").tobytes(), "little")


class Wave:
    """`s` and `v` view the scalar and vector registers as each type. `v` has a row for each lane,
    where the accumulation registers follow the 256 others."""

    def __init__(self, memory, shared, base):
        self.memory, self.shared, self.base = memory, shared, base
        scalars = np.full(128, 0xDEADBEEF, "u4")
        vectors = np.full((LANES, 520), 0xDEADBEEF, "u4")
        self.s = {name: scalars.view(dtype) for name, dtype in TYPES.items()}
        self.v = {name: vectors.view(dtype) for name, dtype in TYPES.items()}
        self.masks = scalars.data.cast("B").cast("Q")  # pairs of scalars, as Python integers
        self.scc = False
        self.pc = 0  # of the next instruction, from `base`

    @property
    def active(self):
        return lanes_of(self.masks[EXEC // 2])


def register(text):
    """Its file, "s" or "v", and its offset there in bytes; or None for any other operand."""
    if text in NAMED:
        return "s", 4 * NAMED[text]
    if found := re.fullmatch(r"([sva])\[?(\d+)(:\d+\])?", text):
        return "s" if found[1] == "s" else "v", 4 * (int(found[2]) + 256 * (found[1] == "a"))
    return None


def constant(text, kind):
    """An array of one. A literal has 32 bits, which are the upper half of a float64."""
    dtype, text = TYPES[kind], re.sub(r"^lit\((.*)\)$", r"\1", text)
    if (text, kind) == ("src_shared_base", "u64"):
        return np.array([SHARED_BASE], dtype)
    if re.fullmatch(r"-?\d\.\d+", text):
        return np.array([text], f"f{dtype.itemsize}").view(dtype)
    if not re.fullmatch(r"-?\d+|0x\w{1,8}", text):
        raise NotImplementedError(f"the operand {text} is not known")
    value = int(text, 0)
    if "x" in text and kind == "f64":
        value <<= 32
    if "x" in text and kind == "i64":
        value -= value >> 31 << 32
    return np.array([value % (1 << 8 * dtype.itemsize)], f"u{dtype.itemsize}").view(dtype)


def reader(text, kind, offset=0):
    """A function that gives the operand's lanes in a wave, or one value for them all.

    It reads from `offset` bytes into a register. The type "mask" is a bool for each lane."""
    if kind == "mask":
        bits = reader(text, "u64")
        return lambda wave: lanes_of(bits(wave).item())
    if found := re.fullmatch(r"-([|a-z].*)|neg\((.*)\)|\|(.*)\|", text):
        return _sign_changer(reader(found[found.lastindex], kind, offset), kind, text[0] == "|")
    if not register(text):
        value = constant(text, kind)
        if offset:
            value = constant(text, "u32").astype("u8").view(TYPES[kind])[offset // value.itemsize :]
        return lambda _: value[:1]
    file, start = register(text)
    at = (start + offset) // TYPES[kind].itemsize
    if file == "s":
        return lambda wave: wave.s[kind][at : at + 1]
    return lambda wave: wave.v[kind][:, at]


def _sign_changer(read, kind, clears):
    change, as_float = np.abs if clears else np.negative, TYPES[f"f{kind[1:]}"]
    return lambda wave: change(read(wave).view(as_float)).view(TYPES[kind])


def writer(text, kind):
    """A function that sets a register's active lanes. In a mask, the other lanes become 0, as does
    the rest of a register that gets less than 32 bits."""
    at = register(text)[1]
    if kind == "mask":
        return lambda wave, lanes: wave.masks.__setitem__(at // 8, mask_of(lanes & wave.active))
    dtype = TYPES[kind]
    if dtype.itemsize < 4:
        whole = writer(text, "u32")
        return lambda wave, value: whole(wave, value.astype(dtype).view(f"u{dtype.itemsize}"))
    at //= dtype.itemsize
    return lambda wave, value: np.copyto(wave.v[kind][:, at], value, "unsafe", wave.active)
