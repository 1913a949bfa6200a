#include "gpu/dense.h"

#include "gpu/level.h"
#include "gpu/memory.h"
#include "gpu/prefetch.h"
#include "gpu/support.h"

#include <string.h>

enum {
    MOST_WARPS = GPU_THREADS / 32,
    MOST_TOGETHER = 32,            /* blocks that may wait for each other in scratch memory */
    SMALL_SHARED_BYTES = 40 << 10, /* for a block on other cards than sm_90 */
    SHORT_WARPS = 4,               /* in a block of short rows */
    SHORT_STEPS = 16,              /* that a warp takes through its short rows, at most */
    SHORT_WARP_BYTES = 4096,       /* of each input, at most */
};

/* The general kernel takes some rows of up to these lengths, and fewer or shorter columns. */
enum { SHORT_ROW = 512, VERY_SHORT_ROW = 128, FEWEST_COLUMNS = 48, SHORT_COLUMN = 512 };

/* Whether so many warps or blocks leave much of the card idle. */
static bool are_few(const gpu_device *device, int64_t count)
{
    return count < 4L * device->processors;
}

/* Whether the kernels can convert operand k. An index may be stored in 64 bits. */
static bool has_dense_dtype(const iso_rows *plan, int k)
{
    const iso_dtype dtype = plan->dtypes[k];
    return !dtype || dtype == plan->as[k] || (iso_is_half(dtype) && plan->as[k] == ISO_F32) ||
           (k == 0 && plan->as[0] == ISO_U32 && iso_is_integer(dtype) && dtype_bytes(dtype) >= 4);
}

/* `along` is the axis whose values lie side by side. */
static void describe(gpu_dense_operand *operand, const iso_rows *plan, int k, bool is_columns)
{
    const iso_dim *along = is_columns ? plan->rows.dims : plan->row.dims;
    const iso_dim *across = is_columns ? plan->row.dims : plan->rows.dims;
    *operand = (gpu_dense_operand){.is_aligned = true};
    if (!plan->dtypes[k])
        return;
    const int64_t size = dtype_bytes(plan->dtypes[k]);
    const int64_t pitch = across->size > 1 ? across->strides[k] * size : 0;
    const int64_t end = k < ROW_FIRST_EXTRA ? along->size * size : 0;
    const uint64_t offsets = (uintptr_t)plan->rows.data[k] | (uint64_t)(pitch | end);
    *operand = (gpu_dense_operand){plan->rows.data[k], pitch, plan->dtypes[k], (uint32_t)size,
                                   offsets % (uint64_t)(is_columns ? 4 * size : 16) == 0};
}

/* Each of `count` rows, or bands of columns, takes a block for each segment. Gives false if those
 * are too many. */
static bool cut_into_segments(gpu_dense *dense, int64_t length, int64_t count)
{
    gpu_dense_args *args = &dense->args;
    const int64_t full = (int64_t)args->warps * args->span;
    const int64_t segments = ceil_div(length, full);
    args->segments = (uint32_t)segments;
    args->last_length = (uint32_t)(length - (segments - 1) * full);
    dense->blocks = (uint32_t)(segments * count);
    dense->threads = 32 * args->warps * args->block_rows;
    return segments <= INT32_MAX / count;
}

static bool plan_columns(gpu_dense *dense, const gpu_device *device, const iso_rows *plan,
                         const iso_row_steps *steps)
{
    gpu_dense_args *args = &dense->args;
    if (steps->passes > 1 || steps->maps || args->rows < FEWEST_COLUMNS ||
        plan->row.count <= SHORT_COLUMN ||
        (steps->extras[0] == ROW_RECORDS &&
         plan->row.dims[0].strides[ROW_FIRST_EXTRA] != ROW_RECORD))
        return false;
    for (int k = 1; k <= steps->inputs; k++)
        if (plan->rows.dims[0].strides[k] != 1 || plan->dtypes[k] != plan->dtypes[1])
            return false;
    const int64_t bands = ceil_div(args->rows, GPU_DENSE_COLUMNS);
    args->warps = GPU_DENSE_COLUMN_WARPS;
    args->span = (uint32_t)GPU_DENSE_BATCH(steps->inputs) << GPU_DENSE_LEVELS;
    while (args->span > 16 &&
           are_few(device, bands * ceil_div(plan->row.count, (int64_t)args->warps * args->span)))
        args->span /= 2;
    args->walk = GPU_DENSE_DOWN_COLUMNS;
    args->sharing = GPU_DENSE_BY_PASS;
    return cut_into_segments(dense, plan->row.count, bands);
}

