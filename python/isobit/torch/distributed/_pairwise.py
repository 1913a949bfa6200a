"""Adds tensors as they arrive, in the order of `isobit.sum` along axis 0."""

import torch
from torch import Tensor

import isobit


def working(dtype: torch.dtype) -> torch.dtype:
    """The dtype that sums of `dtype` are kept in."""
    return torch.promote_types(dtype, torch.float32)


class PairwiseSum:
    """It holds the total of one aligned block for each set bit of `count`, the longest first."""

    def __init__(self) -> None:
        self.count = 0
        self.totals: list[Tensor] = []

    def add(self, total: Tensor, terms: int = 1) -> None:
        """Takes over the total of the next terms. Their number is a power of two that divides
        `count`."""
        blocks = self.count // terms
        while blocks % 2:
            total = isobit.add(self.totals.pop(), total, out=total)
            blocks //= 2
        self.totals.append(total)
        self.count += terms

    def add_rows(self, rows: Tensor, terms: int = 1) -> None:
        """The same as `add` for each row."""
        while len(rows):
            longest = self.count // terms | 1 << (len(rows).bit_length() - 1)
            taken = longest & -longest
            self.add(isobit.sum(rows[:taken], 0, dtype=working(rows.dtype)), taken * terms)
            rows = rows[taken:]

    def take_mean(self) -> Tensor:
        """Gives the mean in the totals' dtype, and starts again."""
        total = self.totals.pop()
        while self.totals:
            isobit.add(self.totals.pop(), total, out=total)
        count, self.count = self.count, 0
        return isobit.divide(total, count, out=total)
