"""Loads, stores and atomics, in the device's memory and in a block's."""

import re

import numpy as np

from gfx942.scalar import LOGIC
from gfx942.wave import SHARED_BASE, TYPES, reader, register

SWITCH = "switch"  # other waves may run after an atomic
SIZES = {"byte": 1, "ubyte": 1, "sbyte": 1, "short": 2, "ushort": 2, "sshort": 2, "dword": 4}
SIZES |= {f"dwordx{n}": 4 * n for n in (2, 3, 4, 8, 16)}
SIZES |= {f"{kind}{bits}": bits // 8 for kind in "bui" for bits in (8, 16, 32, 64, 96, 128)}
SIGNED = ("sbyte", "sshort", "i8", "i16")
ATOMICS = {name: LOGIC[name] for name in ("and", "or", "xor")}
ATOMICS |= {"add": np.add, "sub": np.subtract, "umin": np.minimum, "umax": np.maximum}
ATOMICS["swap"] = lambda _, new: new


def _device_place(instruction, address, base):
    """A function that gives a wave's memory, and each lane's address. So does _shared_place."""
    offset = np.uint64(instruction.take_number("offset") % (1 << 64))
    if base in ([], ["off"]):
        whole = reader(address, "u64")
        if instruction.name.startswith("flat"):
            return lambda wave: _flat_place(wave, whole(wave) + offset)
        return lambda wave: (wave.memory, whole(wave) + offset)
    start, each = reader(base[0], "u64"), reader(address, "u32")
    return lambda wave: (wave.memory, start(wave) + offset + each(wave))


def _shared_place(address, offset):
    each = reader(address, "u32")
    return lambda wave: (wave.shared, each(wave) + offset)


def _flat_place(wave, each):
    """A flat access may go to either memory. If its lanes differ in that, it is out of bounds."""
    if (each[wave.active] >= SHARED_BASE).any():
        return wave.shared, each - np.uint64(SHARED_BASE)
    return wave.memory, each


def _load(places, result, unit):
    """What the places hold goes to consecutive registers."""
    size, at = SIZES[unit], register(result)[1]
    narrow = f"{'i' if unit in SIGNED else 'u'}{size}"

    def run(wave):
        active = wave.active
        found = [memory.load(each[active], size) for memory, each in (p(wave) for p in places)]
        rows = np.concatenate(found, axis=1)
        if size < 4:
            rows = rows.view(narrow).astype("u4").view("u1")
        wave.v["u8"][active, at : at + rows.shape[1]] = rows

    return run


def _store(places, sources, unit, upper):
    size, starts = SIZES[unit], [register(text)[1] + 2 * bool(upper) for text in sources]

    def run(wave):
        active = wave.active
        for place, at in zip(places, starts, strict=True):
            memory, each = place(wave)
            memory.store(each[active], wave.v["u8"][active, at : at + size])

    return run


def _atomic(instruction, function, kind):
    operands, dtype = instruction.operands, TYPES[kind]
    result = operands.pop(0) if "sc0" in instruction.modifiers else None
    place, read = _device_place(instruction, operands[0], operands[2:]), reader(operands[1], kind)

    def run(wave):
        (memory, each), values = place(wave), read(wave)
        for lane in np.flatnonzero(wave.active):
            old = memory.load(each[[lane]], dtype.itemsize).view(dtype)
            memory.store(
                each[[lane]], function(old, values[lane : lane + 1]).view("u1").reshape(1, -1)
            )
            if result:
                wave.v[kind][lane, register(result)[1] // dtype.itemsize] = old.item()
        return SWITCH

    return run


def _scalar_load(instruction, size):
    result, base, *rest = instruction.operands
    at, start = register(result)[1], reader(base, "u64")
    fixed = instruction.take_number("offset") + (0 if register(rest[0]) else int(rest[0], 0))
    more = reader(rest[0] if register(rest[0]) else "0", "u32")

    def run(wave):
        address = start(wave) + more(wave) + np.uint64(fixed % (1 << 64))
        wave.s["u8"][at : at + size] = wave.memory.load(address >> 2 << 2, size)[0]

    return run


def _shared(instruction, direction, pair, unit, upper):
    address, *data = instruction.operands[:: -1 if direction == "read" else 1]
    scale = {None: 1, "2": SIZES[unit], "2st64": 64 * SIZES[unit]}[pair]
    names = ["offset0", "offset1"] if pair else ["offset"]
    places = [_shared_place(address, instruction.take_number(name) * scale) for name in names]
    return _load(places, *data, unit) if direction == "read" else _store(places, data, unit, upper)


def _decode(instruction):
    name, operands = instruction.name, instruction.operands
    unit, upper = f"({'|'.join(SIZES)})", "(_d16_hi)?"
    if found := re.fullmatch(f"s_load_{unit}", name):
        return _scalar_load(instruction, SIZES[found[1]])
    if found := re.fullmatch(f"(?:global|flat)_load_{unit}", name):
        place = _device_place(instruction, operands[1], operands[2:])
        return _load([place], operands[0], found[1])
    if found := re.fullmatch(f"(?:global|flat)_store_{unit}{upper}", name):
        place = _device_place(instruction, operands[0], operands[2:])
        return _store([place], operands[1:2], *found.groups())
    if found := re.fullmatch(f"(?:global|flat)_atomic_({'|'.join(ATOMICS)})(_x2)?", name):
        return _atomic(instruction, ATOMICS[found[1]], "u64" if found[2] else "u32")
    if found := re.fullmatch(f"ds_(read(?!.*d16)|write)(2|2st64)?_{unit}{upper}", name):
        return _shared(instruction, *found.groups())
    if name in ("buffer_inv", "buffer_wbl2"):
        return lambda _: None
    return None


def decode(instruction):
    run = _decode(instruction)
    for cache_policy in "sc0", "sc1", "nt":
        instruction.take(cache_policy)
    return run
