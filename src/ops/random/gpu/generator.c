#include "ops/random/gpu/generator.h"

#include "gpu/memory.h"
#include "ops/random/jump.h"

#include <stdlib.h>

GPU_DEFINE_KERNELS(random, GPU_FAMILY_KERNELS);

enum { SLAB_CELLS = 512 };

/* Allocating is slow, and freeing waits for the device, so cells come from slabs. None is used
 * twice, since queued work may still need a destroyed generator's. A slab goes with its last cell.
 */
typedef struct gpu_slab {
    iso_rng_cell *cells;
    int given;
    atomic_int closed;
} gpu_slab;

/* What each GPU keeps for its generators. */
static struct supply {
    pthread_mutex_t lock;
    iso_stream *seeding;
    gpu_slab *slab;
} supplies[ISO_DEVICE_KINDS][GPU_MAX_DEVICES];

/* Within the supply's lock. */
static iso_status take_cell(struct supply *supply, iso_rng *rng)
{
    if (!supply->seeding)
        ISO_TRY(iso_stream_open(&supply->seeding, rng->device, NULL, true));
    if (!supply->slab) {
        gpu_slab *slab = calloc(1, sizeof *slab);
        if (!slab)
            return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for a generator");
        const iso_status status =
            iso_gpu_allocate(rng->device, ISO_MEMORY_DEVICE, SLAB_CELLS * sizeof(iso_rng_cell),
                             (void **)&slab->cells);
        if (status != ISO_OK) {
            free(slab);
            return status;
        }
        supply->slab = slab;
    }
    rng->slab = supply->slab;
    rng->cell = rng->slab->cells + rng->slab->given++;
    if (rng->slab->given == SLAB_CELLS)
        supply->slab = NULL;
    return ISO_OK;
}

iso_status iso_gpu_xorwow_seed(iso_stream *stream, const iso_rng *rng)
{
    const gpu_xorwow_seed_args args = {rng->xorwow, rng->cell, *iso_jump_powers()};
    const uint32_t engines = rng->xorwow.engines;
    return iso_gpu_launch(stream, &iso_kernel_xorwow_seed, engines / XORWOW_GPU_TILE(engines),
                          &args);
}

/* Waits even after a failure, since the transfer uses memory that the caller then gives up. */
static iso_status finish_transfer(iso_stream *stream, iso_status status)
{
    const iso_status waited = stream->backend->stream_synchronize(stream);
    return status != ISO_OK ? status : waited;
}

static iso_status start_engines(iso_stream *stream, iso_rng *rng)
{
    ISO_TRY(iso_gpu_fill(stream, rng->xorwow.head, 0, sizeof(iso_xorwow_head) / 4));
    return iso_gpu_xorwow_seed(stream, rng);
}

/* On a stream that is kept for this, so that it waits for nobody's work. */
iso_status iso_gpu_rng_open(iso_rng *rng, iso_rng_state state)
{
    struct supply *supply = &supplies[rng->device.kind][rng->device.index];
    pthread_mutex_lock(&supply->lock);
    const iso_status status = take_cell(supply, rng);
    iso_stream *stream = supply->seeding;
    pthread_mutex_unlock(&supply->lock);
    ISO_TRY(status);
    const iso_rng_cell cell = {state, 0};
    ISO_TRY(iso_gpu_transfer(stream, rng->cell, &cell, sizeof cell));
    return finish_transfer(stream, rng->xorwow.engines ? start_engines(stream, rng) : ISO_OK);
}

iso_status iso_gpu_rng_close(iso_rng *rng)
{
    gpu_slab *slab = rng->slab;
    if (++slab->closed < SLAB_CELLS)
        return ISO_OK;
    const iso_status status = iso_gpu_release(rng->device, ISO_MEMORY_DEVICE, slab->cells);
    free(slab);
    return status;
}

static iso_status launch_change(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                                iso_rng_state *before)
{
    const gpu_rng_change_args args = {cell, before, change};
    return iso_gpu_launch(stream, &iso_kernel_rng_change, 1, &args);
}

iso_status iso_gpu_rng_change(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                              iso_rng_state *before)
{
    if (!before)
        return launch_change(stream, cell, change, NULL);
    ISO_TRY(iso_gpu_check_can_wait(stream));
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, sizeof *before));
    iso_status status = launch_change(stream, cell, change, hold.scratch);
    if (status == ISO_OK)
        status = iso_gpu_transfer(stream, before, hold.scratch, sizeof *before);
    return finish_transfer(stream, iso_hold_end(&hold, status));
}

static iso_status copy_words(iso_stream *stream, void *to, const void *from, size_t bytes)
{
    ISO_TRY(iso_gpu_check_can_wait(stream));
    ISO_TRY(iso_gpu_transfer(stream, to, from, bytes));
    return stream->backend->stream_synchronize(stream);
}

iso_status iso_gpu_words_save(iso_stream *stream, const iso_rng *rng, void *to)
{
    return copy_words(stream, to, rng->words, rng->word_bytes);
}

iso_status iso_gpu_words_restore(iso_stream *stream, const iso_rng *rng, const void *from)
{
    ISO_TRY(iso_gpu_load(stream, &iso_kernel_rng_change, NULL)); /* for the rest of the state */
    return copy_words(stream, rng->words, from, rng->word_bytes);
}

iso_status iso_gpu_reserve(iso_hold *hold, iso_stream *stream, const iso_random_plan *plan,
                           gpu_kernel *kernel, const iso_rng_state **reserved)
{
    ISO_TRY(iso_gpu_load(stream, kernel, NULL));
    ISO_TRY(iso_hold_begin(hold, stream, sizeof(iso_rng_state)));
    *reserved = hold->scratch;
    const iso_status status = launch_change(stream, plan->cell, plan->advance, hold->scratch);
    return status == ISO_OK ? ISO_OK : iso_hold_end(hold, status);
}

iso_status iso_gpu_launch_reserved(iso_stream *stream, const iso_random_plan *plan,
                                   gpu_kernel *kernel, uint32_t blocks, const void *args,
                                   const iso_rng_state **reserved)
{
    iso_hold hold;
    ISO_TRY(iso_gpu_reserve(&hold, stream, plan, kernel, reserved));
    return iso_hold_end(&hold, iso_gpu_launch(stream, kernel, blocks, args));
}
