"""The scalar unit: arithmetic on Python's integers, and the flow of control."""

import operator

from gfx942.wave import EXEC, VCC, reader, register

BARRIER, NAP, END = "barrier", "nap", "end"
ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
ORDERS["lg"] = operator.ne
LOGIC = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}

# By name: the result's type, the sources' types, the function, and how SCC follows from the
# unwrapped result and the sources. The source "scc" is not among the operands.
TABLE = {}


def define(name, types, function, scc=None):
    result, sources = types.split("=")
    TABLE[f"s_{name}"] = result.strip(), sources.split(), function, scc


def carries(result, *_):
    return result >> 32 != 0


def overflows(result, *_):
    return not -(1 << 31) <= result < 1 << 31


def is_first(result, first, second):
    return result == first != second


def signed(value, bits):
    value %= 1 << bits
    return value - (2 * value >> bits << bits)


def define_width(n):
    u, i = f"u{n}", f"i{n}"

    def nonzero(result, *_):
        return result % (1 << n) != 0

    def field(value, place, extend):
        return extend(value >> place % n, place >> 16 & 127)

    for name, function in LOGIC.items():
        define(f"{name}_b{n}", f"{u} = {u} {u}", function, nonzero)
    define(f"mov_b{n}", f"{u} = {u}", lambda a: a)
    define(f"not_b{n}", f"{u} = {u}", operator.invert, nonzero)
    define(f"cselect_b{n}", f"{u} = {u} {u} scc", lambda a, b, scc: a if scc else b)
    define(f"lshl_b{n}", f"{u} = {u} u32", lambda a, b: a << b % n, nonzero)
    define(f"lshr_b{n}", f"{u} = {u} u32", lambda a, b: a >> b % n, nonzero)
    define(f"ashr_i{n}", f"{i} = {i} u32", lambda a, b: a >> b % n, nonzero)
    define(f"bfm_b{n}", f"{u} = u32 u32", lambda a, b: (1 << a % n) - 1 << b % n)
    define(f"bfe_{u}", f"{u} = {u} u32", lambda a, b: field(a, b, lambda x, w: x % 2**w), nonzero)
    define(f"bfe_{i}", f"{i} = {i} u32", lambda a, b: field(a, b, signed), nonzero)
    define(f"brev_b{n}", f"{u} = {u}", lambda a: int(f"{a:0{n}b}"[::-1], 2))
    define(f"bcnt1_i32_b{n}", f"i32 = {u}", int.bit_count, nonzero)
    define(f"ff1_i32_b{n}", f"i32 = {u}", lambda a: (a & -a).bit_length() - 1)
    define(f"flbit_i32_b{n}", f"i32 = {u}", lambda a: n - a.bit_length() if a else -1)
    define(f"bitcmp0_b{n}", f"scc = {u} u32", lambda a, b: not a >> b % n & 1)
    define(f"bitcmp1_b{n}", f"scc = {u} u32", lambda a, b: a >> b % n & 1)
    define(f"bitset0_b{n}", f"{u} = u32 {u}", lambda a, old: old & ~(1 << a % n))
    define(f"bitset1_b{n}", f"{u} = u32 {u}", lambda a, old: old | 1 << a % n)


define_width(32)
define_width(64)
for t, spills in ("u32", carries), ("i32", overflows):
    define(f"add_{t}", f"{t} = {t} {t}", operator.add, spills)
    define(f"sub_{t}", f"{t} = {t} {t}", operator.sub, spills)
    define(f"mul_hi_{t}", f"{t} = {t} {t}", lambda a, b: a * b >> 32)
    define(f"min_{t}", f"{t} = {t} {t}", min, is_first)
    define(f"max_{t}", f"{t} = {t} {t}", max, is_first)
    for name, order in ORDERS.items():
        define(f"cmp_{name}_{t}", f"scc = {t} {t}", order)
        define(f"cmpk_{name}_{t}", f"scc = {t} {t[0]}16", order)
for shift in range(1, 5):
    define(f"lshl{shift}_add_u32", "u32 = u32 u32", lambda a, b, n=shift: (a << n) + b, carries)