/* Gives a warp's shared memory, for so many values of each input. Values that are not aligned reach
 * into a further line. */
static uint32_t plan_lines(gpu_dense_args *args, const iso_row_steps *steps, int64_t values)
{
    const gpu_dense_operand *y = args->operands;
    const int64_t bytes = round_up(values, GPU_DENSE_CHUNK) * (steps->keeps_x ? 4 : y[1].size);
    const bool is_aligned = y[1].is_aligned && (!steps->maps || y->is_aligned);
    args->input_bytes = (uint32_t)(bytes / 128 * GPU_DENSE_LINE + (is_aligned ? 0 : 80));
    return args->input_bytes * (uint32_t)steps->inputs;
}

/* Whether an input or an extra operand has a value for each place in a row. */
static bool lies_along(const iso_row_steps *steps, int k)
{
    return k < ROW_FIRST_EXTRA || steps->extras[k - ROW_FIRST_EXTRA] == ROW_WEIGHTS;
}

/* The inputs and the weights must have one dtype, and so must y unless x is kept in float32. */
static bool has_dense_rows(const gpu_dense_args *args, const iso_rows *plan,
                           const iso_row_steps *steps)
{
    for (int k = !steps->maps; k < ISO_MAX_OPERANDS; k++)
        if (plan->dtypes[k] && lies_along(steps, k) &&
            ((k >= ROW_FIRST_EXTRA && !args->operands[k].is_aligned) ||
             (plan->dtypes[k] != plan->dtypes[1] && (k || !steps->keeps_x))))
            return false;
    return steps->extras[0] != ROW_RECORDS;
}

/* A longer span has fewer instructions for each value, but leaves room for fewer warps. */
static void shape_block(gpu_dense_args *args, const gpu_device *device, const iso_row_steps *steps,
                        int64_t length)
{
    const bool is_sm90 = iso_gpu_has_sm90(device);
    const int64_t room = is_sm90 ? GPU_DENSE_SHARED_BYTES : SMALL_SHARED_BYTES;
    const int64_t pieces = ceil_div(length, GPU_DENSE_PIECE);
    const int64_t double_bytes = plan_lines(args, steps, 2L * GPU_DENSE_PIECE);
    const bool is_half = args->operands[1].size == 2;
    /* A few rows are done soonest by many warps. Each chunk of weights is a wait for memory. */
    const bool hurries = are_few(device, args->rows * pieces / 4) &&
                         pieces <= (int64_t)MOST_WARPS * GPU_DENSE_CLUSTER;
    int64_t span = GPU_DENSE_PIECE;
    if (hurries && steps->weighted_passes && are_few(device, args->rows * pieces) &&
        pieces <= MOST_WARPS / 2)
        span /= 2;
    else if (!hurries && pieces > 1 &&
             (is_half || pieces > (steps->may_skip ? 16L : 8L) * MOST_WARPS) &&
             double_bytes * (is_half ? MOST_WARPS / 2 : MOST_WARPS) <= room)
        span *= 2;
    const int64_t warp_bytes = plan_lines(args, steps, min_i64(span, length));
    int64_t warps = ceil_div(length, span);
    if (warps > MOST_WARPS || warps * warp_bytes > room) {
        /* The last block of a row takes as much room as the others. */
        const int64_t halves = ceil_div(warps, MOST_WARPS / 2);
        warps = MOST_WARPS * warp_bytes > room || (halves % 2 && halves < GPU_DENSE_CLUSTER)
                    ? MOST_WARPS / 2
                    : MOST_WARPS;
    }
    args->span = (uint32_t)span;
    args->warps = (uint32_t)warps;
    args->block_rows = warps > 1                                          ? 1
                       : steps->maps && !hurries && warp_bytes <= 5 << 10 ? MOST_WARPS
                                                                          : MOST_WARPS / 2;
}

