"""Records a digest of each operator's result, and finds where two such records part."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

import torch
from torch import Tensor

_HEAD = "isobit trace 1\n"
_LIBRARIES = tuple(
    f"{Path(file).parents[up]}{os.sep}" for file, up in [(torch.__file__, 0), (__file__, 2)]
)


def tensors_in(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for each in value:
            yield from tensors_in(each)


def _caller() -> str:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "PyTorch"


class Trace:
    """A file with a line of JSON for each result."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.file = open(path, "w", buffering=1)  # noqa: SIM115
        self.file.write(_HEAD)

    def record(self, name: str, result: object) -> None:
        for x in tensors_in(result):
            if x.is_meta or type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__:
                continue
            values = torch.empty(x.numel(), dtype=x.dtype, device="cpu")
            values.view(x.shape).copy_(x.detach())
            line = {
                "operator": name,
                "result": f"{str(x.dtype).removeprefix('torch.')}{list(x.shape)}",
                "digest": hashlib.sha256(values.view(torch.uint8).numpy()).hexdigest()[:16],
                "caller": _caller(),
            }
            self.file.write(json.dumps(line) + "\n")


def _read(path: str) -> list[dict[str, str]]:
    with open(path, errors="replace") as file:
        if file.readline() != _HEAD:
            raise ValueError(f"{path} is not a trace of isobit.torch.reproducible")
        return [json.loads(line) for line in file if line.endswith("\n")]


def first_difference(first: str, second: str) -> str | None:
    """Names the first result that only one of two traces has.

    Their order is not compared, since an optimizer walks its tensors otherwise on a GPU.
    """
    traces = _read(first), _read(second)
    for path, ours, theirs in [(first, *traces), (second, *traces[::-1])]:
        known = {(line["result"], line["digest"]) for line in theirs}
        for number, line in enumerate(ours, 1):
            if (line["result"], line["digest"]) not in known:
                return (
                    f"Result {number} of {path} is the first that the other trace lacks:\n"
                    f"{line['operator']} gave {line['result']}, called from {line['caller']}"
                )
    return None
