"""What each of the vector unit's operations does to its lanes."""

import functools

import numpy as np

from gfx942 import floats
from gfx942.scalar import ORDERS
from gfx942.wave import LANES, TYPES

# By name: the results' types, the sources' types, and the function.
TABLE = {}
LOWER_LANES = (1 << np.arange(LANES, dtype="u8")) - 1


def define(name, types, function):
    results, sources = types.split("=")
    TABLE[f"v_{name}"] = results.split(), sources.split(), function


def define_alike(kind, functions):
    """For operations on one type, with as many sources as their function has parameters."""
    for name, function in functions.items():
        count = function.nin if isinstance(function, np.ufunc) else function.__code__.co_argcount
        define(name, f"{kind} = " + f"{kind} " * count, function)


def wide(x):
    return x.astype(f"{x.dtype.kind}8")


def low_24(x):
    return wide(x << 8 >> 8)


def field(x, offset, width):
    shift = 32 - (width & 31)
    return np.where(shift < 32, x >> (offset & 31) << shift >> shift, 0)


def reverse(x):
    return np.packbits(np.unpackbits(x.astype(">u4").view("u1")), bitorder="little").view("u4")


def permute(high, low, selectors):
    data, result = wide(high) << 32 | low, 0
    for shift in range(0, 32, 8):
        n = wide(selectors >> shift & 255)
        sign = data >> (n % 4 * 16 + 15) & 1
        byte = np.where(n < 8, data >> n % 8 * 8 & 255, np.where(n < 12, sign, n > 12) * 255)
        result = result | byte << shift
    return result


def with_carry(function):
    def run(a, b, carry=0):
        result = function(wide(a), wide(b), carry)
        return result, result >> 32 != 0

    return run


def multiply_add(a, b, c):
    """Also gives bit 64 of the whole sum."""
    product = wide(a) * b
    total = product + c
    return total, (total.view("u8") < c.view("u8")) ^ (product < 0) ^ (c < 0)


def define_order(kind, least, most):
    define_alike(
        kind,
        {
            f"min_{kind}": least,
            f"max_{kind}": most,
            f"min3_{kind}": lambda a, b, c: least(least(a, b), c),
            f"max3_{kind}": lambda a, b, c: most(most(a, b), c),
        },
    )


def define_integers(n):
    u, i = f"u{n}", f"i{n}"
    count = "u16" if n == 16 else "u32"
    define(f"lshlrev_b{n}", f"{u} = {count} {u}", lambda b, a: a << b % n)
    define(f"lshrrev_b{n}", f"{u} = {count} {u}", lambda b, a: a >> b % n)
    define(f"ashrrev_{i}", f"{i} = i{count[1:]} {i}", lambda b, a: a >> b % n)
    for kind in u, i:
        for name, order in ORDERS.items():
            define(f"cmp_{name}_{kind}", f"mask = {kind} {kind}", order)
    if n == 64:
        return
    define_order(u, np.minimum, np.maximum)
    define_order(i, np.minimum, np.maximum)
    define_alike(
        u,
        {
            f"add_{u}": np.add,
            f"sub_{u}": np.subtract,
            f"subrev_{u}": lambda a, b: b - a,
            f"mul_lo_{u}": np.multiply,
        },
    )


def define_words(t):
    """For "u32" and "i32"."""
    short, long = f"{t[0]}24", f"{t[0]}64"
    define_alike(
        t,
        {
            f"mul_hi_{t}": lambda a, b: wide(a) * b >> 32,
            f"mul_{t}_{short}": lambda a, b: low_24(a) * low_24(b),
            f"mul_hi_{t}_{short}": lambda a, b: low_24(a) * low_24(b) >> 32,
            f"mad_{t}_{short}": lambda a, b, c: low_24(a) * low_24(b) + c,
            f"med3_{t}": lambda a, b, c: np.clip(c, np.minimum(a, b), np.maximum(a, b)),
            f"bfe_{t}": field,
        },
    )
    define(f"mad_{long}_{t}", f"{long} mask = {t} {t} {long}", multiply_add)
    for f in "f32", "f64":
        define(f"cvt_{f}_{t}", f"{f} = {t}", lambda a: a)
        define(f"cvt_{t}_{f}", f"{t} = {f}", lambda a: floats.truncated(a, TYPES[t]))


