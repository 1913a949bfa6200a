/* Takes partial sums of shards, and finishes or resumes from them. The arithmetic is that of
 * iso_sum, iso_cumsum and iso_add, which run on a stream that lends them this call's scratch. */
#include <isobit/isobit.h>

#include "gpu/level.h"
#include "ops/partial/format.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

extern gpu_kernel *const iso_copy_kernels[], *const iso_elementwise_kernels[],
                                                 *const iso_scan_kernels[];

gpu_kernel *const iso_partial_kernels[] = {NULL};

/* A call's own scratch comes first, and the rest is lent. */
typedef struct scratch_plan {
    size_t own, lent;
} scratch_plan;

static size_t aligned(size_t bytes) { return (bytes + 15) / 16 * 16; }

static iso_status begin(iso_hold *hold, iso_stream *inner, iso_stream *stream, scratch_plan plan)
{
    ISO_TRY(stream->backend->stream_synchronize(stream)); /* which a capture refuses */
    ISO_TRY(iso_hold_begin(hold, stream, plan.own + plan.lent));
    *inner = (iso_stream){.device = stream->device,
                          .backend = stream->backend,
                          .native = stream->native,
                          .lock.mutex = PTHREAD_MUTEX_INITIALIZER,
                          .source = ISO_SCRATCH_WORKSPACE,
                          .workspace = plan.lent ? (char *)hold->scratch + plan.own : NULL,
                          .workspace_bytes = plan.lent};
    return ISO_OK;
}

static iso_status transfer(iso_stream *stream, void *to, const void *from, size_t bytes)
{
    if (bytes)
        ISO_TRY(stream->backend->transfer(stream, to, from, bytes));
    return stream->backend->stream_synchronize(stream);
}

/* Places `start` to `stop` along an axis. A view without data stays so. */
static iso_tensor slice(iso_tensor view, int axis, int64_t start, int64_t stop)
{
    if (view.data && start && start < stop)
        view.data = (char *)view.data + start * view.strides[axis] * dtype_bytes(view.dtype);
    view.shape[axis] = stop - start;
    return view;
}

/* A dense view like x, but with `length` places along the axis. */
static iso_tensor dense_like(void *data, iso_dtype dtype, iso_tensor x, int axis, int64_t length)
{
    x.shape[axis] = length;
    return iso_tensor_dense(data, x.device, dtype, x.ndim, x.shape);
}

/* Makes the axis count from 0, and describes the shard's partial sum. */
static iso_status check_shard(partial_header *header, const iso_stream *stream, iso_dtype dtype,
                              const iso_tensor *x, int *axis, int64_t offset)
{
    ISO_REQUIRE(stream);
    ISO_TRY(iso_check_view(stream, "x", x));
    ISO_TRY(iso_check_real_float("x", x));
    if (!x->ndim)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "x has shape (); it must have the axis that was cut");
    ISO_TRY(iso_check_axis(x, *axis));
    *axis += *axis < 0 ? x->ndim : 0;
    int64_t columns = 1;
    for (int d = 0; d < x->ndim; d++)
        if (d != *axis && __builtin_mul_overflow(columns, x->shape[d], &columns))
            columns = INT64_MAX;
    ISO_TRY(iso_partial_header(header, dtype, columns, offset, x->shape[*axis]));
    if (x->dtype == ISO_F64 && dtype != ISO_F64)
        return ISO_FAIL(ISO_ERR_DTYPE, "x is float64, so its sums cannot be kept in float32");
    return ISO_OK;
}

/* ---- A shard's partial sum ---- */

/* Sums each block into a row of `totals`. With `lent`, it only finds the scratch for that. */
static iso_status sum_blocks(iso_stream *stream, char *totals, const partial_header *h,
                             const iso_tensor *x, int axis, size_t *lent)
{
    for (int64_t at = h->start, row = 0; h->columns && at < h->stop; row++) {
        const int64_t stop = at + first_block(at, h->stop);
        const iso_tensor block = slice(*x, axis, at - h->start, stop - h->start);
        const iso_tensor total = dense_like(lent ? NULL : totals + (size_t)row * row_bytes(h),
                                            (iso_dtype)h->dtype, *x, axis, 1);
        size_t bytes = 0;
        ISO_TRY(lent ? iso_sum_workspace_size(stream, &total, &block, 1U << axis, &bytes)
                     : iso_sum(stream, &total, &block, 1U << axis));
        if (lent && bytes > *lent)
            *lent = bytes;
        at = stop;
    }
    return ISO_OK;
}

