/* The parts of port.h that plain C++ can supply, where there is nothing faster. */
#pragma once

#define SHARED_POOL(T, name, count) SHARED __attribute__((aligned(16))) T name[count]

DEVICE void store_quad(float *to, quad q) { *(quad *)to = q; }
template <class T> DEVICE T load_global(const T *from) { return *from; }

/* The empty statement keeps clang from merging this with a store to shared memory. */
template <class T> DEVICE void store_global(T *to, T value)
{
    *to = value;
    asm volatile("");
}

template <int BYTES, bool CACHED = false> DEVICE void fetch(void *to, const void *from)
{
    struct alignas(BYTES) [[gnu::may_alias]] words {
        uint32_t each[BYTES / 4];
    };
    *(words *)to = *(const words *)from;
}

template <int BYTES> DEVICE void fetch_if(bool wanted, void *to, const void *from)
{
    if (wanted)
        fetch<BYTES>(to, from);
}

template <int BYTES> DEVICE void fetch_ahead_if(bool wanted, void *to, const void *from)
{
    fetch_if<BYTES>(wanted, to, from);
}

DEVICE uint32_t warp_number() { return thread_id() / 32; }
template <class T> DEVICE T kept(T value) { return value; }
template <class T> DEVICE T *kept_shared(T *pointer) { return pointer; }

/* By value, or clang picks between the addresses, and the array has to go to memory. */
template <class T> DEVICE T either(bool first, T a, T b) { return first ? a : b; }

DEVICE char *in_global(char *pointer) { return pointer; }
DEVICE void prefetch(const void * /*from*/) {}
DEVICE void fetch_wait() {}
DEVICE void fetch_group() {}
template <int GROUPS> DEVICE void fetch_wait_but() {}
DEVICE int count_trailing_zeros(uint32_t bits) { return __builtin_ctz(bits); }
DEVICE int count_trailing_zeros64(uint64_t bits) { return __builtin_ctzll(bits); }
DEVICE uint64_t v_mul_wide(uint32_t a, uint32_t b) { return (uint64_t)a * b; }
DEVICE uint32_t v_and_or(uint32_t a, uint32_t mask, uint32_t more) { return (a & mask) | more; }
DEVICE bool v_any_f32(bool mask) { return mask; }
DEVICE double v_sqrt_f64(double a) { return __builtin_sqrt(a); }
DEVICE double v_sqrt_normal_f64(double a) { return __builtin_sqrt(a); }
DEVICE float v_sqrt_f32(float a) { return __builtin_sqrtf(a); }
DEVICE float v_sqrt_normal_f32(float a) { return __builtin_sqrtf(a); }
DEVICE float v_reciprocal_normal(float a) { return 1 / a; }
