/* The Rows engine on the CPU, as host code sees it. Each instruction set has one. */
#pragma once

#include "runtime/rows.h"

struct cpu_row_operator;

typedef struct iso_cpu_rows_engine {
    size_t (*workspace)(
        const iso_rows *plan,
        const iso_row_steps *steps); /* which does not depend on the number of threads */
    void (*run)(const iso_rows *plan, const struct cpu_row_operator *op, void *scratch);
} iso_cpu_rows_engine;
