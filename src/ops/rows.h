/* Runs an operator of the Rows engine on any device.
 *
 * A family lists its operators in a macro, as X(family, name, lanes, resident). `lanes` is f32,
 * f64, u32 or u64, and `resident` blocks should fit a GPU's multiprocessor. Its cpu/LANES.c passes
 * CPU_ROW_OPERATOR for X, its gpu/FAMILY_LANES.cu passes GPU_ROW_OPERATOR, and for 32 bits its
 * gpu/FAMILY_LANES_nvidia.cu passes GPU_DENSE_OPERATOR. Its host code calls
 * ISO_DEFINE_ROW_OPERATORS, which makes an iso_row_operator name##_##lanes of each. */
#pragma once

#include "gpu/rows.h"
#include "ops/backends.h"
#include "runtime/rows.h"

#define ISO_COUNT_ONE(isa, unused) +1 // NOLINT(bugprone-macro-parentheses)

typedef struct iso_row_operator {
    const iso_row_steps *steps;
    gpu_row_kernels gpu;
    const struct cpu_row_operator *cpu[ISO_ISAS(ISO_COUNT_ONE, )];
} iso_row_operator;

#define ISO_ROW_DECLARE(isa, object) extern const struct cpu_row_operator object##_##isa;
#define ISO_ROW_KERNEL(family, name, lanes, resident)                                              \
    &iso_kernel_##name##_##lanes, GPU_IF_DENSE_##lanes(&iso_kernel_##name##_staged_##lanes,        \
                                                       &iso_kernel_##name##_direct_##lanes, )
#define ISO_ROW_DENSE(file, kernel)                                                                \
    GPU_DEFINE_KERNEL(file, kernel, .shared_bytes = GPU_DENSE_SHARED_BYTES,                        \
                      .has_large_clusters = true, .waits = true)
#define ISO_ROW_OPERATOR(family, name, lanes, resident)                                            \
    GPU_DEFINE_KERNEL(family##_##lanes, name##_##lanes)                                            \
    GPU_IF_DENSE_##lanes(ISO_ROW_DENSE(family##_##lanes##_nvidia, name##_staged_##lanes)           \
                             ISO_ROW_DENSE(family##_##lanes##_nvidia, name##_direct_##lanes))      \
        ISO_ISAS(ISO_ROW_DECLARE,                                                                  \
                 iso_cpu_##name##_##lanes) static const iso_row_operator name##_##lanes = {        \
            &name##_steps,                                                                         \
            {.general = ISO_ROW_KERNEL(family, name, lanes, resident)},                            \
            {ISO_ISAS(ISO_BACKEND_ADDRESS, iso_cpu_##name##_##lanes)}};
#define ISO_DEFINE_ROW_OPERATORS(family, OPERATORS)                                                \
    OPERATORS(ISO_ROW_OPERATOR)                                                                    \
    gpu_kernel *const iso_##family##_kernels[] = {OPERATORS(ISO_ROW_KERNEL) NULL}

size_t iso_rows_workspace(const iso_stream *stream, const iso_rows *plan,
                          const iso_row_operator *op);

/* The stream is held, with that much scratch at `scratch`, aligned to 16 bytes. */
iso_status iso_rows_run_held(iso_stream *stream, const iso_rows *plan, const iso_row_operator *op,
                             void *scratch);

typedef struct iso_row_walk {
    const iso_row_operator *op; /* or NULL */
    iso_rows plan;
} iso_row_walk;

/* Of two walks, the first writes each row's record, and the second reads the same inputs down their
 * columns, in one pass. This runs both with one reading of memory, or else does nothing and gives
 * false. The scratch is as for iso_rows_run_held. */
bool iso_rows_run_together(const iso_stream *stream, const iso_row_walk *walks, void *scratch);
size_t iso_rows_together_workspace(const iso_stream *stream, const iso_row_walk *walks);

/* For a call that needs no other scratch. With `bytes`, it only gives the size of this. */
iso_status iso_rows_run(iso_stream *stream, const iso_rows *plan, const iso_row_operator *op,
                        size_t *bytes);
