/* The arguments of iso_matmul_with, for its row in operators.c.
 *
 * The views are c, a, b, a bias and the ends of groups. `axis` is the number of parts. With groups,
 * the operands that they cut give only their first matrix. */
#pragma once

#include "operators.h"

#include <string.h>

enum { MATMUL_TENSOR_CORE = 1, MATMUL_BIAS = 2, MATMUL_GROUPS = 4, MATMUL_GROUPS_CUT_K = 8 };

typedef struct product_arguments {
    iso_tensor views[3];
    iso_matmul_options options[1];
} product_arguments;

static inline void keep_first_matrix(iso_tensor *view)
{
    if (view->ndim != 3 || view->shape[0] < 1)
        return;
    view->ndim = 2;
    memmove(view->shape, view->shape + 1, 2 * sizeof *view->shape);
    memmove(view->strides, view->strides + 1, 2 * sizeof *view->strides);
}

static inline product_arguments product_of(const operator_arguments *a)
{
    product_arguments p = {
        {a->views[0], a->views[1], a->views[2]},
        {{.size = sizeof(iso_matmul_options),
          .order = a->flags & MATMUL_TENSOR_CORE ? ISO_ORDER_TENSOR_CORE : ISO_ORDER_FMA,
          .parts = a->axis,
          .bias = a->flags & MATMUL_BIAS ? a->views + 3 : NULL,
          .group_ends = a->flags & MATMUL_GROUPS ? a->views + 4 : NULL}}};
    if (a->flags & MATMUL_GROUPS) {
        keep_first_matrix(p.views + 1);
        keep_first_matrix(p.views + (a->flags & MATMUL_GROUPS_CUT_K ? 2 : 0));
    }
    return p;
}

#define PRODUCT                                                                                    \
    product_of(a).views, product_of(a).views + 1, product_of(a).views + 2, product_of(a).options
