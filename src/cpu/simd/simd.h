/* Lanes for the instruction set that this file is being compiled for.
 *
 * Besides the operations of math/scalar.h, each set supplies:
 *   v_load_part, v_store_part  the first 1 to LANES values; the rest load as 0
 *   v_stream, v_stream_fence   an aligned store that passes the caches by, if STREAMS
 *   v_join(a, b, skip)         LANES values of a followed by b, from index `skip` on
 *   v_low_words(a, b)          the low halves of a's and b's 64-bit lanes, alternating
 *   v_zip_low, v_zip_high      in each group of 4 lanes: a0 b0 a1 b1, and a2 b2 a3 b3
 *   v_prefix                   the running sum of the lanes, in cumsum's order
 *   v_last                     the last lane, in every lane
 *   v_pair_sums(a, b)          a0 + a1, a2 + a3, ..., then the same of b
 */
#pragma once

#define ISA_PASTE_(a, b) a##_##b
#define ISA_PASTE(a, b) ISA_PASTE_(a, b)
#define PER_ISA(name) ISA_PASTE(name, ISA)

#if defined(ISA_avx512)
#include "cpu/simd/avx512.h"
#elif defined(ISA_avx2)
#include "cpu/simd/avx2.h"
#elif defined(ISA_neon)
#include "cpu/simd/neon.h"
#else
#include "cpu/simd/generic.h"
#endif

ISO_MATH vf32 v_sqrt_normal(vf32 a) { return v_sqrt(a); }
