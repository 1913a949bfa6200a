/* How far ahead a kernel asks the L2 cache for its inputs, to keep memory busy while it computes.
 */
#pragma once

/* For each multiprocessor: about two microseconds of reading, and a small part of the cache. */
enum { GPU_PREFETCH_BYTES = 32 << 10 };
