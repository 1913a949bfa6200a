/* Whether this CPU runs each instruction set. */
#pragma once

#define HAS __builtin_cpu_supports
#define RUNS_avx512 (HAS("avx512f") && HAS("avx512dq") && HAS("avx512bw"))
#define RUNS_avx2 (HAS("avx2") && HAS("fma")) /* every such CPU has F16C */
#define RUNS_neon 1
#define RUNS_generic 1
