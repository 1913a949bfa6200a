/* How the CPU's tasks share index_add, once the keys are sorted. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/index/plan.h"

/* A task takes some columns of the segments that start within a range of the keys. */
typedef struct index_share {
    const uint64_t *keys;
    int64_t begin, end; /* whole segments */
    int64_t first_column, columns;
    bool by_rows; /* a row at a time, or else a column at a time */
} index_share;

typedef void index_adder(const iso_index_plan *plan, const index_share *share);

index_adder PER_ISA(iso_cpu_index_add_F32), PER_ISA(iso_cpu_index_add_F64),
    PER_ISA(iso_cpu_index_add_U32), PER_ISA(iso_cpu_index_add_U64);