static iso_status plan_sum(scratch_plan *plan, iso_stream *stream, const partial_header *h,
                           iso_tensor x, int axis)
{
    const char *call = iso_current_call();
    *plan = (scratch_plan){aligned(totals_bytes(h)), 0};
    x.data = NULL;
    const iso_status status = sum_blocks(stream, NULL, h, &x, axis, &plan->lent);
    iso_begin(call);
    return status;
}

iso_status iso_partial_sum(iso_stream *stream, void *partial, size_t size, iso_dtype dtype,
                           const iso_tensor *x, int axis, int64_t offset)
{
    iso_begin(__func__);
    partial_header header;
    ISO_TRY(check_shard(&header, stream, dtype, x, &axis, offset));
    ISO_TRY(iso_check_input("x", x));
    ISO_REQUIRE(partial);
    ISO_TRY(iso_partial_check_room(&header, size));
    scratch_plan plan;
    iso_hold hold;
    iso_stream inner;
    ISO_TRY(plan_sum(&plan, stream, &header, *x, axis));
    ISO_TRY(begin(&hold, &inner, stream, plan));
    iso_status status = sum_blocks(&inner, hold.scratch, &header, x, axis, NULL);
    if (status == ISO_OK)
        status =
            transfer(&inner, (char *)partial + sizeof header, hold.scratch, totals_bytes(&header));
    if (status == ISO_OK)
        iso_partial_frame(partial, size, &header);
    return iso_hold_end(&hold, status);
}

iso_status iso_partial_sum_workspace_size(iso_stream *stream, iso_dtype dtype, const iso_tensor *x,
                                          int axis, int64_t offset, size_t *bytes)
{
    iso_begin(__func__);
    partial_header header;
    scratch_plan plan;
    ISO_TRY(check_shard(&header, stream, dtype, x, &axis, offset));
    ISO_REQUIRE(bytes);
    ISO_TRY(plan_sum(&plan, stream, &header, *x, axis));
    *bytes = plan.own + plan.lent;
    return ISO_OK;
}

/* ---- From a partial sum that starts at 0, whose blocks are the set bits of its length ---- */

static iso_status check_prefix(const partial_header *h, int64_t length, int64_t columns)
{
    if (h->start || h->stop != length)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the partial sum covers places %" PRId64 " to %" PRId64
                        ", but it must cover 0 to %" PRId64 " without a gap",
                        h->start, h->stop, length);
    if (columns != h->columns)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "y has %" PRId64 " columns, but the partial sum has %" PRId64, columns,
                        h->columns);
    return ISO_OK;
}

/* The total of the block that is `length` long. `first` views the first row. */
static iso_tensor total_of(iso_tensor first, const partial_header *h, int64_t length)
{
    const size_t row = (size_t)__builtin_popcountll((uint64_t)(h->stop / length / 2));
    first.data = (char *)first.data + row * row_bytes(h);
    return first;
}

/* Adds up the totals in place, from the shortest block on, and stores the sum. */
static iso_status finish(iso_stream *stream, const iso_tensor *y, iso_tensor first,
                         const partial_header *h)
{
    const iso_tensor zero = {.data = &(float){0}, .dtype = ISO_F32};
    if (!h->stop)
        return iso_add(stream, y, &zero, &zero);
    const iso_tensor sum = total_of(first, h, h->stop & -h->stop);
    for (int64_t rest = h->stop & (h->stop - 1); rest; rest &= rest - 1) {
        const iso_tensor total = total_of(first, h, rest & -rest);
        ISO_TRY(iso_add(stream, &sum, &sum, &total));
    }
    return iso_copy(stream, y, &sum);
}

