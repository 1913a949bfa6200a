"""`reproducible()`: whole PyTorch programs with the same bits on every device.

The files in operators/ fill the table in table.py, and dispatch.py registers that with PyTorch.
"""

from isobit.torch._mode.context import missing_operators, reproducible
from isobit.torch._mode.table import NotReproducibleError

__all__ = ["NotReproducibleError", "missing_operators", "reproducible"]
