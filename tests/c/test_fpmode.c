/* The caller's floating-point mode changes no result, and is kept. */
#include "tour.h"

#include <fenv.h>

static const struct mode {
    const char *name;
    int rounding;
    bool flushes, traps;
} modes[] = {
    {"upwards", FE_UPWARD, false, false},          {"downwards", FE_DOWNWARD, false, false},
    {"towards zero", FE_TOWARDZERO, false, false}, {"flush-to-zero", FE_TONEAREST, true, false},
    {"traps", FE_TONEAREST, false, true},          {"all at once", FE_UPWARD, true, true},
};

/* The control register, without the flags that arithmetic raises. */
static uint32_t current_mode(void)
{
    fenv_t now;
    fegetenv(&now);
#if defined(__x86_64__)
    return (now.__mxcsr & ~0x3fU) | (uint32_t)now.__control_word << 16;
#else
    return now.__fpcr;
#endif
}

static void set_mode(const struct mode *mode)
{
    fenv_t now;
    feclearexcept(FE_ALL_EXCEPT);
    fegetenv(&now);
#if defined(__x86_64__)
    now.__mxcsr |= mode->flushes ? 0x8040 : 0;
#else
    now.__fpcr |= mode->flushes ? 1 << 24 : 0;
#endif
    fesetenv(&now);
    fesetround(mode->rounding);
    if (mode->traps)
        feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
}

static void check_modes(const target *t, const char *engine, const stop *stops)
{
    const int64_t count = t->emulated || stops != operator_stops ? SHORT_TOUR : LONG_TOUR;
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    const journal want = reference_tour(stops == blas_stops ? t : &host, engine, count, stops);
    const struct mode *end = modes + COUNT(modes);
    for (const struct mode *mode = t->emulated ? end - 1 : modes; mode < end; mode++) {
        test_case("%s, %s", mode->name, engine ? engine : "no engine");
        tour strange = tour_begin(t, engine, count);
        const uint32_t usual = current_mode();
        set_mode(mode);
        const uint32_t before = current_mode();
        const journal got = tour_make(&strange, stops);
        const uint32_t after = current_mode();
        fesetenv(FE_DFL_ENV);
        tour_end(&strange);
        EXPECT(after == before && (before != usual || mode->traps)); /* few Arm CPUs can trap */
        expect_same_journal(&got, &want, stops);
    }
}

TEST(floating_point_modes_change_no_operator) { check_modes(t, NULL, operator_stops); }

TEST(floating_point_modes_change_no_engine)
{
    for (int e = 0; e < ENGINES; e++)
        if (!is_too_slow(t, engine_names[e]))
            check_modes(t, engine_names[e], generator_stops);
}

TEST(floating_point_modes_change_no_blas_routine)
{
    require_blas(t);
    check_modes(t, NULL, blas_stops);
}
