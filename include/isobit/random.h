/* Stateful random generators. A seed gives the same bits on every device. */
#ifndef ISOBIT_RANDOM_H
#define ISOBIT_RANDOM_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Generators ---- */

/** A generator. Its state lives on its device and the work that draws advances
 * it, so each replay of a graph gives new numbers. Calls from several threads
 * or streams never get overlapping values, but only ordered calls are
 * reproducible: spawn a generator for each.
 *
 * A seed, a restore and a save are each atomic. For XORWOW and torch-cpu on a GPU,
 * that holds only among calls whose streams are ordered. */
typedef struct iso_rng iso_rng;

/** Where an engine starts, besides its seed. Fields that it lacks must be 0. */
typedef struct iso_rng_options {
    size_t size;     /**< sizeof(iso_rng_options) */
    uint64_t offset; /**< XORWOW and torch-cuda: the library's generator offset. */
    /** tensorflow: its three state words. The seed is another name for
     * counter_lo, so one of those two must be 0. */
    uint64_t counter_lo, counter_hi, key;
    /** torch-cuda needs the card whose stream it gives: either a name, such as
     * "A100" or "RTX 4090", or its multiprocessors and the most threads on each. */
    const char *card;
    uint64_t sm_count, threads_per_sm;
    /** jax: if 1, each draw takes the key itself and leaves it. Otherwise it takes
     * `sub` of `key, sub = split(key)`. */
    uint64_t reuse;
} iso_rng_options;

/** Makes a generator that any stream of `device` can use at once.
 *
 * `engine` is "philox", "tensorflow", "curand-xorwow", "rocrand-xorwow",
 * "torch-cuda", "torch-cpu" or "jax", in any letter case; NULL is "philox".
 * `options` may be NULL. */
ISO_API iso_status iso_rng_create(iso_rng **rng, iso_device device, const char *engine,
                                  uint64_t seed, const iso_rng_options *options);

/** Frees a generator. Work that is queued may still use it, but no graph that is
 * replayed later. It may wait for the device. Takes NULL. */
ISO_API iso_status iso_rng_destroy(iso_rng *rng);

/** Queues a restart, as iso_rng_create would make it. With `options` NULL, XORWOW
 * does as its library does: rocRAND restarts at the offset last set, and cuRAND
 * at that offset plus all items made since. jax then keeps `reuse`. torch-cuda keeps
 * its card unless it gets another. */
ISO_API iso_status iso_rng_seed(iso_stream *stream, iso_rng *rng, uint64_t seed,
                                const iso_rng_options *options);

/** Queues a jump. For philox `delta` counts blocks of four words, and the
 * position wraps at 2^64. For tensorflow and XORWOW it counts 32-bit values.
 * torch-cuda adds it, a multiple of 4, to the offset. torch-cpu and jax have none. */
ISO_API iso_status iso_rng_skip(iso_stream *stream, iso_rng *rng, uint64_t delta);

/** Queues key = fold_in(key, data), for jax alone. */
ISO_API iso_status iso_rng_fold_in(iso_stream *stream, iso_rng *rng, uint32_t data);

/** Makes `count` independent generators on rng's device, and advances rng as
 * iso_rng_skip(count) does. For tensorflow and jax this is `split`, and jax goes on
 * with the next child, unless it reuses its key. XORWOW and torch have none.
 * Waits for the stream. The caller destroys each child. */
ISO_API iso_status iso_rng_spawn(iso_stream *stream, iso_rng *rng, iso_rng **children,
                                 size_t count);

/** Waits for the stream and writes the state as a byte string that opens on any
 * device. *size gives the room at `state` and gets the bytes used. With `state`
 * NULL, it only gets the bytes needed. */
ISO_API iso_status iso_rng_save(iso_stream *stream, iso_rng *rng, void *state, size_t *size);

/** Queues a return to a saved state; XORWOW and torch-cpu wait. The bytes are read
 * before the call returns. A damaged, truncated or newer state is refused, as is
 * another engine's. */