iso_status iso_partial_finish(iso_stream *stream, const iso_tensor *y, const void *partial,
                              size_t size, int64_t length)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    partial_header header;
    ISO_TRY(iso_partial_read(&header, "partial", partial, size));
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(iso_check_real_float("y", y));
    ISO_TRY(check_prefix(&header, length, iso_element_count(y)));
    ISO_TRY(iso_check_output("y", y));
    if (!header.columns)
        return ISO_OK;
    iso_hold hold;
    iso_stream inner;
    ISO_TRY(begin(&hold, &inner, stream, (scratch_plan){totals_bytes(&header), 0}));
    iso_status status = transfer(&inner, hold.scratch, (const char *)partial + sizeof header,
                                 totals_bytes(&header));
    if (status == ISO_OK)
        status = finish(
            &inner, y,
            iso_tensor_dense(hold.scratch, y->device, (iso_dtype)header.dtype, y->ndim, y->shape),
            &header);
    return iso_hold_end(&hold, status);
}

typedef struct resumption {
    partial_header before;
    iso_tensor y, x;
    int axis;
    bool exclusive;
    bool staged; /* the sums are kept in scratch, and then copied to y */
    scratch_plan scratch;
} resumption;

/* Scans each piece that ends where a longer block starts. With `lent`, it only finds the scratch.
 */
static iso_status scan_pieces(iso_stream *stream, const resumption *r, iso_tensor sums,
                              iso_tensor x, size_t *lent)
{
    const int64_t start = r->before.stop;
    const int64_t stop = start + x.shape[r->axis];
    for (int64_t at = start; at < stop;) {
        const int64_t end = at ? min_i64(at + (at & -at), stop) : stop;
        const iso_tensor to = slice(sums, r->axis, at - start, end - start);
        const iso_tensor from = slice(x, r->axis, at - start, end - start);
        size_t bytes = 0;
        ISO_TRY(lent ? iso_cumsum_workspace_size(stream, &to, &from, r->axis, 0, &bytes)
                     : iso_cumsum(stream, &to, &from, r->axis, 0));
        if (lent && bytes > *lent)
            *lent = bytes;
        at = end;
    }
    return ISO_OK;
}

/* The steps of cumsum's loop that cross the edge of a piece. Each level has at most one. */
static iso_status add_carries(iso_stream *stream, const resumption *r, iso_tensor sums,
                              iso_tensor first_total)
{
    const int64_t start = r->before.stop;
    const int64_t stop = start + sums.shape[r->axis];
    for (int64_t half = start & -start; start && half < stop; half *= 2) {
        const int64_t middle = (start & -(2 * half)) + half;
        const int64_t from = max_i64(middle, start) - start;
        const int64_t to = min_i64(middle + half, stop) - start;
        if (from >= to)
            continue;
        const iso_tensor part = slice(sums, r->axis, from, to);
        const iso_tensor carry =
            from ? slice(sums, r->axis, from - 1, from) : total_of(first_total, &r->before, half);
        ISO_TRY(iso_add(stream, &part, &part, &carry));
    }
    return ISO_OK;
}

/* The values of x that are summed, and where their sums are kept. */
static iso_tensor summed(const resumption *r)
{
    return slice(r->x, r->axis, 0, r->x.shape[r->axis] - r->exclusive);
}

static iso_tensor sums_at(const resumption *r, char *scratch)
{
    const iso_tensor x = summed(r);
    return r->staged ? dense_like(scratch, (iso_dtype)r->before.dtype, x, r->axis, x.shape[r->axis])
                     : r->y;
}

