/* For a small function or a constant that host code and GPU kernels share. */
#pragma once

#ifdef __cplusplus
#define ISO_CONSTANT static constexpr
#else
#define ISO_CONSTANT static const __attribute__((unused))
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define ISO_INLINE static inline __attribute__((host, device, always_inline, unused))
#define ISO_KEEP_LOOP _Pragma("unroll 1")
#else
#define ISO_INLINE static inline __attribute__((always_inline))
#define ISO_KEEP_LOOP
#endif