ISO_API iso_status iso_rng_restore(iso_stream *stream, iso_rng *rng, const void *state,
                                   size_t size);

/** The most scratch that any call on this generator takes, other than a permutation
 * or a choice. iso_random_draw_workspace_size answers for those. */
ISO_API iso_status iso_random_workspace_size(const iso_rng *rng, size_t *bytes);

/* ---- Draws ----
 *
 * Each queues y = values of a distribution. They go by row-major index, whatever
 * y's strides. `shard` is NULL if y is the whole tensor. Floats are ISO_F16,
 * ISO_BF16, ISO_F32 or ISO_F64. Parameters that the dtype cannot hold are refused.
 *
 * What follows is philox's contract. The other engines give their libraries'
 * values, faults included, and refuse what those lack: see docs/engines.md. */

/** Places an output within a larger tensor. The output gets the values that the
 * whole would hold there, and the generator advances as for the whole, even if the
 * output is empty. For a flattened shard, use the flat shape.
 *
 * XORWOW and torch-cpu refuse a shard whose gaps take more than 2^35 steps to pass.
 * That needs a whole of more than 2^35 values: see docs/random.md. */
typedef struct iso_shard {
    int32_t ndim;                 /**< The output's. */
    int64_t shape[ISO_MAX_DIMS];  /**< Of the whole, which has fewer than 2^63 elements. */
    int64_t offset[ISO_MAX_DIMS]; /**< Of the output's first element within it. */
} iso_shard;

/** Raw words, as ISO_I32, ISO_U32, ISO_I64 or ISO_U64. */
ISO_API iso_status iso_random_bits(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                   const iso_shard *shard);

/** Floats in [low, high). low = high gives that constant. */
ISO_API iso_status iso_random_uniform(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                      double low, double high, const iso_shard *shard);

/** Normal floats. All are finite: the dtype must hold |mean| + 7 std, or 10 std for ISO_F64. */
ISO_API iso_status iso_random_normal(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                     double mean, double std, const iso_shard *shard);

/** Normal floats, conditioned on lying in [mean + low std, mean + high std]. The
 * cuts count standard deviations, and may be infinite or far out in one tail. */
ISO_API iso_status iso_random_truncated_normal(iso_stream *stream, const iso_tensor *y,
                                               iso_rng *rng, double mean, double std, double low,
                                               double high, const iso_shard *shard);

/** Values of any integer type from `min` to `max`, both included, without bias.
 * iso_random_draw also takes bounds above INT64_MAX. */
ISO_API iso_status iso_random_integers(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                       int64_t min, int64_t max, const iso_shard *shard);

/** ISO_BOOL or ISO_U8 values that are 1 with probability exactly p, however small. */
ISO_API iso_status iso_random_bernoulli(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                        double p, const iso_shard *shard);

/** Positive floats with the mean `scale`, or zeros if that is 0. */
ISO_API iso_status iso_random_exponential(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                          double scale, const iso_shard *shard);

/** e^x for the x that iso_random_normal gives. All are positive; one too large is infinite. */
ISO_API iso_status iso_random_lognormal(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                        double mean, double sigma, const iso_shard *shard);

/** Positive floats with the shape `alpha` and the mean alpha * scale, or zeros if that is 0. */
ISO_API iso_status iso_random_gamma(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                    double alpha, double scale, const iso_shard *shard);

/** Floats strictly between 0 and 1, for any positive `a` and `b`. */
ISO_API iso_status iso_random_beta(iso_stream *stream, const iso_tensor *y, iso_rng *rng, double a,
                                   double b, const iso_shard *shard);

/** ISO_I64 counts with the mean `lam`, which is from 0 to 2^62. */
ISO_API iso_status iso_random_poisson(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                      double lam, const iso_shard *shard);

/** ISO_I64 counts of the successes in `n` trials that each have the probability `p`. */
ISO_API iso_status iso_random_binomial(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                       int64_t n, double p, const iso_shard *shard);

/** Each row along y's last axis gets 0 to n - 1 in a random order, as ISO_I32 or
 * ISO_I64. n is that axis's length in the whole, and is at most 2^31. */
