/* A row that fits one block takes one launch. So does a dense row that fits a few, which wait for
 * each other. Any other takes a launch for each pass, and further small ones that add up its
 * partials. */
#include "gpu/rows.h"

#include "gpu/dense.h"
#include "gpu/level.h"
#include "gpu/prefetch.h"
#include "gpu/rows_args.h"

#include <stdlib.h>

static int64_t lane_bytes(const iso_rows *plan) { return dtype_bytes(plan->as[1]); }

static uint32_t bits_for(int64_t count)
{
    return count > 1 ? 64 - (uint32_t)__builtin_clzll((uint64_t)count - 1) : 0;
}

/* With columns, a block is 128 bytes across. It is wider if the rows are short. */
static void shape_teams(gpu_rows_args *args, int64_t length, int64_t run)
{
    const iso_rows *plan = &args->plan;
    const bool columns = iso_rows_are_columns(plan);
    const uint32_t across =
        columns ? bits_for(min_i64(plan->rows.count,
                                   max_i64(32, 128 / max_i64(2, dtype_bytes(plan->dtypes[1])))))
                : 0;
    args->team_bits = (uint32_t)min_i64(bits_for(ceil_div(length, run)), GPU_THREAD_BITS - across);
    args->team_shift = columns ? GPU_THREAD_BITS - args->team_bits : 0;
    args->members = (1U << args->team_bits) - 1;
    args->block_rows = GPU_THREADS >> args->team_bits;
    args->block_length = (uint32_t)run << args->team_bits;
    const int64_t line = plan->rows.dims[0].size;
    const int64_t segments = max_i64(1, ceil_div(length, args->block_length));
    const int64_t line_groups = ceil_div(line, args->block_rows);
    const int64_t groups = line_groups * (plan->rows.count / line);
    args->last_rows = (int32_t)(line - (line_groups - 1) * args->block_rows);
    args->last_length = (int32_t)(length - (segments - 1) * args->block_length);
    args->segments = (uint32_t)segments;
    args->line_groups = (uint32_t)line_groups;
    args->groups = groups > UINT32_MAX / segments ? 0 : (uint32_t)groups;
}

/* Whether each group of `width` values lies together, and is aligned. */
static bool has_groups(const iso_rows *plan, int k, int64_t width)
{
    const iso_layout *row = &plan->row;
    const uint64_t size = (uint64_t)dtype_bytes(plan->dtypes[k]);
    uint64_t offsets = row->ndim > 1 ? (uint64_t)row->dims[0].size : 0;
    for (int d = 0; plan->rows.count > 1 && d < plan->rows.ndim; d++)
        offsets |= (uint64_t)plan->rows.dims[d].strides[k];
    for (int d = 1; d < row->ndim; d++)
        offsets |= (uint64_t)row->dims[d].strides[k];
    return row->dims[0].strides[k] == 1 &&
           ((uintptr_t)plan->rows.data[k] | offsets * size) % ((uint64_t)width * size) == 0;
}

static gpu_row_operand describe_operand(const gpu_rows_args *args, int k)
{
    const iso_rows *plan = &args->plan;
    const iso_layout *row = &plan->row;
    const int64_t size = dtype_bytes(plan->dtypes[k]);
    const int64_t width = 16 / lane_bytes(plan);
    const bool groups = has_groups(plan, k, width);
    gpu_row_operand operand = {plan->rows.dims[0].strides[k] * size,
                               row->dims[0].strides[k] * size,
                               (uint32_t)size,
                               GPU_ROW_ANY,
                               false,
                               groups ? (uint32_t)width : 1};
    if (row->ndim > 1 || size == 1 || (lane_bytes(plan) == 8 && k < ROW_FIRST_EXTRA))
        return operand;
    const bool in_stretches = !args->team_shift && operand.step == size &&
                              (args->team_bits >= 5 || llabs(operand.pitch) < 1 << 25);
    operand.is_linear =
        in_stretches && (args->team_bits >= 5 ||
                         (row->count == args->block_length && operand.pitch == row->count * size));
    const bool needs_no_slots = plan->dtypes[k] == plan->as[k] || iso_is_half(plan->dtypes[k]);
    if (groups && (in_stretches || k >= ROW_FIRST_EXTRA))
        operand.access = GPU_ROW_VECTORS;
    else if (operand.is_linear)
        operand.access = GPU_ROW_ELEMENTS;
    else if (k > 0 && needs_no_slots &&
             (args->team_shift || !args->team_bits || operand.step != size) &&
             llabs(operand.step) <= INT32_MAX)
        operand.access = GPU_ROW_COLUMNS;
    if (operand.access != GPU_ROW_ANY)
        operand.slow_width = operand.access == GPU_ROW_VECTORS && row->count % width;
    return operand;
}

