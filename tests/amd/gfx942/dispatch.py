"""Starts a kernel's blocks as the hardware does, and runs their waves in a shuffled order."""

import functools
import itertools
import random
import struct

import numpy as np

from gfx942 import access, scalar, vector
from gfx942.instruction import Instruction
from gfx942.memory import Memory
from gfx942.wave import EXEC, LANES, Wave

# Fields of a kernel descriptor.
PACKET_POINTER, ARGUMENT_POINTER = 1 << 1, 1 << 3
FLOAT_MODE, NEAREST_WITH_SUBNORMALS = 0xFF << 12, 0xF0 << 12

MOST_NAPS = 10000  # in a row, before the waves count as stuck


@functools.cache
def decode(text):
    """A function that runs the instruction on a wave, and gives what the wave then waits for."""
    instruction = Instruction(text)
    run = scalar.decode(instruction) or vector.decode(instruction) or access.decode(instruction)
    if not run or instruction.modifiers:
        raise NotImplementedError(f"the instruction `{text}` is not known")
    return run


def _run(wave, listing):
    while True:
        text, following = listing[at := wave.pc]
        wave.pc = following
        try:
            if event := decode(text)(wave):
                return event
        except IndexError as error:
            raise IndexError(f"`{text}` at {at:#x}: {error}") from None


class Block:
    def __init__(self, waves):
        self.running, self.waiting = waves, []

    def step(self, listing, source):
        """Runs one wave until it has to wait."""
        wave = source.choice(self.running)
        event = _run(wave, listing)
        if event in (scalar.BARRIER, scalar.END):
            self.running.remove(wave)
        if event == scalar.BARRIER:
            self.waiting.append(wave)
        if not self.running:
            self.running, self.waiting = self.waiting, []
        return event


def _run_blocks(blocks, resident, listing):
    source, naps = random.Random(0), 0
    running = list(itertools.islice(blocks, resident))
    while running:
        block = source.choice(running)
        naps = naps + 1 if block.step(listing, source) == scalar.NAP else 0
        if naps > MOST_NAPS:
            raise TimeoutError("every wave waits for another")
        if not block.running:
            running.remove(block)
            running += itertools.islice(blocks, 1)


def launch(memory, code, kernel, argument, blocks, threads, resident):
    """Runs a kernel of a CodeObject on the bytes of its argument, `resident` blocks at a time."""
    descriptor = code.descriptor(kernel)
    if descriptor.properties & ~PACKET_POINTER != ARGUMENT_POINTER:
        raise NotImplementedError(f"{kernel} has the properties {descriptor.properties:#x}")
    if descriptor.rsrc1 & FLOAT_MODE != NEAREST_WITH_SUBNORMALS:
        raise NotImplementedError(f"{kernel} does not round to nearest and keep subnormals")
    base = memory.put(code.image)
    arguments = memory.put(argument + bytes(-len(argument) % 16))
    packet = memory.put(struct.pack("<4xHHH2xIII", threads, 1, 1, blocks * threads, 1, 1))
    pointers = [packet, arguments] if descriptor.properties & PACKET_POINTER else [arguments]

    def start_wave(block, shared, first_thread):
        wave = Wave(memory, shared, base)
        wave.pc = code.symbols[f"{kernel}.kd"] + descriptor.entry
        wave.masks[EXEC // 2] = (1 << LANES) - 1
        wave.s["u64"][: len(pointers)] = pointers
        wave.s["u32"][descriptor.rsrc2 >> 1 & 31] = block  # after the user's registers
        wave.v["u32"][:, 0] = first_thread + np.arange(LANES)
        return wave

    def start_block(block):
        shared = Memory(descriptor.shared_bytes, base=0)
        shared.allocate(descriptor.shared_bytes)
        return Block([start_wave(block, shared, first) for first in range(0, threads, LANES)])

    with np.errstate(all="ignore"):
        _run_blocks(map(start_block, range(blocks)), resident, code.listing)
    for address in base, arguments, packet:
        memory.free(address)