ISO_API iso_status iso_random_permutation(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                          const iso_shard *shard);

/** ISO_I32 or ISO_I64 indices into the last axis of `p`, drawn with replacement and
 * in proportion to its values. p's other axes broadcast to y. A row of p gives -1 if
 * it is all zeros, or has a negative value, an infinity or a NaN. */
ISO_API iso_status iso_random_choice(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                     const iso_tensor *p, const iso_shard *shard);

/* ---- Parameters in arrays ---- */

/** Each distribution, with its parameters in order. */
typedef enum iso_dist {
    ISO_DIST_UNIFORM = 1,      /**< low, high */
    ISO_DIST_NORMAL,           /**< mean, std */
    ISO_DIST_TRUNCATED_NORMAL, /**< mean, std, low, high */
    ISO_DIST_INTEGERS,         /**< min, max: integers */
    ISO_DIST_INTEGERS_BELOW,   /**< low, high: as ISO_DIST_INTEGERS with max = high - 1 */
    ISO_DIST_BERNOULLI,        /**< p */
    ISO_DIST_EXPONENTIAL,      /**< scale */
    ISO_DIST_LOGNORMAL,        /**< mean, sigma */
    ISO_DIST_GAMMA,            /**< alpha, scale */
    ISO_DIST_BETA,             /**< a, b */
    ISO_DIST_POISSON,          /**< lam */
    ISO_DIST_BINOMIAL,         /**< n, an integer; p */
    ISO_DIST_PERMUTATION,      /**< none */
    ISO_DIST_CHOICE            /**< p, as for iso_random_choice */
} iso_dist;

/** Any of the draws above but raw words. `parameters` points to `count` views of real
 * dtypes, one for each parameter of `dist`.
 *
 * A view on the CPU with no dimensions is a number. It is read before the call
 * returns, and is refused if it is invalid. Any other is an array on y's device,
 * which broadcasts to y and is either exactly y or apart from it. Only philox takes
 * arrays. An element of y gets the bits that numbers equal to its parameters would
 * give it. Where those are invalid, a float is NaN and a count is -1;
 * docs/distributions.md has the rest. */
ISO_API iso_status iso_random_draw(iso_stream *stream, const iso_tensor *y, iso_rng *rng,
                                   iso_dist dist, const iso_tensor *parameters, int count,
                                   const iso_shard *shard);

/** The most scratch that iso_random_draw takes, with any engine, or that
 * iso_random_keyed_draw takes. It reads no data, and checks no number. */
ISO_API iso_status iso_random_draw_workspace_size(iso_stream *stream, const iso_tensor *y,
                                                  iso_dist dist, const iso_tensor *parameters,
                                                  int count, const iso_shard *shard, size_t *bytes);

/* ---- Keyed draws ----
 *
 * These have no generator. Only a permutation or a choice takes scratch. y[b] gets what a philox
 * generator with the seed keys[b] would draw after skipping positions[b] blocks. Both are ISO_I64
 * or ISO_U64 vectors on y's device, as long as y's first axis. NULL positions are all 0. */

ISO_API iso_status iso_random_keyed_bits(iso_stream *stream, const iso_tensor *y,
                                         const iso_tensor *keys, const iso_tensor *positions);

ISO_API iso_status iso_random_keyed_uniform(iso_stream *stream, const iso_tensor *y,
                                            const iso_tensor *keys, const iso_tensor *positions,
                                            double low, double high);

ISO_API iso_status iso_random_keyed_normal(iso_stream *stream, const iso_tensor *y,
                                           const iso_tensor *keys, const iso_tensor *positions,
                                           double mean, double std);

/** As iso_random_draw. A permutation needs two axes or more. */
ISO_API iso_status iso_random_keyed_draw(iso_stream *stream, const iso_tensor *y,
                                         const iso_tensor *keys, const iso_tensor *positions,
                                         iso_dist dist, const iso_tensor *parameters, int count);

#ifdef __cplusplus
}
#endif
#endif
