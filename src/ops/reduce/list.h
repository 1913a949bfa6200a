/* The reductions that take only `axes`. The Python functions and benchmarks come from this list. */
#pragma once

#define ISO_REDUCTIONS(X) X(sum)