/* The slow way divides 64-bit numbers for each value of a row with several axes. */
static void plan_gather(gpu_rows_args *args, int k)
{
    const iso_layout *row = &args->plan.row;
    gpu_row_operand *x = args->operands + k;
    if (row->ndim < 2 || !row->count || row->count > INT32_MAX || lane_bytes(&args->plan) != 4 ||
        x->size < 2 || x->size > 4 || (!args->team_shift && args->team_bits < 5))
        return;
    for (int d = 0; d < row->ndim; d++) {
        if ((uint64_t)row->dims[d].strides[k] > UINT32_MAX / x->size)
            return;
        const uint32_t shift = 31 + bits_for(row->dims[d].size);
        args->divisors[d] =
            (gpu_row_divisor){(uint32_t)ceil_div(INT64_C(1) << shift, row->dims[d].size), shift};
    }
    x->access = GPU_ROW_GATHER;
    x->slow_width = 0;
}

static void describe(gpu_rows_args *args, const iso_rows *plan, const iso_row_steps *steps)
{
    *args = (gpu_rows_args){.plan = *plan};
    shape_teams(args, plan->row.count, GPU_ROW_RUN(lane_bytes(plan), steps->inputs));
    for (int k = 0; k < ISO_MAX_OPERANDS; k++)
        args->operands[k] = describe_operand(args, k);
    for (int k = 1; k <= steps->inputs && !steps->maps; k++)
        plan_gather(args, k);
    args->weights_like_y = true;
    for (int k = ROW_FIRST_EXTRA; k < ISO_MAX_OPERANDS; k++)
        if (steps->extras[k - ROW_FIRST_EXTRA] == ROW_WEIGHTS && plan->dtypes[k])
            args->weights_like_y &=
                plan->dtypes[k] == plan->dtypes[0] && args->operands[k].access == GPU_ROW_VECTORS;
}

/* Blocks go through a dense input from end to end, a band of rows at a time if they take columns.
 */
static void plan_prefetch(gpu_rows_args *args, const iso_stream *stream, const iso_row_steps *steps)
{
    const iso_rows *plan = &args->plan;
    const int64_t distance =
        gpu_prefetch_distance(iso_gpu_device(stream->device), GPU_PREFETCH_BYTES);
    const iso_dim *inner = args->team_shift ? plan->rows.dims : plan->row.dims;
    const iso_dim *outer = args->team_shift ? plan->row.dims : plan->rows.dims;
    const int64_t size = args->operands[1].size;
    const int64_t bytes = plan->rows.count * plan->row.count * size;
    /* Other blocks keep memory busy by themselves, and a prefetch costs them a tenth. */
    const bool is_slow = size < lane_bytes(plan);
    if (!is_slow || bytes < 4 * distance ||
        (args->team_shift && bytes / args->segments > distance / 2) || plan->rows.ndim > 1 ||
        plan->row.ndim > 1)
        return;
    const int64_t share = ceil_div(bytes, (int64_t)args->groups * args->segments);
    for (int k = 1; k <= steps->inputs; k++) {
        if (inner->strides[k] != 1 || (outer->size > 1 && outer->strides[k] != inner->size) ||
            args->operands[k].size != size)
            return;
        args->ahead[k - 1] = (const char *)plan->rows.data[k] + distance / steps->inputs;
        args->block_bytes = (uint32_t)share;
        args->ahead_bytes = (uint64_t)(bytes - distance);
    }
}

static int64_t partial_bytes(const iso_rows *plan, int64_t segments)
{
    return round_up(plan->rows.count * segments * ROW_TOTALS * lane_bytes(plan), 16);
}

/* Each level of partials is much smaller than the last, so two arrays alternate. The finished
 * totals follow them. */
