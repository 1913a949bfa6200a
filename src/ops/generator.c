/* A generator's life: making it, moving it, and deriving others from it. */
#include "ops/generator.h"

#include "math/host.h"
#include "math/philox.h"
#include "ops/saved_state.h"
#include "runtime/stream.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

iso_status iso_check_generator(const iso_stream *stream, const iso_rng *rng)
{
    ISO_REQUIRE(stream);
    ISO_REQUIRE(rng);
    if (!iso_same_device(rng->device, stream->device))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the generator is on %s but the stream is on %s",
                        iso_device_text(rng->device).text, iso_device_text(stream->device).text);
    return ISO_OK;
}

static iso_status replace(iso_stream *stream, iso_rng *rng, iso_rng_state value)
{
    return rng->backend->rng_change(stream, rng->state, (iso_rng_change){value, true}, NULL);
}

iso_status iso_rng_advance(iso_stream *stream, iso_rng *rng, uint64_t blocks, iso_rng_state *before)
{
    const iso_rng_change change = {.value.position = blocks};
    return rng->backend->rng_change(stream, rng->state, change, before);
}

static iso_status destroy(iso_rng *rng)
{
    iso_status status = ISO_OK;
    if (rng && rng->state)
        status = rng->backend->release(rng->device, ISO_MEMORY_DEVICE, rng->state);
    free(rng);
    return status;
}

/* Leaves the state undefined. After a failure, the caller still destroys *rng. */
static iso_status allocate(iso_rng **rng, const iso_stream *stream)
{
    *rng = malloc(sizeof **rng);
    if (!*rng)
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for a generator");
    **rng = (iso_rng){stream->device, stream->backend, NULL};
    return stream->backend->allocate(stream->device, ISO_MEMORY_DEVICE, sizeof(iso_rng_state),
                                     (void **)&(*rng)->state);
}

static iso_status create(iso_rng **rng, iso_stream *stream, uint64_t seed)
{
    const iso_rng_state state = {.key = seed};
    ISO_TRY(allocate(rng, stream));
    ISO_TRY(stream->backend->transfer(stream, (*rng)->state, &state, sizeof state));
    return stream->backend->stream_synchronize(stream);
}

iso_status iso_rng_create(iso_rng **rng, iso_device device, const char *engine, uint64_t seed)
{
    iso_begin(__func__);
    ISO_REQUIRE(rng);
    if (engine && strcasecmp(engine, "philox") != 0)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the engine is \"%.64s\"; the engines are: philox",
                        engine);
    /* A stream of its own, so that seeding waits for nobody's work. */
    iso_stream *stream = NULL;
    ISO_TRY(iso_stream_open(&stream, device, NULL, true));
    iso_rng *made = NULL;
    const iso_status status = create(&made, stream, seed);
    iso_stream_close(stream);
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

iso_status iso_rng_seed(iso_stream *stream, iso_rng *rng, uint64_t seed)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    return replace(stream, rng, (iso_rng_state){.key = seed});
}

iso_status iso_rng_skip(iso_stream *stream, iso_rng *rng, uint64_t blocks)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    return iso_rng_advance(stream, rng, blocks, NULL);
}

/* Allocates first, so that running out of memory leaves the parent as it was. */
static iso_status spawn(iso_stream *stream, iso_rng *rng, iso_rng **children, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ISO_TRY(allocate(&children[i], stream));
    iso_rng_state parent;
    ISO_TRY(iso_rng_advance(stream, rng, count, &parent));
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = philox_child_key(parent.key, parent.position + i);
        ISO_TRY(replace(stream, children[i], (iso_rng_state){.key = key}));
    }
    return stream->backend->stream_synchronize(stream);
}

iso_status iso_rng_spawn(iso_stream *stream, iso_rng *rng, iso_rng **children, size_t count)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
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

iso_status iso_rng_save(iso_stream *stream, iso_rng *rng, void *state, size_t *size)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    ISO_REQUIRE(size);
    if (state) {
        if (*size < ISO_SAVED_STATE_BYTES)
            return ISO_FAIL(ISO_ERR_ARGUMENT, "size is %zu; this state takes %d bytes", *size,
                            ISO_SAVED_STATE_BYTES);
        iso_rng_state value;
        ISO_TRY(iso_rng_advance(stream, rng, 0, &value));
        iso_state_encode(state, value);
    }
    *size = ISO_SAVED_STATE_BYTES;
    return ISO_OK;
}

iso_status iso_rng_restore(iso_stream *stream, iso_rng *rng, const void *state, size_t size)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    ISO_REQUIRE(state);
    iso_rng_state value;
    ISO_TRY(iso_state_decode(state, size, &value));
    return replace(stream, rng, value);
}