define("cmp_eq_u64", "scc = u64 u64", operator.eq)
define("cmp_lg_u64", "scc = u64 u64", operator.ne)
define("addc_u32", "u32 = u32 u32 scc", lambda a, b, scc: a + b + scc, carries)
define("subb_u32", "u32 = u32 u32 scc", lambda a, b, scc: a - b - scc, carries)
define("mul_i32", "i32 = i32 i32", operator.mul)
define("abs_i32", "i32 = i32", abs, lambda result, _: result != 0)
define("movk_i32", "i32 = i16", lambda a: a)
define("addk_i32", "i32 = i16 i32", operator.add, overflows)
define("mulk_i32", "i32 = i16 i32", operator.mul)
define("sext_i32_i8", "i32 = i32", lambda a: signed(a, 8))
define("sext_i32_i16", "i32 = i32", lambda a: signed(a, 16))
define("pack_ll_b32_b16", "u32 = u16 u16", lambda a, b: a | b << 16)

READS_RESULT = ("s_addk", "s_mulk", "s_bitset")


def _reader(text, kind):
    if kind == "scc":
        return lambda wave: wave.scc
    read = reader(text, kind)
    return lambda wave: read(wave).item()


def _writer(text, kind):
    if kind == "scc":
        return lambda wave, value: setattr(wave, "scc", bool(value))
    bits = int(kind[1:])
    view, at = f"u{bits}", register(text)[1] * 8 // bits
    return lambda wave, value: wave.s[view].__setitem__(at, value % (1 << bits))


def _arithmetic(name, operands):
    result, sources, function, scc = TABLE[name]
    write = _writer(operands[0], result)
    texts = operands[result != "scc" :] + operands[:1] * name.startswith(READS_RESULT)
    texts += ["scc"] * ("scc" in sources)
    readers = [_reader(text, kind) for text, kind in zip(texts, sources, strict=True)]

    def run(wave):
        values = [read(wave) for read in readers]
        value = function(*values)
        write(wave, value)
        if scc:
            wave.scc = scc(value, *values)

    return run


def _save_exec(logic, operands):
    write, read = _writer(operands[0], "u64"), _reader(operands[1], "u64")

    def run(wave):
        old = wave.masks[EXEC // 2]
        new = wave.masks[EXEC // 2] = logic(read(wave), old) % (1 << 64)
        write(wave, old)
        wave.scc = new != 0

    return run


BRANCHES = {
    "s_branch": lambda _: True,
    "s_cbranch_scc0": lambda wave: not wave.scc,
    "s_cbranch_scc1": lambda wave: wave.scc,
    "s_cbranch_vccz": lambda wave: not wave.masks[VCC // 2],
    "s_cbranch_vccnz": lambda wave: wave.masks[VCC // 2],
    "s_cbranch_execz": lambda wave: not wave.masks[EXEC // 2],
    "s_cbranch_execnz": lambda wave: wave.masks[EXEC // 2],
}


def _branch(taken, operands):
    distance = 4 * signed(int(operands[0]), 16)

    def run(wave):
        if taken(wave):
            wave.pc += distance

    return run


def _use_pc(name, operands):
    write = name != "s_setpc_b64" and _writer(operands[0], "u64")
    read = name != "s_getpc_b64" and _reader(operands[-1], "u64")

    def run(wave):
        following = wave.base + wave.pc
        if read:
            wave.pc = read(wave) - wave.base
        if write:
            write(wave, following)

    return run


EVENTS = {"s_barrier": BARRIER, "s_sleep": NAP, "s_endpgm": END, "s_nop": None, "s_waitcnt": None}
SAVES_EXEC = {f"s_{name}_saveexec_b64": logic for name, logic in LOGIC.items()}


def decode(instruction):
    name, operands = instruction.name, instruction.operands
    if name in TABLE:
        return _arithmetic(name, operands)
    if name in SAVES_EXEC:
        return _save_exec(SAVES_EXEC[name], operands)
    if name in BRANCHES:
        return _branch(BRANCHES[name], operands)
    if name in ("s_getpc_b64", "s_setpc_b64", "s_swappc_b64"):
        return _use_pc(name, operands)
    if name in EVENTS:
        instruction.modifiers.clear()  # the counts of s_waitcnt
        return lambda _: EVENTS[name]
    return None
