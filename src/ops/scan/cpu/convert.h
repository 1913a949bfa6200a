/* Moves a scan's elements to and from a buffer of sums. Strides count elements. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/scan/cpu/chunks.h"

#define read_sums PER_ISA(iso_cpu_read_sums)
#define write_sums PER_ISA(iso_cpu_write_sums)

/* From the element of x at `offset` on. */
void read_sums(const iso_scan_plan *plan, void *sums, int64_t offset, int64_t stride,
               int64_t count);

/* After streaming, the caller needs v_stream_fence. */
void write_sums(const iso_scan_plan *plan, const void *sums, int64_t offset, int64_t stride,
                int64_t count, bool streaming);
