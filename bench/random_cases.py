"""The distributions that are timed."""

from dataclasses import dataclass, field

import torch

FLOATS = ["float16", "bfloat16", "float32", "float64"]


@dataclass
class Case:
    """A method of isobit.Generator, with its arguments."""

    name: str
    dtype: str
    options: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        size = f" of {self.span:.3g}" if self.name == "integers" else ""
        return f"{self.name.removesuffix('_normal')}{size}, {self.dtype}"

    @property
    def span(self) -> int:
        return int(self.options["high"] - self.options["low"])

    def check(self, y: torch.Tensor) -> None:
        """The mean and deviation of a sample."""
        if self.name == "bits":
            mean, std = 0.0, 2.0 ** (8 * y.itemsize) / 12**0.5
        elif self.name == "integers":
            mean, std = self.options["low"] + self.span / 2, self.span / 12**0.5
        else:
            mean, std = {
                "uniform": (0.5, 12**-0.5),
                "normal": (0.0, 1.0),
                "truncated_normal": (0.0, 0.87963),
                "bernoulli": (0.1, 0.3),
            }[self.name]
        sample = y.flatten()[-(1 << 22) :].double()
        found = [sample.mean().item(), sample.std().item()]
        torch.testing.assert_close(found, [mean, std], rtol=0, atol=0.03 * std)


CASES = [
    *(Case(name, dtype) for name in ("uniform", "normal", "truncated_normal") for dtype in FLOATS),
    *(Case("bits", dtype) for dtype in ("int32", "int64")),
    *(Case("integers", dtype, {"low": 0, "high": 1000}) for dtype in ("int32", "int64")),
    # These reject 30% and 19% of their words.
    Case("integers", "int32", {"low": -(10**9), "high": 2 * 10**9}),
    Case("integers", "int64", {"low": 0, "high": 5 * 10**18}),
    Case("bernoulli", "bool", {"p": 0.1}),
]
