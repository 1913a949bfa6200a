/* The Rows engine on the CPU, as host code sees it. Each instruction set has one. */
#pragma once

#include "runtime/rows.h"

struct cpu_row_operator;

typedef struct iso_cpu_row_walk {
    const iso_rows *plan;
    const struct cpu_row_operator *op;
} iso_cpu_row_walk;

/* No workspace depends on the number of threads. */
typedef struct iso_cpu_rows_engine {
    size_t (*workspace)(const iso_rows *plan, const iso_row_steps *steps);
    void (*run)(const iso_rows *plan, const struct cpu_row_operator *op, void *scratch);

    /* For two walks, as iso_rows_run_together describes. */
    size_t (*band_workspace)(const iso_cpu_row_walk *walks);
    bool (*run_bands)(const iso_cpu_row_walk *walks, void *scratch);
} iso_cpu_rows_engine;
