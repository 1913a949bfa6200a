"""A file for each kind of operator. Importing it adds its rows to the table."""

from isobit.torch._mode.operators import (  # noqa: F401
    arithmetic,
    attention,
    collectives,
    conversions,
    convolution,
    functions,
    indexing,
    losses,
    norms,
    optimizers,
    pooling,
    products,
    random,
    recurrent,
    reductions,
    selection,
    unchanged,
    upsampling,
)
