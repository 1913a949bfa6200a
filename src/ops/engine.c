#include "ops/engine.h"

#include "math/host.h"

#include "math/philox.h"

#include <strings.h>

static const char *const names[] = {[ISO_PHILOX] = "philox",
                                    [ISO_TENSORFLOW] = "tensorflow",
                                    [ISO_CURAND] = "curand-xorwow",
                                    [ISO_ROCRAND] = "rocrand-xorwow"};

const char *iso_engine_name(iso_engine engine) { return names[engine]; }

iso_status iso_engine_named(const char *name, iso_engine *engine)
{
    for (*engine = ISO_PHILOX; *engine < ISO_COUNT(names); ++*engine)
        if (!name || strcasecmp(name, names[*engine]) == 0)
            return ISO_OK;
    return ISO_FAIL(ISO_ERR_ARGUMENT, "the engine is \"%.64s\"; the engines are: %s, %s, %s, %s",
                    name, names[0], names[1], names[2], names[3]);
}

uint32_t iso_xorwow_engines(iso_engine engine)
{
    if (!iso_is_xorwow(engine))
        return 0;
    return engine == ISO_CURAND ? XORWOW_CURAND_ENGINES : XORWOW_ROCRAND_ENGINES;
}

static iso_status check_options(iso_engine engine, uint64_t seed, const iso_rng_options *o)
{
    if (o->size != sizeof *o)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "options->size is %zu; this library's sizeof(iso_rng_options) is %zu",
                        o->size, sizeof *o);
    if (o->offset && !iso_is_xorwow(engine))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "offset is XORWOW's option; with %s, skip instead",
                        names[engine]);
    if ((o->counter_lo || o->counter_hi || o->key) && engine != ISO_TENSORFLOW)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "key, counter_lo and counter_hi are tensorflow's options, not %s's",
                        names[engine]);
    if (seed && o->counter_lo)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "seed is %" PRIu64 " and counter_lo is %" PRIu64 "; they are one word of "
                        "tensorflow's state, so give only one",
                        seed, o->counter_lo);
    return ISO_OK;
}

iso_status iso_engine_start(iso_engine engine, uint64_t seed, const iso_rng_options *options,
                            iso_rng_state *state)
{
    const iso_rng_options none = {.size = sizeof none};
    const iso_rng_options *o = options ? options : &none;
    ISO_TRY(check_options(engine, seed, o));
    *state = engine == ISO_TENSORFLOW ? (iso_rng_state){seed | o->counter_lo, o->counter_hi, o->key}
                                      : (iso_rng_state){o->offset, o->offset, seed};
    return ISO_OK;
}

iso_rng_change iso_engine_skip(iso_engine engine, uint64_t delta)
{
    if (engine == ISO_TENSORFLOW)
        return (iso_rng_change){{.position = 256 * delta}, ISO_ADVANCE_WIDE};
    return (iso_rng_change){{.position = delta}, ISO_ADVANCE};
}

/* tensorflow draws its keys as 64-bit values. philox takes them from counters that no draw uses. */
uint64_t iso_engine_child_key(iso_engine engine, iso_rng_state parent, uint64_t child)
{
    const bool drawn = engine == ISO_TENSORFLOW;
    const philox_words counter =
        drawn ? philox_add(philox_counter(parent.position, parent.high), child / 2)
              : philox_counter(parent.position + child, UINT64_C(1) << 63);
    return philox_half(philox(counter, parent.key), drawn && child % 2);
}
