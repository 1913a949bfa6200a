"""Runs gfx942 machine code from its disassembly, with a NumPy element for each lane.

Instructions are as in AMD's CDNA instruction set manual, and one that is not known raises. Each
completes at once, so wait counts, hazards and caches go unchecked."""

from gfx942.dispatch import launch
from gfx942.memory import Memory

__all__ = ["Memory", "launch"]
