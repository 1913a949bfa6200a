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
    LOOPING_BLOCKS = 6,            /* on a multiprocessor, in a pass that they may skip */
};

/* The general kernel takes some rows of up to these lengths. */
enum { SHORT_ROW = 512, VERY_SHORT_ROW = 128 };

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

/* Whether an operand has a value for each place in a row. */
static bool lies_along(const iso_row_steps *steps, int k)
{
    return k ? k < ROW_FIRST_EXTRA || steps->extras[k - ROW_FIRST_EXTRA] == ROW_WEIGHTS
             : steps->maps;
}

static int64_t pitch_of(const iso_rows *plan, int k, const iso_dim *axis)
{
    return axis->size > 1 ? axis->strides[k] * dtype_bytes(plan->dtypes[k]) : 0;
}

/* `along` is the axis whose values lie side by side. */
static void describe(gpu_dense_args *args, const iso_rows *plan, int k, bool is_columns)
{
    const iso_dim *along = is_columns ? plan->rows.dims : plan->row.dims;
    const iso_dim *across = is_columns ? plan->row.dims : plan->rows.dims;
    args->operands[k] = (gpu_dense_operand){.is_aligned = true};
    if (!plan->dtypes[k])
        return;
    const int64_t size = dtype_bytes(plan->dtypes[k]);
    const int64_t pitch = pitch_of(plan, k, across);
    const int64_t end = k < ROW_FIRST_EXTRA ? along->size * size : 0;
    args->line_pitches[k] = plan->rows.ndim > 1 ? pitch_of(plan, k, plan->rows.dims + 1) : 0;
    const uint64_t offsets =
        (uintptr_t)plan->rows.data[k] | (uint64_t)(pitch | end | args->line_pitches[k]);
    args->operands[k] =
        (gpu_dense_operand){plan->rows.data[k], pitch, plan->dtypes[k], (uint32_t)size,
                            offsets % (uint64_t)(is_columns ? 4 * size : 16) == 0};
}

/* Each of `count` rows, or bands of columns, takes a block for each segment, which has `full`
 * values. Gives false if those are too many. */
static bool cut_into_segments(gpu_dense_args *args, int64_t length, int64_t full, int64_t count)
{
    const int64_t segments = ceil_div(length, full);
    args->segments = (uint32_t)segments;
    args->last_length = (uint32_t)(length - (segments - 1) * full);
    args->blocks = (uint32_t)(segments * count);
    return segments <= INT32_MAX / count;
}

static bool has_dense_columns(const iso_rows *plan, const iso_row_steps *steps)
{
    for (int k = !steps->maps; k <= steps->inputs; k++)
        if (plan->rows.dims[0].strides[k] != 1 || plan->dtypes[k] != plan->dtypes[1] ||
            (uint64_t)pitch_of(plan, k, plan->row.dims) > UINT32_MAX)
            return false;
    return steps->extras[0] != ROW_WEIGHTS && plan->row.count &&
           (steps->extras[0] != ROW_RECORDS ||
            plan->row.dims[0].strides[ROW_FIRST_EXTRA] == ROW_RECORD);
}

/* The general kernel is quicker on one line of a few long columns, where threads here would use
 * only parts of their loads. It also reads some columns of float32 once, where this one reads them
 * twice. */
static bool suit_general_columns(const gpu_dense_operand *x, const iso_rows *plan,
                                 const iso_row_steps *steps)
{
    const int64_t length = plan->row.count;
    const int64_t line = plan->rows.dims[0].size;
    const int64_t fewest = steps->maps ? (x->is_aligned ? 4 : 16) : (x->is_aligned ? 16 : 32);
    if (line < fewest)
        return plan->rows.ndim == 1 && line * length >= 4096;
    return x->size == 4 && steps->passes > 1 && !steps->maps && !steps->may_skip && line >= 32 &&
           length > 32 && length <= 256;
}

/* Sets the span, and gives how many of a block's threads follow each other down the columns. A
 * long span saves instructions and partials, unless it leaves too few blocks. */