/* Waiting pays if the row would otherwise be read again. In scratch memory, blocks start in the
 * order of their tickets, and every multiprocessor has room for one. So all of a row's blocks come
 * to run at once. */
static gpu_dense_sharing choose_sharing(const gpu_dense *dense, const gpu_device *device,
                                        const iso_row_steps *steps)
{
    const int64_t segments = dense->args.segments;
    if (segments == 1)
        return GPU_DENSE_ALONE;
    if (steps->passes + steps->maps == 1 || dense->blocks > device->most_blocks)
        return GPU_DENSE_BY_PASS;
    return segments <= min_i64(MOST_TOGETHER, device->processors) ? GPU_DENSE_IN_SCRATCH
                                                                  : GPU_DENSE_BY_PASS;
}

/* It keeps memory busy while blocks compute and store. Where they only read, it costs a tenth. */
static void plan_prefetch(gpu_dense_args *args, const gpu_device *device,
                          const iso_row_steps *steps, int64_t length)
{
    const gpu_dense_operand *x = args->operands + 1;
    const int64_t distance = (int64_t)device->processors * GPU_PREFETCH_BYTES / steps->inputs;
    const int64_t rows = ceil_div(distance, length * x->size);
    if (!steps->maps || rows >= args->rows || args->sharing == GPU_DENSE_BY_PASS ||
        x[steps->inputs - 1].pitch != x->pitch)
        return;
    args->ahead_rows = args->rows - (uint32_t)rows;
    args->ahead_bytes = rows * x->pitch;
}

static bool plan_short_rows(gpu_dense *dense, const gpu_device *device, const iso_rows *plan,
                            const iso_row_steps *steps)
{
    gpu_dense_args *args = &dense->args;
    const int64_t length = plan->row.count;
    const int64_t size = args->operands[1].size;
    if (!length || length > 32L * GPU_DENSE_SHORT_RUN || steps->extras[0] == ROW_RECORDS)
        return false;
    for (int k = !steps->maps; k <= steps->inputs; k++)
        if (plan->dtypes[k] != plan->dtypes[1] ||
            (args->rows > 1 && args->operands[k].pitch != length * size))
            return false;
    while ((int64_t)GPU_DENSE_SHORT_RUN << args->team_bits < length)
        args->team_bits++;
    const int64_t step_rows = 32 >> args->team_bits;
    int64_t count = min_i64(SHORT_STEPS, SHORT_WARP_BYTES / (step_rows * length * size));
    while (count > 1 && are_few(device, args->rows / (count * step_rows * SHORT_WARPS)))
        count /= 2;
    args->walk = GPU_DENSE_SHORT_ROWS;
    args->segments = 1;
    args->last_length = (uint32_t)length;
    args->span = (uint32_t)(count * step_rows);
    args->block_rows = SHORT_WARPS * args->span;
    /* A team reads as many values as it could hold, and a stretch starts within 32 bytes. */
    args->input_bytes = (uint32_t)round_up(
        ((args->span - 1) * length + (GPU_DENSE_SHORT_RUN << args->team_bits)) * size + 32, 16);
    dense->blocks = (uint32_t)ceil_div(args->rows, args->block_rows);
    dense->threads = 32 * SHORT_WARPS;
    dense->shared_bytes = SHORT_WARPS * args->input_bytes * (uint32_t)steps->inputs;
    return true;
}