def define_floats(f):
    orders = ORDERS | {"lg": lambda a, b: (a < b) | (a > b), "o": lambda a, b: (a < b) | (a >= b)}
    del orders["ne"]
    for name, order in orders.items():
        opposite = "u" if name == "o" else f"n{name}"
        define(f"cmp_{name}_{f}", f"mask = {f} {f}", order)
        define(f"cmp_{opposite}_{f}", f"mask = {f} {f}", lambda a, b, order=order: ~order(a, b))
    define(f"cmp_class_{f}", f"mask = {f} u32", lambda a, b: b >> floats.classes(a) & 1 == 1)
    define_order(f, floats.minimum, floats.maximum)
    functions = {"add": np.add, "sub": np.subtract, "subrev": lambda a, b: b - a}
    functions |= {"mul": np.multiply, "fma": floats.fma, "fmac": floats.fma}
    functions |= {"trunc": np.trunc, "floor": np.floor, "ceil": np.ceil, "rndne": np.rint}
    define_alike(f, {f"{name}_{f}": function for name, function in functions.items()})
    approximations = {"rcp": np.reciprocal, "rcp_iflag": np.reciprocal, "sqrt": np.sqrt}
    for name, function in (approximations | {"rsq": lambda a: 1 / np.sqrt(a)}).items():
        define(f"{name}_{f}", f"{f} = {f}", functools.partial(floats.approximate, function))
    define(f"ldexp_{f}", f"{f} = {f} i32", np.ldexp)
    define(f"div_scale_{f}", f"{f} mask = {f} {f} {f}", floats.div_scale)
    define(f"div_fmas_{f}", f"{f} = {f} {f} {f} mask", floats.div_fmas)
    define(f"div_fixup_{f}", f"{f} = {f} {f} {f}", floats.div_fixup)


for n in 16, 32, 64:
    define_integers(n)
for kind in "u32", "i32":
    define_words(kind)
for kind in "f32", "f64":
    define_floats(kind)
for to, source in ("f32", "f64"), ("f64", "f32"), ("f32", "f16"), ("f16", "f32"):
    define(f"cvt_{to}_{source}", f"{to} = {source}", lambda a: a)
for n in range(4):
    define(f"cvt_f32_ubyte{n}", "f32 = u32", lambda a, n=n: a >> 8 * n & 255)
for plain, chained, function in [
    ("add", "addc", lambda a, b, carry: a + b + carry),
    ("sub", "subb", lambda a, b, carry: a - b - carry),
    ("subrev", "subbrev", lambda a, b, carry: b - a - carry),
]:
    define(f"{plain}_co_u32", "u32 mask = u32 u32", with_carry(function))
    define(f"{chained}_co_u32", "u32 mask = u32 u32 mask", with_carry(function))
for name in "mov", "accvgpr_read", "accvgpr_write", "accvgpr_mov":
    define(f"{name}_b32", "u32 = u32", lambda a: a)
define("mov_b64", "u64 = u64", lambda a: a)
define("cndmask_b32", "u32 = u32 u32 mask", lambda a, b, mask: np.where(mask, b, a))
define("lshl_add_u64", "u64 = u64 u32 u64", lambda a, b, c: (a << (b & 7)) + c)
define("mad_legacy_u16", "u16 = u16 u16 u16", lambda a, b, c: a * b + c)
define_alike("f32", {"fmaak_f32": floats.fma, "fmamk_f32": floats.fma})
define_alike(
    "u32",
    {
        "not_b32": np.invert,
        "and_b32": np.bitwise_and,
        "or_b32": np.bitwise_or,
        "xor_b32": np.bitwise_xor,
        "xnor_b32": lambda a, b: ~(a ^ b),
        "or3_b32": lambda a, b, c: a | b | c,
        "and_or_b32": lambda a, b, c: a & b | c,
        "bfi_b32": lambda a, b, c: a & b | ~a & c,
        "bfm_b32": lambda a, b: (1 << a % 32) - 1 << b % 32,
        "add3_u32": lambda a, b, c: a + b + c,
        "xad_u32": lambda a, b, c: (a ^ b) + c,
        "add_lshl_u32": lambda a, b, c: a + b << c % 32,
        "lshl_add_u32": lambda a, b, c: (a << b % 32) + c,
        "lshl_or_b32": lambda a, b, c: a << b % 32 | c,
        "alignbit_b32": lambda a, b, c: (wide(a) << 32 | b) >> c % 32,
        "alignbyte_b32": lambda a, b, c: (wide(a) << 32 | b) >> c % 4 * 8,
        "perm_b32": permute,
        "bfrev_b32": reverse,
        "bcnt_u32_b32": lambda a, b: np.bitwise_count(a) + b,
        "ffbl_b32": lambda a: np.where(a, np.bitwise_count(~a & a - 1).astype(int), -1),
        "ffbh_u32": lambda a: np.where(a, 32 - np.frexp(a)[1], -1),
        "mbcnt_lo_u32_b32": lambda a, b: np.bitwise_count(a & LOWER_LANES) + b,
        "mbcnt_hi_u32_b32": lambda a, b: np.bitwise_count(a & LOWER_LANES >> 32) + b,
    },
)
