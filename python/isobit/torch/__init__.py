"""isobit within PyTorch: operators with gradients, and weights that are alike on any mesh.

Importing it registers `torch.ops.isobit.cumsum`, `powc` and `matmul`.
"""

from isobit.torch._operators import cumsum, matmul, powc
from isobit.torch._shards import init_, init_flat_

__all__ = ["cumsum", "init_", "init_flat_", "matmul", "powc"]