static bool plan_rows(gpu_dense *dense, const gpu_device *device, const iso_rows *plan,
                      const iso_row_steps *steps)
{
    gpu_dense_args *args = &dense->args;
    const int64_t length = plan->row.count;
    for (int k = !steps->maps; k < ISO_MAX_OPERANDS; k++)
        if (plan->dtypes[k] && lies_along(steps, k) && length > 1 &&
            plan->row.dims[0].strides[k] != 1)
            return false;
    /* On many short rows that fill its teams, the general kernel is quicker, but for rms_norm. */
    const bool suits_general = args->operands[1].is_aligned && !are_few(device, args->rows) &&
                               !(steps->may_skip && steps->maps) && length <= SHORT_ROW;
    const bool fills_teams =
        length >= GPU_DENSE_RUN && !(length & (length - 1)) && steps->inputs == 1;
    if (!(suits_general && fills_teams) && plan_short_rows(dense, device, plan, steps))
        return true;
    if (suits_general || length <= VERY_SHORT_ROW || !has_dense_rows(args, plan, steps))
        return false;
    shape_block(args, device, steps, length);
    if (!cut_into_segments(dense, length, ceil_div(args->rows, args->block_rows)))
        return false;
    dense->shared_bytes = dense->threads / 32 * args->input_bytes * (uint32_t)steps->inputs;
    args->sharing = choose_sharing(dense, device, steps);
    if (args->sharing == GPU_DENSE_IN_SCRATCH)
        dense->scratch_bytes =
            (GPU_DENSE_TICKET_WORDS + (size_t)dense->blocks * (size_t)steps->passes * ROW_TOTALS) *
            sizeof(uint64_t);
    plan_prefetch(args, device, steps, length);
    return true;
}

bool iso_gpu_plan_dense(gpu_dense *dense, const iso_stream *stream, const iso_rows *plan,
                        const iso_row_steps *steps)
{
    if (stream->device.kind != ISO_CUDA || dtype_bytes(plan->as[1]) != 4 || plan->rows.ndim > 1 ||
        plan->row.ndim > 1 || plan->rows.count > INT32_MAX)
        return false;
    const bool is_columns = iso_rows_are_columns(plan);
    *dense =
        (gpu_dense){.args = {.rows = (uint32_t)plan->rows.count, .block_rows = 1}, .blocks = 0};
    memcpy(dense->args.parameters, plan->parameters.u32, sizeof dense->args.parameters);
    for (int k = 0; k < ISO_MAX_OPERANDS; k++) {
        if (!has_dense_dtype(plan, k))
            return false;
        describe(dense->args.operands + k, plan, k, is_columns);
    }
    gpu_dense_operand *x = dense->args.operands + 1;
    x[0].is_aligned = x[1].is_aligned = x[0].is_aligned && x[1].is_aligned;
    return (is_columns ? plan_columns : plan_rows)(dense, iso_gpu_device(stream->device), plan,
                                                   steps);
}

iso_status iso_gpu_dense(iso_stream *stream, gpu_kernel *kernel, const gpu_dense *dense,
                         void *scratch)
{
    gpu_dense_args args = dense->args;
    args.scratch = scratch;
    ISO_TRY(iso_gpu_load(stream, kernel, NULL));
    gpu_level level = GPU_PORTABLE;
    ISO_TRY(iso_gpu_level(stream->device, &level));
    if (level == GPU_SM90 && args.sharing == GPU_DENSE_IN_SCRATCH &&
        args.segments <= GPU_DENSE_CLUSTER)
        args.sharing = GPU_DENSE_IN_CLUSTER;
    if (args.sharing == GPU_DENSE_IN_SCRATCH)
        ISO_TRY(iso_gpu_fill(stream, scratch, 0, dense->scratch_bytes / 4));
    const bool in_cluster = args.sharing == GPU_DENSE_IN_CLUSTER;
    /* Many blocks would crowd onto the multiprocessors that the last kernel left idle. */
    const bool early = level == GPU_SM90 && (in_cluster || args.sharing == GPU_DENSE_ALONE) &&
                       dense->blocks <= (uint32_t)iso_gpu_device(stream->device)->processors / 2;
    if (in_cluster || early)
        return iso_gpu_launch_clusters(stream, kernel,
                                       (gpu_cluster_launch){.blocks = dense->blocks,
                                                            .cluster = args.segments,
                                                            .shared_bytes = dense->shared_bytes,
                                                            .threads = dense->threads,
                                                            .early = early},
                                       &args);
    for (uint32_t grid = 0; args.first < dense->blocks; args.first += grid) {
        grid = iso_gpu_grid(stream, dense->blocks - args.first, 1);
        ISO_TRY(
            iso_gpu_launch_sized(stream, kernel, grid, dense->threads, dense->shared_bytes, &args));
    }
    return ISO_OK;
}