static iso_status plan_resumption(resumption *r, iso_stream *stream, const iso_tensor *y,
                                  const iso_tensor *x, int axis, unsigned flags,
                                  const void *partial, size_t size)
{
    const char *call = iso_current_call();
    partial_header before;
    partial_header own;
    ISO_TRY(iso_partial_read(&before, "partial", partial, size));
    ISO_TRY(check_shard(&own, stream, (iso_dtype)before.dtype, x, &axis, before.stop));
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(iso_check_same_shape(y, x));
    ISO_TRY(check_prefix(&before, before.stop, own.columns));
    if (iso_working_dtype(y->dtype) != before.dtype ||
        (iso_is_half(y->dtype) && y->dtype != x->dtype))
        return ISO_FAIL(ISO_ERR_DTYPE,
                        "x is %s and the output is %s, but the partial sum is kept in %s",
                        iso_dtype_name(x->dtype), iso_dtype_name(y->dtype),
                        iso_dtype_name((iso_dtype)before.dtype));
    if (flags & ~(unsigned)ISO_SCAN_EXCLUSIVE)
        return ISO_FAIL(
            ISO_ERR_ARGUMENT,
            "flags is %#x; a reverse scan cannot resume, and only ISO_SCAN_EXCLUSIVE may be set",
            flags);
    *r = (resumption){before, *y, *x, axis, flags, flags || iso_is_half(y->dtype), {0, 0}};
    if (!iso_element_count(x))
        return ISO_OK;
    r->scratch.own = aligned(totals_bytes(&before)) +
                     (r->staged ? aligned((size_t)x->shape[axis] * row_bytes(&own)) : 0);
    resumption bare = *r;
    bare.y.data = bare.x.data = NULL;
    const iso_status status =
        scan_pieces(stream, r, sums_at(&bare, NULL), summed(&bare), &r->scratch.lent);
    iso_begin(call);
    return status;
}

static iso_status resume(iso_stream *stream, const resumption *r, char *scratch,
                         const char *partial)
{
    if (stream->device.kind != ISO_CPU) { /* so that no load fails once y is being written */
        ISO_TRY(iso_gpu_load_all(stream, iso_scan_kernels));
        ISO_TRY(iso_gpu_load_all(stream, iso_elementwise_kernels));
        ISO_TRY(iso_gpu_load_all(stream, iso_copy_kernels));
    }
    const size_t bytes = totals_bytes(&r->before);
    const iso_tensor first_total =
        dense_like(scratch, (iso_dtype)r->before.dtype, r->x, r->axis, 1);
    const iso_tensor sums = sums_at(r, r->staged ? scratch + aligned(bytes) : NULL);
    ISO_TRY(transfer(stream, scratch, partial + sizeof r->before, bytes));
    ISO_TRY(scan_pieces(stream, r, sums, summed(r), NULL));
    ISO_TRY(add_carries(stream, r, sums, first_total));
    if (!r->staged)
        return ISO_OK;
    const iso_tensor head = slice(r->y, r->axis, 0, 1);
    const iso_tensor rest = slice(r->y, r->axis, r->exclusive, r->y.shape[r->axis]);
    ISO_TRY(iso_copy(stream, &rest, &sums));
    return r->exclusive ? finish(stream, &head, first_total, &r->before) : ISO_OK;
}

iso_status iso_cumsum_resume(iso_stream *stream, const iso_tensor *y, const iso_tensor *x, int axis,
                             unsigned flags, const void *partial, size_t size)
{
    iso_begin(__func__);
    resumption r;
    ISO_TRY(plan_resumption(&r, stream, y, x, axis, flags, partial, size));
    ISO_TRY(iso_check_in_place_or_apart(y, x));
    if (!iso_element_count(y))
        return ISO_OK;
    iso_hold hold;
    iso_stream inner;
    ISO_TRY(begin(&hold, &inner, stream, r.scratch));
    return iso_hold_end(&hold, resume(&inner, &r, hold.scratch, partial));
}

iso_status iso_cumsum_resume_workspace_size(iso_stream *stream, const iso_tensor *y,
                                            const iso_tensor *x, int axis, unsigned flags,
                                            const void *partial, size_t size, size_t *bytes)
{
    iso_begin(__func__);
    resumption r;
    ISO_TRY(plan_resumption(&r, stream, y, x, axis, flags, partial, size));
    ISO_REQUIRE(bytes);
    *bytes = r.scratch.own + r.scratch.lent;
    return ISO_OK;
}
