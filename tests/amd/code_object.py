"""An AMD code object. LLVM's AMDGPUUsage describes its metadata and kernel descriptors."""

import ctypes
import functools
import re
import struct
import subprocess
import tempfile
from typing import NamedTuple

import built

PT_LOAD = 1


class Descriptor(NamedTuple):
    """What the hardware reads to start a kernel. `entry` is from the descriptor's own address."""

    shared_bytes: int
    scratch_bytes: int
    argument_bytes: int
    entry: int
    rsrc1: int
    rsrc2: int
    properties: int


class CodeObject:
    def __init__(self, data):
        self.data = data

    @classmethod
    def at(cls, address):
        """The ELF file in memory there, which ends with its section headers."""
        start, size, count = struct.unpack_from("<40xQ10xHH", ctypes.string_at(address, 64))
        return cls(ctypes.string_at(address, start + size * count))

    def _read(self, *command):
        with tempfile.TemporaryFile("w+") as output:  # a pipe takes twice as long
            subprocess.run([*command, "-"], input=self.data, stdout=output, check=True)
            output.seek(0)
            return output.read()

    @functools.cached_property
    def image(self):
        """The segments, as a loader lays them out."""
        start, size, count = struct.unpack_from("<32xQ14xHH", self.data)
        image = bytearray()
        for header in range(start, start + size * count, size):
            kind, offset, at, stored, total = struct.unpack_from("<I4xQQ8xQQ", self.data, header)
            if kind == PT_LOAD:
                image = image.ljust(at, b"\0")
                image += self.data[offset : offset + stored].ljust(total, b"\0")
        return image

    @functools.cached_property
    def tables(self):
        """The metadata, symbols and relocations, as text."""
        return self._read(built.READELF, "--notes", "--dyn-syms", "--relocs")

    @functools.cached_property
    def symbols(self):
        """The address of each, or None if it is undefined."""
        rows = re.findall(r"^ +\d+: (\w{16}) .* (\d+|UND|ABS) (\S+)$", self.tables, re.MULTILINE)
        return {name: None if section == "UND" else int(at, 16) for at, section, name in rows}

    @functools.cached_property
    def kernels(self):
        """Each kernel's metadata. Its arguments' fields are lists, such as "args.size"."""
        kernels = {}
        for text in self.tables.split("\n  - .")[1:]:
            fields = dict(re.findall(r"^    \.(\w+): +(\S+)$", text, re.MULTILINE))
            for name, value in re.findall(r"^      [- ] \.(\w+): +(\S+)$", text, re.MULTILINE):
                fields.setdefault(f"args.{name}", []).append(value)
            kernels[fields["name"]] = fields
        return kernels

    def descriptor(self, kernel):
        fields = struct.unpack_from("<III4xq24xIIH", self.image, self.symbols[f"{kernel}.kd"])
        return Descriptor(*fields)

    def disassemble(self):
        return self._read(built.OBJDUMP, "-d")

    def instructions(self):
        """The text of each, once."""
        return {text.rstrip() for text in set(re.findall(r"\t([^/\n]*)", self.disassemble()))}

    @functools.cached_property
    def listing(self):
        """The text of each instruction by its address, and the address that follows it."""
        lines = re.findall(r"\t([^/\n]*)// (\w+):((?: \w{8}\b)*)", self.disassemble())
        return {
            int(at, 16): (text.rstrip(), int(at, 16) + 4 * words.count(" "))
            for text, at, words in lines
        }
