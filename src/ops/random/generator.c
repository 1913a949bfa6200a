/* A generator's life: making it, moving it, and deriving others from it. */
#include "ops/random/generator.h"

#include "ops/random/xorwow.h"
#include "runtime/stream.h"

#include <stdlib.h>

iso_status iso_check_generator(const iso_stream *stream, const iso_rng *rng)
{
    ISO_REQUIRE(stream);
    ISO_REQUIRE(rng);
    if (!iso_same_device(rng->device, stream->device))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the generator is on %s but the stream is on %s",
                        iso_device_text(rng->device).text, iso_device_text(stream->device).text);
    return ISO_OK;
}

/* Each back end moves philox's whole state atomically, so its threads draw side by side and fork
 * need not wait. */
void iso_rng_lock(iso_rng *rng)
{
    if (rng->engine == ISO_PHILOX)
        return;
    if (rng->device.kind == ISO_CPU)
        iso_fork_delay();
    pthread_mutex_lock(&rng->lock);
}

iso_status iso_rng_unlock(iso_rng *rng, iso_status status)
{
    if (rng->engine == ISO_PHILOX)
        return status;
    pthread_mutex_unlock(&rng->lock);
    if (rng->device.kind == ISO_CPU)
        iso_fork_allow();
    return status;
}

iso_status iso_rng_replace(iso_stream *stream, iso_rng *rng, iso_rng_state state)
{
    ISO_TRY(rng->backend->change(stream, rng->cell, (iso_rng_change){state, ISO_REPLACE}, NULL));
    if (iso_has_setting(rng->engine))
        rng->setting = state.high;
    return ISO_OK;
}

static iso_status destroy(iso_rng *rng)
{
    if (!rng)
        return ISO_OK;
    iso_status status = rng->cell ? rng->backend->close(rng) : ISO_OK;
    if (rng->words) {
        void *memory = rng->xorwow.head ? (void *)rng->xorwow.head : rng->words;
        const iso_status freed = rng->memory->release(rng->device, ISO_MEMORY_DEVICE, memory);
        status = status != ISO_OK ? status : freed;
    }
    free(rng);
    return status;
}

/* After a failure, the caller still destroys *made. */
static iso_status create(iso_rng **made, iso_device device, iso_engine engine, iso_rng_state state)
{
    const iso_backend *backend = NULL;
    ISO_TRY(iso_backend_for(device, &backend));
    iso_rng *rng = *made = malloc(sizeof *rng);
    if (!rng)
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for a generator");
    *rng = (iso_rng){device,
                     backend,
                     ISO_BACKEND(iso_random_backend, device),
                     engine,
                     PTHREAD_MUTEX_INITIALIZER,
                     .setting = iso_has_setting(engine) ? state.high : 0};
    const uint32_t engines = iso_xorwow_engines(engine);
    rng->word_bytes =
        sizeof(uint32_t) * (engine == ISO_TORCH_CPU ? TWISTER_WORDS : engines * (XORWOW_WORDS + 1));
    if (rng->word_bytes) {
        const size_t head = engines ? sizeof(iso_xorwow_head) : 0;
        void *memory = NULL;
        ISO_TRY(backend->allocate(device, ISO_MEMORY_DEVICE, head + rng->word_bytes, &memory));
        rng->words = (uint32_t *)((char *)memory + head);
        if (engines)
            rng->xorwow = (iso_xorwow){memory, rng->words, engines};
    }
    return rng->backend->open(rng, state);
}

iso_status iso_rng_create(iso_rng **rng, iso_device device, const char *engine, uint64_t seed,
                          const iso_rng_options *options)
{
    iso_begin(__func__);
    ISO_REQUIRE(rng);
    iso_engine kind = ISO_PHILOX;
    iso_rng_state state;
    ISO_TRY(iso_engine_named(engine, &kind));
    ISO_TRY(iso_engine_start(kind, seed, options, 0, &state));
    iso_rng *made = NULL;
    const iso_status status = create(&made, device, kind, state);
    if (status == ISO_OK)
        *rng = made;
    else
        destroy(made);
    return status;
}

