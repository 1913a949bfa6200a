/* Runs a product on random values, and holds it to matmul_reference.h. */
#pragma once

#include "arrays.h"

/* Products of TINY values underflow, often to -0. WIDE ones have any exponent, and many are 0. */
typedef enum matmul_values { ORDINARY, TINY, SPECIAL, WIDE, KINDS_OF_VALUES } matmul_values;

typedef struct matmul_case {
    array c, a, b;
    array bias; /* or zeros */
    iso_order order;
    int32_t parts;
    int64_t groups;
    const int64_t *ends; /* or NULL */
    matmul_values values;
} matmul_case;

/* Of a large result, some elements are checked, and on a GPU all are compared with the CPU's.
 * Frees all of the test's memory. */
void check_product(const target *t, matmul_case *x);
