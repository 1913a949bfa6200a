/* The reductions that are called as sum is. The Python functions and benchmarks come from this
 * list. */
#pragma once

#define ISO_REDUCTIONS(X) X(sum) X(mean) X(norm) X(max) X(min)
