/* The Rows engine on a GPU. An operator has one kernel, which gpu/kernels/rows.h
 * makes. */
#pragma once

#include "gpu/launch.h"
#include "runtime/rows.h"

size_t iso_gpu_rows_workspace(const iso_stream *stream, const iso_rows *plan,
                              const iso_row_steps *steps);

/* The stream is held, with that much scratch. */
iso_status iso_gpu_rows(iso_stream *stream, const iso_rows *plan, const iso_row_steps *steps,
                        gpu_kernel *kernel, void *scratch);
