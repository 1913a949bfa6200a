/* Copies and fills bytes on the CPU. */
#pragma once

#include "runtime/backend.h"

iso_status iso_cpu_transfer(iso_stream *stream, void *to, const void *from, size_t bytes);
iso_status iso_cpu_fill(iso_stream *stream, void *to, uint32_t word, size_t count);
