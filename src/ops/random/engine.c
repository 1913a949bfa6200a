#include "ops/random/engine.h"

#include "lanes/host.h"

#include "ops/random/formulas/jax_state.h"
#include "ops/random/formulas/philox.h"
#include "ops/random/cards.h"
#include "runtime/sized.h"

#include <strings.h>

static const char *const names[] = {[ISO_PHILOX] = "philox",
                                    [ISO_TENSORFLOW] = "tensorflow",
                                    [ISO_CURAND] = "curand-xorwow",
                                    [ISO_ROCRAND] = "rocrand-xorwow",
                                    [ISO_TORCH_CUDA] = "torch-cuda",
                                    [ISO_TORCH_CPU] = "torch-cpu",
                                    [ISO_JAX] = "jax"};

const char *iso_engine_name(iso_engine engine) { return names[engine]; }

iso_status iso_engine_named(const char *name, iso_engine *engine)
{
    for (*engine = ISO_PHILOX; *engine < ISO_COUNT(names); ++*engine)
        if (!name || strcasecmp(name, names[*engine]) == 0)
            return ISO_OK;
    return ISO_FAIL(ISO_ERR_ARGUMENT,
                    "the engine is \"%.64s\"; the engines are: %s, %s, %s, %s, %s, %s, %s", name,
                    names[0], names[1], names[2], names[3], names[4], names[5], names[6]);
}

uint32_t iso_xorwow_engines(iso_engine engine)
{
    if (!iso_is_xorwow(engine))
        return 0;
    return engine == ISO_CURAND ? XORWOW_CURAND_ENGINES : XORWOW_ROCRAND_ENGINES;
}

static iso_status check_options(iso_engine engine, uint64_t seed, const iso_rng_options *o)
{
    if (o->offset && !iso_is_xorwow(engine) && engine != ISO_TORCH_CUDA)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "offset is XORWOW's and torch-cuda's option, not %s's",
                        names[engine]);
    if (engine == ISO_TORCH_CUDA && o->offset % 4)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "offset is %" PRIu64 "; torch's is a multiple of 4",
                        o->offset);
    if ((o->card || o->sm_count || o->threads_per_sm) && engine != ISO_TORCH_CUDA)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "card, sm_count and threads_per_sm are torch-cuda's options, not %s's",
                        names[engine]);
    if (o->reuse > (engine == ISO_JAX))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "reuse is %" PRIu64 "; it is jax's option, and 0 or 1",
                        o->reuse);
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
                            uint64_t setting, iso_rng_state *state)
{
    iso_rng_options copy = {0};
    if (options)
        ISO_TRY(ISO_READ_SIZED(&copy, options, reuse));
    const iso_rng_options *o = &copy;
    ISO_TRY(check_options(engine, seed, o));
    switch (engine) {
    case ISO_TENSORFLOW:
        *state =
            (iso_rng_state){.position = seed | o->counter_lo, .high = o->counter_hi, .key = o->key};
        return ISO_OK;
    case ISO_TORCH_CUDA:
        *state = (iso_rng_state){.position = o->offset, .high = setting, .key = seed};
        return iso_card_capacity(o, &state->high);
    case ISO_TORCH_CPU:
        *state = (iso_rng_state){.position = TWISTER_NONE, .high = TWISTER_NONE, .key = seed};
        return ISO_OK;
    case ISO_JAX:
        *state = (iso_rng_state){.position = 0, .high = options ? o->reuse : setting, .key = seed};
        return ISO_OK;
    default:
        *state = (iso_rng_state){.position = o->offset, .high = o->offset, .key = seed};
        return ISO_OK;
    }
}

bool iso_engine_holds(iso_engine engine, iso_rng_state state)
{
    switch (engine) {
    case ISO_PHILOX:
        return !state.high;
    case ISO_TORCH_CUDA:
        return state.position % 4 == 0 && state.high % TORCH_BLOCK == 0 && state.high &&
               state.high <= ISO_MAX_CAPACITY;
    case ISO_TORCH_CPU:
        return state.position <= TWISTER_WORDS &&
               (state.high == TWISTER_NONE || __builtin_fabs(v_float(state.high)) < 10);
    case ISO_JAX:
        return !state.position && state.high <= 1;
    default:
        return true;
    }
}

iso_rng_change iso_engine_skip(iso_engine engine, uint64_t delta)
{
    if (engine == ISO_TENSORFLOW)
        return (iso_rng_change){{.position = 256 * delta}, ISO_ADVANCE_WIDE};
    return (iso_rng_change){{.position = delta}, ISO_ADVANCE};
}

iso_rng_change iso_engine_spawn(const iso_rng *rng, uint64_t count)
{
    if (rng->engine == ISO_JAX && !rng->setting)
        return (iso_rng_change){{.position = count}, ISO_FOLD};
    return iso_engine_skip(rng->engine, rng->engine == ISO_JAX ? 0 : count);
}

/* tensorflow draws its keys as 64-bit values. philox takes them from counters that no draw uses. */
iso_rng_state iso_engine_child(iso_engine engine, iso_rng_state parent, uint64_t child)
{
    if (engine == ISO_JAX)
        return (iso_rng_state){
            .position = 0, .high = parent.high, .key = jax_child(parent.key, child)};
    const bool drawn = engine == ISO_TENSORFLOW;
    const philox_words counter =
        drawn ? philox_add(philox_counter(parent.position, parent.high), child / 2)
              : philox_counter(parent.position + child, UINT64_C(1) << 63);
    return (iso_rng_state){.key = philox_half(philox(counter, parent.key), drawn && child % 2)};
}
