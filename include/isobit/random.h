/* Stateful random generators. A seed gives the same bits on every device. */
#ifndef ISOBIT_RANDOM_H
#define ISOBIT_RANDOM_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A generator. Its state lives on its device and the work that draws advances
 * it, so each replay of a graph gives new numbers. Calls from several threads
 * or streams never get overlapping values, but only ordered calls are
 * reproducible: spawn a generator for each. */
typedef struct iso_rng iso_rng;

/** Makes a generator that any stream of `device` can use at once.
 * `engine` is "philox" in any letter case, or NULL for the same. */
ISO_API iso_status iso_rng_create(iso_rng **rng, iso_device device, const char *engine,
                                  uint64_t seed);

/** Frees a generator, waiting for work that uses it. Takes NULL. */
ISO_API iso_status iso_rng_destroy(iso_rng *rng);

/** Queues a restart from `seed`. */
ISO_API iso_status iso_rng_seed(iso_stream *stream, iso_rng *rng, uint64_t seed);

/** Queues a jump over `blocks` blocks of four values. The position wraps at 2^64. */
ISO_API iso_status iso_rng_skip(iso_stream *stream, iso_rng *rng, uint64_t blocks);

/** Makes `count` independent generators on rng's device, and advances rng by
 * `count` blocks. Waits for the stream. The caller destroys each child. */
ISO_API iso_status iso_rng_spawn(iso_stream *stream, iso_rng *rng, iso_rng **children,
                                 size_t count);

/** Waits for the stream and writes the state as a byte string that opens on any
 * device. *size gives the room at `state` and gets the bytes used. With `state`
 * NULL, it only gets the bytes needed. */
ISO_API iso_status iso_rng_save(iso_stream *stream, iso_rng *rng, void *state, size_t *size);

/** Queues a return to a saved state. The bytes are read before the call returns.
 * A damaged, truncated or newer state is refused. */
ISO_API iso_status iso_rng_restore(iso_stream *stream, iso_rng *rng, const void *state,
                                   size_t size);

/** Places an output within a larger tensor. The output gets the values that the
 * whole would hold there, at its own cost alone, and the generator advances as for
 * the whole, even if the output is empty. For a flattened shard, use the flat shape. */
typedef struct iso_shard {
    int32_t ndim;                 /**< The output's. */
    int64_t shape[ISO_MAX_DIMS];  /**< Of the whole, which has fewer than 2^63 elements. */
    int64_t offset[ISO_MAX_DIMS]; /**< Of the output's first element within it. */
} iso_shard;

/** Queues y = uniform values in [low, high), for float32 y.
 *
 * Values go by row-major index, whatever y's strides. A draw of n values
 * advances the generator by ceil(n / 4) blocks. low = high gives that constant.
 * `shard` is NULL if y is the whole tensor. */
ISO_API iso_status iso_random_uniform(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                      double low, double high, const iso_shard *shard);

/** Queues y = normal values, in the manner of iso_random_uniform. All are finite:
 * mean and std are refused if the dtype cannot hold |mean| + 7 std. */
ISO_API iso_status iso_random_normal(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                     double mean, double std, const iso_shard *shard);

/** The most scratch that any call on this generator takes. */
ISO_API iso_status iso_random_workspace_size(const iso_rng *rng, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