static int64_t shape_columns(gpu_dense_args *args, const gpu_device *device,
                             const iso_row_steps *steps, int64_t length)
{
    const int64_t batch = GPU_DENSE_BATCH(steps->inputs, steps->maps, steps->extras[0]);
    int64_t span = steps->passes + steps->maps > 1 ? 16 : 64;
    while (span > batch && are_few(device, args->groups * ceil_div(length, span) / GPU_THREADS))
        span /= 2;
    /* A narrow block moves memory badly, but a small input loses more to further launches. */
    const bool is_small =
        are_few(device, args->groups * length / (2L * GPU_THREADS)) &&
        length <= (args->operands[1].is_aligned && steps->inputs == 1 ? 4096 : 1024);
    int64_t down = 1;
    while (down * span < length && down < GPU_THREADS &&
           (is_small || down < MOST_WARPS || GPU_THREADS / down >= 2L * args->line_groups))
        down *= 2;
    const int64_t bands = ceil_div(args->groups, GPU_THREADS / down);
    const int64_t least = down * 32 >= length ? 32 : 128 / down;
    while (down * span < length && span < batch << GPU_DENSE_LEVELS &&
           (span < least || !are_few(device, bands * ceil_div(length, 2 * down * span))))
        span *= 2;
    args->span = (uint32_t)span;
    return down;
}

/* A thread keeps the totals of its four columns at each level of its span's batches. */
static uint32_t column_shared_bytes(const iso_row_steps *steps, uint32_t span)
{
    const uint32_t batch = GPU_DENSE_BATCH(steps->inputs, steps->maps, steps->extras[0]);
    const int64_t levels = max_i64(1, __builtin_ctz(span / batch));
    const bool has_two = steps->totals[0][1] || steps->totals[1][1] || steps->picks;
    return (uint32_t)(levels * GPU_THREADS * 4 * (1 + has_two) * sizeof(uint32_t));
}

