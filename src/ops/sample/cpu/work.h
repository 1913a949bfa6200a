/* A thread takes a range of rows, and has scratch of its own. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/sample/plan.h"
#include "runtime/sizes.h"

/* A row is read in chunks, which are converted on the stack. */
enum { CHUNK = 512 };

/* Each is for keys and logits of one width: 32 bits or fewer, or 64. */
typedef struct sample_kernels {
    size_t (*sample_bytes)(const iso_sample_plan *plan);
    void (*sample)(const iso_sample_plan *plan, int64_t begin, int64_t end, void *scratch);
    size_t (*topk_bytes)(const iso_topk_plan *plan);
    void (*topk)(const iso_topk_plan *plan, int64_t begin, int64_t end, void *scratch);
} sample_kernels;

extern const sample_kernels PER_ISA(iso_cpu_sample_narrow), PER_ISA(iso_cpu_sample_wide);