static int64_t known_offset(const iso_rows *plan, int64_t segments)
{
    return partial_bytes(plan, segments) +
           partial_bytes(plan, ceil_div(segments, GPU_ROW_PARTIALS));
}

/* An operator that picks takes one pass here. */
static iso_row_steps steps_on_gpu(const iso_row_steps *steps)
{
    iso_row_steps own = *steps;
    own.passes = own.picks ? 1 : own.passes;
    return own;
}

size_t iso_gpu_rows_workspace(const iso_stream *stream, const iso_rows *plan,
                              const iso_row_steps *steps)
{
    const iso_row_steps own = steps_on_gpu(steps);
    steps = &own;
    gpu_dense dense;
    gpu_rows_args args;
    const bool is_dense = iso_gpu_plan_dense(&dense, stream, plan, steps);
    if (is_dense && dense.args.sharing != GPU_DENSE_BY_PASS)
        return dense.scratch_bytes;
    if (!is_dense)
        describe(&args, plan, steps);
    const int64_t segments = is_dense ? dense.args.segments : args.segments;
    return segments > 1
               ? (size_t)(known_offset(plan, segments) + partial_bytes(plan, steps->passes))
               : 0;
}

iso_status iso_gpu_load_rows(iso_stream *stream, const gpu_row_kernels *kernels)
{
    ISO_TRY(iso_gpu_load(stream, kernels->general, NULL));
    if (!kernels->staged || stream->device.kind != ISO_CUDA)
        return ISO_OK;
    gpu_level level = GPU_PORTABLE;
    ISO_TRY(iso_gpu_level(stream->device, &level));
    ISO_TRY(iso_gpu_load(stream, kernels->staged, NULL));
    return iso_gpu_load(stream, kernels->direct, NULL);
}

static iso_status launch(iso_stream *stream, gpu_kernel *kernel, gpu_rows_args *args)
{
    return iso_gpu_launch_all(stream, kernel, (int64_t)args->segments * args->groups, args,
                              &args->first);
}

/* A dense kernel, if there is one, makes the first partials. */
static iso_status run_pass(iso_stream *stream, void *scratch, const gpu_row_kernels *kernels,
                           gpu_rows_args args, const gpu_dense *dense)
{
    const bool columns = args.team_shift;
    char *const arrays[] = {scratch, (char *)scratch + partial_bytes(&args.plan, args.segments)};
    for (int level = 0;; level++) {
        args.out = (gpu_partials){arrays[level % 2], columns ? 1 : args.segments,
                                  columns ? args.plan.rows.count : 1};
        ISO_TRY(dense && !level ? iso_gpu_dense(stream, kernels, dense, scratch)
                                : launch(stream, kernels->general, &args));
        if (args.segments == 1)
            return ISO_OK;
        args.in = args.out;
        args.block_bytes = 0;
        shape_teams(&args, args.segments, GPU_ROW_PARTIALS);
    }
}

iso_status iso_gpu_rows(iso_stream *stream, const iso_rows *plan, const iso_row_steps *steps,
                        const gpu_row_kernels *kernels, void *scratch)
{
    const iso_row_steps own = steps_on_gpu(steps);
    steps = &own;
    gpu_dense dense;
    const bool is_dense = iso_gpu_plan_dense(&dense, stream, plan, steps);
    if (is_dense && dense.args.sharing != GPU_DENSE_BY_PASS)
        return iso_gpu_dense(stream, kernels, &dense, scratch);
    gpu_rows_args args;
    describe(&args, plan, steps);
    if (!args.groups)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "x is too large for a GPU: it takes 2^32 blocks or more");
    plan_prefetch(&args, stream, steps);
    if (is_dense) {
        ISO_TRY(iso_gpu_load_rows(stream, kernels));
        args.segments = dense.args.segments;
    }
    if (args.segments == 1)
        return launch(stream, kernels->general, &args);
    dense.args.known = args.known = (char *)scratch + known_offset(plan, args.segments);
    for (;; args.pass++) {
        dense.args.pass = args.pass;
        if (args.pass == steps->passes)
            break;
        ISO_TRY(run_pass(stream, scratch, kernels, args, is_dense ? &dense : NULL));
    }
    if (!steps->maps)
        return ISO_OK;
    return is_dense ? iso_gpu_dense(stream, kernels, &dense, scratch)
                    : launch(stream, kernels->general, &args);
}
