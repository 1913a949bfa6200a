"""index_add from its definition, in NumPy."""

import numpy as np

import reference


def pairwise(rows):
    """Adds neighbours until one row is left."""
    while len(rows) > 1:
        even = len(rows) // 2 * 2
        rows = np.concatenate([rows[0:even:2] + rows[1:even:2], rows[even:]])
    return rows[0]


def index_add(x, index, values, axis=0):
    """Gives a new array."""
    result = x.copy()
    working = np.float32 if x.dtype.name in ("float16", "bfloat16") else x.dtype
    table, values = np.moveaxis(result, axis, 0), np.moveaxis(values, axis, 0).astype(working)
    with np.errstate(all="ignore"):
        for slot in np.unique(index):
            total = table[slot : slot + 1].astype(working) + pairwise(values[index == slot])
            table[slot : slot + 1] = reference.astype(total, x.dtype.name)
    return result
