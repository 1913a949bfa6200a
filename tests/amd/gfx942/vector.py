"""The vector unit's encodings: plain, with parts of words (SDWA), packed, and across lanes."""

import numpy as np

from gfx942.vector_table import TABLE
from gfx942.wave import LANES, TYPES, reader, register, writer

# The bits of each part of a word, and its offset in bytes.
PARTS = {f"BYTE_{n}": (8, n) for n in range(4)} | {f"WORD_{n}": (16, 2 * n) for n in range(2)}


def _part_reader(text, kind, part):
    if part == "DWORD":
        return reader(text.removeprefix("sext(").removesuffix(")"), kind)
    bits, offset = PARTS[part]
    extends = text.startswith("sext(")
    read = reader(text[5:-1] if extends else text, f"{'ui'[extends]}{bits}", offset)
    return lambda wave: read(wave).astype(f"u{TYPES[kind].itemsize}").view(TYPES[kind])


def _part_writer(text, kind, part, rest):
    if part == "DWORD":
        return writer(text, kind)
    bits, offset = PARTS[part]
    ones = (1 << bits) - 1 << 8 * offset
    kept = {"UNUSED_PAD": 0, "UNUSED_PRESERVE": 0xFFFFFFFF - ones}[rest]
    read, write = reader(text, "u32"), writer(text, "u32")

    def run(wave, value):
        word = value.astype(TYPES[kind]).view(f"u{TYPES[kind].itemsize}").astype("u4")
        write(wave, word << 8 * offset & ones | read(wave) & kept)

    return run


def _arithmetic(instruction):
    name, operands = instruction.name, instruction.operands
    results, sources, function = TABLE[name]
    texts = operands[len(results) :]
    texts += operands[:1] * name.startswith("v_fmac") + ["vcc"] * name.startswith("v_div_fmas")
    readers = [
        _part_reader(text, kind, instruction.take(f"src{n}_sel", "DWORD"))
        for n, (text, kind) in enumerate(zip(texts, sources, strict=True))
    ]
    part, rest = instruction.take("dst_sel", "DWORD"), instruction.take("dst_unused")
    write = _part_writer(operands[0], results[0], part, rest)
    if len(results) == 1:
        return lambda wave: write(wave, function(*[read(wave) for read in readers]))
    write_flags = writer(operands[1], "mask")

    def run(wave):
        value, flags = function(*[read(wave) for read in readers])
        write(wave, value)
        write_flags(wave, flags)

    return run


def _packed(instruction):
    """Each half of the result takes the halves of the sources that its modifiers choose."""
    result, *sources = instruction.operands
    at = register(result)[1] // 4

    def half(selector, default, negator):
        chosen, negated = (
            instruction.take_flags(selector, default),
            instruction.take_flags(negator, 0),
        )
        return [
            reader(f"neg({text})" if negated[n] else text, "f32", 4 * chosen[n])
            for n, text in enumerate(sources)
        ]

    low, high = half("op_sel", 0, "neg_lo"), half("op_sel_hi", 1, "neg_hi")
    function = TABLE[instruction.name.replace("pk_", "")][2]

    def run(wave):
        values = np.empty((len(sources), LANES, 2), np.float32)
        for n, value in enumerate(values):
            value[:, 0], value[:, 1] = low[n](wave), high[n](wave)
        np.copyto(wave.v["f32"][:, at : at + 2], function(*values), where=wave.active[:, None])

    return run


def _packed_move(instruction):
    result, *sources = instruction.operands
    chosen = instruction.take_flags("op_sel", 0)
    low, high = (reader(text, "u32", 4 * chosen[n]) for n, text in enumerate(sources))
    write = writer(result, "u64")
    return lambda wave: write(wave, high(wave).astype("u8") << 32 | low(wave))


def _one_lane(instruction):
    """These ignore which lanes are active, unless to find the first."""
    result, source, *lane = instruction.operands
    (file, at), read = register(result), reader(source, "u32")
    read_lane = reader(lane[0], "u32") if lane else lambda wave: wave.active.argmax()

    def run(wave):
        n = read_lane(wave).item() % LANES
        if file == "s":
            wave.s["u32"][at // 4] = read(wave)[n]
        else:
            wave.v["u32"][n, at // 4] = read(wave).item()

    return run


def _backward_permute(instruction):
    result, address, source = instruction.operands
    write, lanes, read = writer(result, "u32"), reader(address, "u32"), reader(source, "u32")
    offset = instruction.take_number("offset")
    return lambda wave: write(wave, (read(wave) * wave.active)[(lanes(wave) + offset) // 4 % LANES])


FORMS = dict.fromkeys(TABLE, _arithmetic)
FORMS |= dict.fromkeys(["v_pk_add_f32", "v_pk_mul_f32", "v_pk_fma_f32"], _packed)
FORMS |= dict.fromkeys(["v_readlane_b32", "v_readfirstlane_b32", "v_writelane_b32"], _one_lane)
FORMS |= {"v_pk_mov_b32": _packed_move, "ds_bpermute_b32": _backward_permute}


def decode(instruction):
    form = FORMS.get(instruction.name)
    return form and form(instruction)
