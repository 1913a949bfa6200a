/* Finds a gemm's fastest algorithm. */
#include "blas/gemm.h"

#include "blas/tune_cache.h"

#include <math.h>
#include <stdio.h>

enum { MOST_ALGORITHMS = 1024, FINALISTS = 3, ROUNDS = 5 };

/* Another algorithm must take less than this share of the default's time, in every round. */
#define CLEARLY_FASTER 0.97

static int alignment(const iso_blas_array *array)
{
    return 1 << __builtin_ctzll((uintptr_t)array->data | BLAS_ALIGNMENT);
}

static iso_status make_key(blas_job job, char key[TUNE_KEY_BYTES])
{
    iso_device_info info = {.size = sizeof info};
    ISO_TRY(job.stream->backend->describe(job.stream->device, &info));
    iso_blas_describe_call(&job);
    const iso_blas_call *call = &job.call;
    int length = snprintf(
        key, TUNE_KEY_BYTES,
        "%s %s (%d); %.256s; %s %s %d; %c%c %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
        info.model, info.target, info.processors, iso_blas_description(job.stream->device.kind),
        iso_dtype_name(call->dtype), iso_dtype_name(call->c_dtype), call->compute,
        "NTC"[call->op_a], "NTC"[call->op_b], call -> m, call -> n, call -> k, call -> batch);
    const iso_blas_array *const arrays[] = {&call->a, &call->b, &call->c};
    for (size_t i = 0; i < ISO_COUNT(arrays); i++)
        length +=
            snprintf(key + length, TUNE_KEY_BYTES - (size_t)length, "; %" PRId64 " %" PRId64 " %d",
                     arrays[i]->leading, arrays[i]->batch_stride, alignment(arrays[i]));
    return ISO_OK;
}

/* Of list[index]; infinite if it cannot run. */
static iso_status time_one(blas_job job, const iso_gemm_algorithm *list, size_t index,
                           double *seconds)
{
    job.call.algorithm = index ? &list[index] : NULL;
    const iso_status status = iso_blas_time(&job, seconds);
    if (index && status == ISO_ERR_UNSUPPORTED)
        *seconds = INFINITY;
    return index && status == ISO_ERR_UNSUPPORTED ? ISO_OK : status;
}

/* A card's clock drifts with its load, so a rival alternates with the default. Gives its worst
 * share of the default's time. */
static iso_status race(const blas_job *job, const iso_gemm_algorithm *list, size_t rival,
                       double *share)
{
    *share = 0;
    for (int round = 0; round < ROUNDS && *share < CLEARLY_FASTER; round++) {
        double seconds[2];
        ISO_TRY(time_one(*job, list, round % 2 ? 0 : rival, &seconds[round % 2]));
        ISO_TRY(time_one(*job, list, round % 2 ? rival : 0, &seconds[!(round % 2)]));
        *share = fmax(*share, seconds[1] > 0 ? seconds[0] / seconds[1] : 1);
    }
    return ISO_OK;
}

static iso_status find_best(const blas_job *job, const iso_gemm_algorithm *list, size_t count,
                            size_t *best)
{
    double seconds[MOST_ALGORITHMS] = {INFINITY};
    for (size_t i = 1; i < count; i++)
        ISO_TRY(time_one(*job, list, i, &seconds[i]));
    double least_share = CLEARLY_FASTER;
    for (int finalist = 0; finalist < FINALISTS; finalist++) {
        size_t rival = 0;
        for (size_t i = 1; i < count; i++)
            rival = seconds[i] < seconds[rival] ? i : rival;
        if (!rival)
            break;
        seconds[rival] = INFINITY;
        double share = 0;
        ISO_TRY(race(job, list, rival, &share));
        *best = share < least_share ? rival : *best;
        least_share = fmin(share, least_share);
    }
    return ISO_OK;
}

iso_status iso_blas_gemm_tune(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                              const iso_tensor *b, const iso_gemm_options *options,
                              iso_gemm_algorithm *best)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(iso_blas_plan_gemm(&job, stream, c, a, b, options));
    ISO_REQUIRE(best);
    ISO_TRY(iso_blas_check_library(stream));
    ISO_TRY(iso_blas_check_can_wait(stream));
    char key[TUNE_KEY_BYTES];
    ISO_TRY(make_key(job, key));
    if (iso_tune_cache_find(key, best))
        return ISO_OK;
    iso_gemm_algorithm list[MOST_ALGORITHMS];
    size_t count = MOST_ALGORITHMS;
    size_t fastest = 0;
    ISO_TRY(iso_blas_list_gemm(&job, list, &count));
    ISO_TRY(find_best(&job, list, count, &fastest));
    if (count > 1)
        iso_tune_cache_add(key, &list[fastest]);
    *best = list[fastest];
    return ISO_OK;
}
