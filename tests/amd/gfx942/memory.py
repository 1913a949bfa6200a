"""A device's or a block's memory. An access outside its allocations raises."""

import numpy as np

JUNK = 0xDB
ALIGNMENT = 256


class Memory:
    def __init__(self, size, base=None):
        """Without a `base`, its addresses are the host's."""
        self._bytes = np.zeros(size, np.uint8)
        self._allocated = np.zeros(size, bool)
        self._base = self._bytes.ctypes.data if base is None else base
        self._sizes = {}
        self._end = 0

    def allocate(self, size):
        start = self._end + -(self._base + self._end) % ALIGNMENT
        if start + size > len(self._bytes):
            raise MemoryError(f"no room for {size} more bytes")
        self._bytes[start : start + size] = JUNK
        self._allocated[start : start + size] = True
        self._sizes[start] = size
        self._end = start + size + ALIGNMENT
        return self._base + start

    def free(self, address):
        start = address - self._base
        self._allocated[start : start + self._sizes.pop(start)] = False

    def put(self, data):
        address = self.allocate(len(data))
        self._bytes[address - self._base :][: len(data)] = np.frombuffer(data, np.uint8)
        return address

    def _items(self, addresses, size):
        """A view with an item of `size` bytes at every byte, and the addresses' places in it."""
        count = len(self._bytes) - size + 1
        at = addresses - self._base
        within = at.max(initial=0) < count
        if not (within and (self._allocated[at] & self._allocated[at + (size - 1)]).all()):
            span = f"{addresses.min():#x} to {addresses.max():#x}"
            raise IndexError(f"an access of {size} bytes from {span} is outside any allocation")
        return np.ndarray(count, f"V{size}", self._bytes, strides=1), at

    def load(self, addresses, size):
        """A row of bytes from each address."""
        items, at = self._items(addresses, size)
        return items[at].view(np.uint8).reshape(-1, size)

    def store(self, addresses, rows):
        items, at = self._items(addresses, rows.shape[1])
        items[at] = np.ascontiguousarray(rows).view(items.dtype)[:, 0]