static bool plan_columns(gpu_dense *dense, const gpu_device *device, const iso_rows *plan,
                         const iso_row_steps *steps)
{
    gpu_dense_args *args = &dense->args;
    gpu_dense_operand *x = args->operands + 1;
    const int64_t length = plan->row.count;
    const int64_t line = plan->rows.dims[0].size;
    x->is_aligned &= !steps->maps || args->operands[0].is_aligned;
    if (!has_dense_columns(plan, steps) || suit_general_columns(x, plan, steps))
        return false;
    for (int k = 0; k < ISO_MAX_OPERANDS; k++)
        if (!lies_along(steps, k) && plan->dtypes[k])
            args->operands[k].pitch = pitch_of(plan, k, plan->rows.dims);
    const int64_t apart = x->is_aligned ? 1 : GPU_DENSE_APART(steps->maps);
    args->line_length = (uint32_t)line;
    args->line_groups = (uint32_t)(line / (4 * apart) * apart + min_i64(line % (4 * apart), apart));
    args->groups = args->line_groups * (uint32_t)(plan->rows.count / line);
    const int64_t down = shape_columns(args, device, steps, length);
    const int64_t across = GPU_THREADS / down;
    args->walk = GPU_DENSE_DOWN_COLUMNS;
    args->team_bits = (uint32_t)__builtin_ctzll((uint64_t)across);
    args->sharing = down * args->span < length ? GPU_DENSE_BY_PASS : GPU_DENSE_ALONE;
    dense->threads = GPU_THREADS;
    dense->shared_bytes = column_shared_bytes(steps, args->span);
    return cut_into_segments(args, length, down * args->span, ceil_div(args->groups, across));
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

/* Waiting pays if the row would otherwise be read again, and for a pick among few rows. In scratch
 * memory, blocks start in the order of their tickets, and every multiprocessor has room for one. So
 * all of a row's blocks come to run at once. */
static gpu_dense_sharing choose_sharing(const gpu_dense *dense, const gpu_device *device,
                                        const iso_row_steps *steps)
{
    const int64_t segments = dense->args.segments;
    if (segments == 1)
        return GPU_DENSE_ALONE;
    const bool hurries = steps->picks && are_few(device, dense->args.blocks);
    if ((steps->passes + steps->maps == 1 && !hurries) || dense->args.blocks > device->most_blocks)
        return GPU_DENSE_BY_PASS;
    return segments <= min_i64(MOST_TOGETHER, device->processors) ? GPU_DENSE_IN_SCRATCH
                                                                  : GPU_DENSE_BY_PASS;
}

/* It keeps memory busy while blocks compute and store. Where they only read, it costs a tenth. */
static void plan_prefetch(gpu_dense_args *args, const gpu_device *device,
                          const iso_row_steps *steps, int64_t length)
{
    const gpu_dense_operand *x = args->operands + 1;
    const int64_t distance = gpu_prefetch_distance(device, GPU_PREFETCH_BYTES) / steps->inputs;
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
    /* A team reads as many values as it could hold, and a stretch starts within 64 bytes. */
    args->input_bytes = (uint32_t)round_up(
        ((args->span - 1) * length + (GPU_DENSE_SHORT_RUN << args->team_bits)) * size + 64, 32);
    dense->args.blocks = (uint32_t)ceil_div(args->rows, args->block_rows);
    dense->threads = 32 * SHORT_WARPS;
    dense->shared_bytes = SHORT_WARPS * args->input_bytes * (uint32_t)steps->inputs;
    return true;
}

static void plan_sharing(gpu_dense *dense, const gpu_device *device, const iso_row_steps *steps)
{
    dense->args.sharing = choose_sharing(dense, device, steps);
    if (dense->args.sharing == GPU_DENSE_IN_SCRATCH)
        dense->scratch_bytes = (GPU_DENSE_TICKET_WORDS +
                                (size_t)dense->args.blocks * (size_t)steps->passes * ROW_TOTALS) *
                               sizeof(uint64_t);
}

/* Whether y and the inputs all start each row at the same place in a vector. */
static bool are_shifted_alike(const gpu_dense_operand *y, int inputs)
{
    uint64_t differences = 0;
    for (int k = 1; k <= inputs; k++)
        differences |=
            ((uintptr_t)y[k].data ^ (uintptr_t)y->data) | (uint64_t)(y[k].pitch ^ y->pitch);
    return differences % 16 == 0;
}

/* Gives GPU_DENSE_ROWS unless the operator has a walk that holds such rows in registers, and that
 * is the quicker. */
static gpu_dense_walk choose_holding(const gpu_dense_args *args, const gpu_device *device,
                                     const iso_row_steps *steps, int64_t length)
{
    const gpu_dense_operand *y = args->operands;
    const bool has_weights = steps->extras[0] == ROW_WEIGHTS;
    const bool is_short = length <= 32L * GPU_DENSE_SHORT_RUN;
    if (steps->maps && y->dtype != y[1].dtype)
        return GPU_DENSE_ROWS;
    if (!y[1].is_aligned || (steps->maps && !y->is_aligned))
        return y[1].size == 2 && steps->maps && !has_weights && are_shifted_alike(y, steps->inputs)
                   ? GPU_DENSE_SHIFTED_HALVES
                   : GPU_DENSE_ROWS;
    if (y[1].size == 4)
        return has_weights && steps->inputs == 1 && !is_short &&
                       length <= (int64_t)GPU_DENSE_CLUSTER * MOST_WARPS * GPU_DENSE_PIECE
                   ? GPU_DENSE_HELD_FLOATS
                   : GPU_DENSE_ROWS;
    /* A few short rows are done soonest by many lanes. */
    if (steps->passes == 1 || length < GPU_DENSE_RUN + !steps->maps ||
        (is_short && are_few(device, args->rows * length / GPU_DENSE_PIECE)))
        return GPU_DENSE_ROWS;
    const int64_t warps = steps->maps && steps->extras[1] != ROW_WEIGHTS ? MOST_WARPS : 1;
    return length <= warps * GPU_DENSE_PIECE ? GPU_DENSE_HELD_HALVES : GPU_DENSE_ROWS;
}

static bool plan_held_rows(gpu_dense *dense, const gpu_device *device, const iso_rows *plan,
                           const iso_row_steps *steps)
{
    const int64_t length = plan->row.count;
    const gpu_dense_walk walk = choose_holding(&dense->args, device, steps, length);
    if (walk == GPU_DENSE_ROWS || !length ||
        length > (int64_t)MOST_TOGETHER * MOST_WARPS * GPU_DENSE_PIECE ||
        !has_dense_rows(&dense->args, plan, steps))
        return false;
    /* A warp takes its registers however little it has to do. If it is shifted, it also takes its
     * time. */
    const int64_t warps = min_i64(ceil_div(length, GPU_DENSE_PIECE), MOST_WARPS);
    const int64_t full = warps * GPU_DENSE_PIECE;
    if ((warps > 1 || walk == GPU_DENSE_SHIFTED_HALVES) && 5 * length < 4 * round_up(length, full))
        return false;
    gpu_dense held = *dense;
    gpu_dense_args *args = &held.args;
    args->walk = walk;
    args->row_length = (uint32_t)length;
    args->warps = (uint32_t)warps;
    /* Teams of two that are nearly full lose up to a tenth to a prefetch. rms_norm has so few
     * instructions that it is quicker there with teams of four. */
    const bool fills_two = length > 48;
    args->team_bits =
        walk != GPU_DENSE_HELD_HALVES ? 5 : 1 + (fills_two && steps->may_skip && steps->maps);
    while (args->team_bits < 5 && (int64_t)GPU_DENSE_RUN << args->team_bits < length)
        args->team_bits++;
    held.threads = warps > 1 ? 32 * args->warps : steps->maps ? GPU_THREADS : GPU_THREADS / 2;
    args->block_rows = warps > 1 ? 1 : held.threads >> args->team_bits;
    if (!cut_into_segments(args, length, full, ceil_div(args->rows, args->block_rows)))
        return false;
    plan_sharing(&held, device, steps);
    if (args->sharing == GPU_DENSE_BY_PASS)
        return false;
    if (args->team_bits > 1 || !fills_two)
        plan_prefetch(args, device, steps, length);
    *dense = held;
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
    if (plan_held_rows(dense, device, plan, steps))
        return true;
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
    if (!cut_into_segments(args, length, (int64_t)args->warps * args->span,
                           ceil_div(args->rows, args->block_rows)))
        return false;
    dense->threads = 32 * args->warps * args->block_rows;
    dense->shared_bytes = dense->threads / 32 * args->input_bytes * (uint32_t)steps->inputs;
    plan_sharing(dense, device, steps);
    plan_prefetch(args, device, steps, length);
    return true;
}

bool iso_gpu_plan_dense(gpu_dense *dense, const iso_stream *stream, const iso_rows *plan,
                        const iso_row_steps *steps)
{
    const bool is_columns = iso_rows_are_columns(plan);
    if (stream->device.kind != ISO_CUDA || dtype_bytes(plan->as[1]) != 4 ||
        plan->rows.ndim > 1 + is_columns || plan->row.ndim > 1 || plan->rows.count > INT32_MAX)
        return false;
    *dense = (gpu_dense){.args = {.rows = (uint32_t)plan->rows.count, .block_rows = 1}};
    memcpy(dense->args.parameters, plan->parameters.u32, sizeof dense->args.parameters);
    for (int k = 0; k < ISO_MAX_OPERANDS; k++) {
        if (!has_dense_dtype(plan, k))
            return false;
        describe(&dense->args, plan, k, is_columns);
    }
    dense->may_skip = steps->may_skip && !steps->maps;
    gpu_dense_operand *x = dense->args.operands + 1;
    x[0].is_aligned = x[1].is_aligned = x[0].is_aligned && x[1].is_aligned;
    return (is_columns ? plan_columns : plan_rows)(dense, iso_gpu_device(stream->device), plan,
                                                   steps);
}

iso_status iso_gpu_dense(iso_stream *stream, const gpu_row_kernels *kernels, const gpu_dense *dense,
                         void *scratch)
{
    gpu_dense_args args = dense->args;
    args.scratch = scratch;
    gpu_kernel *kernel = args.walk <= GPU_DENSE_SHORT_ROWS ? kernels->staged : kernels->direct;
    const int64_t processors = iso_gpu_device(stream->device)->processors;
    ISO_TRY(iso_gpu_load(stream, kernel, NULL));
    gpu_level level = GPU_PORTABLE;
    ISO_TRY(iso_gpu_level(stream->device, &level));
    if (level == GPU_SM90 && args.sharing == GPU_DENSE_IN_SCRATCH &&
        args.segments <= GPU_DENSE_CLUSTER)
        args.sharing = GPU_DENSE_IN_CLUSTER;
    if (args.sharing == GPU_DENSE_IN_SCRATCH)
        ISO_TRY(iso_gpu_fill(stream, scratch, 0, dense->scratch_bytes / 4));
    /* Many early blocks would crowd onto the multiprocessors that the last kernel left idle. */
    if (args.sharing == GPU_DENSE_IN_CLUSTER)
        return iso_gpu_launch_clusters(stream, kernel,
                                       (gpu_cluster_launch){.blocks = args.blocks,
                                                            .cluster = args.segments,
                                                            .shared_bytes = dense->shared_bytes,
                                                            .threads = dense->threads,
                                                            .early = args.blocks <= processors / 2},
                                       &args);
    /* Blocks that skip their pass would take longer to start than to run. */
    if (dense->may_skip && args.pass == 1 && args.walk == GPU_DENSE_ROWS) {
        args.stride = iso_gpu_grid(stream, min_i64(args.blocks, LOOPING_BLOCKS * processors), 1);
        return iso_gpu_launch_sized(stream, kernel, args.stride, dense->threads,
                                    dense->shared_bytes, &args);
    }
    for (uint32_t grid = 0; args.first < dense->args.blocks; args.first += grid) {
        grid = iso_gpu_grid(stream, dense->args.blocks - args.first, 1);
        ISO_TRY(
            iso_gpu_launch_sized(stream, kernel, grid, dense->threads, dense->shared_bytes, &args));
    }
    return ISO_OK;
}