iso_status iso_rng_destroy(iso_rng *rng)
{
    iso_begin(__func__);
    return destroy(rng);
}

static iso_status restart(iso_stream *stream, iso_rng *rng, uint64_t seed,
                          const iso_rng_options *options)
{
    iso_rng_change change = {.move = rng->engine == ISO_CURAND ? ISO_REKEY : ISO_REWIND};
    ISO_TRY(iso_engine_start(rng->engine, seed, options, rng->setting, &change.value));
    ISO_TRY(!options && iso_is_xorwow(rng->engine)
                ? rng->backend->change(stream, rng->cell, change, NULL)
                : iso_rng_replace(stream, rng, change.value));
    return iso_is_xorwow(rng->engine) ? rng->backend->xorwow_seed(stream, rng) : ISO_OK;
}

iso_status iso_rng_seed(iso_stream *stream, iso_rng *rng, uint64_t seed,
                        const iso_rng_options *options)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    iso_rng_lock(rng);
    return iso_rng_unlock(rng, restart(stream, rng, seed, options));
}

static iso_status advance(iso_stream *stream, iso_rng *rng, iso_rng_change change)
{
    iso_rng_lock(rng);
    return iso_rng_unlock(rng, iso_is_xorwow(rng->engine)
                                   ? iso_skip_xorwow(stream, rng, change.value.position)
                                   : rng->backend->change(stream, rng->cell, change, NULL));
}

iso_status iso_rng_skip(iso_stream *stream, iso_rng *rng, uint64_t delta)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    if (rng->engine == ISO_TORCH_CPU || rng->engine == ISO_JAX)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s cannot skip, as its library cannot; draw an empty shard instead",
                        iso_engine_name(rng->engine));
    if (rng->engine == ISO_TORCH_CUDA && delta % 4)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "delta is %" PRIu64 "; torch's offset is a multiple of 4",
                        delta);
    return advance(stream, rng, iso_engine_skip(rng->engine, delta));
}

iso_status iso_rng_fold_in(iso_stream *stream, iso_rng *rng, uint32_t data)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    if (rng->engine != ISO_JAX)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has no fold_in; only jax has",
                        iso_engine_name(rng->engine));
    return advance(stream, rng, (iso_rng_change){{.position = data}, ISO_FOLD});
}

/* Makes the children first, so that running out of memory leaves the parent as it was. */
static iso_status spawn(iso_stream *stream, iso_rng *rng, iso_rng **children, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ISO_TRY(create(&children[i], rng->device, rng->engine, (iso_rng_state){0}));
    iso_rng_state parent;
    iso_rng_lock(rng);
    ISO_TRY(iso_rng_unlock(
        rng, rng->backend->change(stream, rng->cell, iso_engine_spawn(rng, count), &parent)));
    for (size_t i = 0; i < count; i++)
        ISO_TRY(iso_rng_replace(stream, children[i], iso_engine_child(rng->engine, parent, i)));
    return stream->backend->stream_synchronize(stream);
}

iso_status iso_rng_spawn(iso_stream *stream, iso_rng *rng, iso_rng **children, size_t count)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    if (iso_is_xorwow(rng->engine) || iso_is_torch(rng->engine))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s cannot spawn, as its library cannot; give generators %s, or use philox",
                        iso_engine_name(rng->engine),
                        rng->engine == ISO_TORCH_CPU ? "other seeds"
                                                     : "offsets that lie far apart");
    if (!count)
        return ISO_OK;
    ISO_REQUIRE(children);
    iso_rng **made = calloc(count, sizeof(iso_rng *));
    if (!made)
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for %zu generators", count);
    const iso_status status = spawn(stream, rng, made, count);
    for (size_t i = 0; i < count; i++) {
        if (status == ISO_OK)
            children[i] = made[i];
        else
            destroy(made[i]);
    }
    free(made);
    return status;
}
