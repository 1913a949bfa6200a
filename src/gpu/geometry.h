/* The shape of every launch, for host code and kernels. */
#pragma once

enum { GPU_THREAD_BITS = 8, GPU_THREADS = 1 << GPU_THREAD_BITS };
