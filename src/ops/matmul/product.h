/* The shapes of c = a b, for iso_matmul and for BLAS. */
#pragma once

#include "ops/matmul/plan.h"
#include "runtime/status.h"

/* For descriptors that have passed: a (..., m, k) and b (..., k, n) must broadcast to c. */
iso_status iso_check_product_shapes(const iso_tensor *c, const iso_tensor *a, const iso_tensor *b);

/* Whether x is matrices whose leading axes broadcast to those of c. */
bool iso_broadcasts(const iso_tensor *x, const iso_tensor *c);

/* For shapes that have passed. The layout of their leading axes. */
iso_layout iso_product_batch(const iso_tensor *c, const iso_tensor *a, const iso_tensor *b);

/* To the plan for c' = b' a', which has the same bits. */
void iso_matmul_transpose(iso_matmul_plan *plan);
