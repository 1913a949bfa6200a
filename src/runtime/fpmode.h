/* The floating-point mode that result bits assume: round to nearest, keep
 * subnormals, trap nothing.
 *
 * Compilers move arithmetic across a change of mode, so the work between these
 * two calls goes in a function marked ISO_OPAQUE, or behind a pointer. */
#pragma once

#include <stdint.h>

#define ISO_OPAQUE __attribute__((noinline))

#if defined(__x86_64__)
typedef uint32_t iso_fpmode;

static inline void iso_fpmode_set(iso_fpmode mode)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

/* Gives the caller's mode, for iso_fpmode_set. */
static inline iso_fpmode iso_fpmode_standard(void)
{
    iso_fpmode saved = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(saved) : : "memory");
    iso_fpmode_set(0x1f80 | (saved & 0x3f)); /* changing the sticky flags is slow */
    return saved;
}
#elif defined(__aarch64__)
typedef uint64_t iso_fpmode;

static inline void iso_fpmode_set(iso_fpmode mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

static inline iso_fpmode iso_fpmode_standard(void)
{
    iso_fpmode saved = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved) : : "memory");
    iso_fpmode_set(0);
    return saved;
}
#else
#error "isobit supports x86-64 and AArch64"
#endif
