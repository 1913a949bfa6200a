/* A row that fits one block takes one launch. So does one that fits a few, if those can wait for
 * each other. Any other takes a launch for each pass, and further small ones that add up its
 * partials. */
#include "gpu/rows.h"

#include "gpu/memory.h"
#include "gpu/rows_args.h"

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
        columns ? bits_for(min_i64(plan->rows.count, max_i64(32, 128 / max_i64(2, args->sizes[1]))))
                : 0;
    args->team_bits = (uint32_t)min_i64(bits_for(ceil_div(length, run)), GPU_THREAD_BITS - across);
    args->team_shift = columns ? GPU_THREAD_BITS - args->team_bits : 0;
    args->length = length;
    args->segments = max_i64(1, ceil_div(length, run << args->team_bits));
    args->row_groups = ceil_div(plan->rows.count, GPU_THREADS >> args->team_bits);
}

static gpu_row_access access_of(const gpu_rows_args *args, int k, int64_t run)
{
    const iso_rows *plan = &args->plan;
    const iso_layout *row = &plan->row;
    if (row->dims[0].strides[k] != 1 || (row->ndim > 1 && row->dims[0].size % run) ||
        (args->team_shift && k < ROW_FIRST_EXTRA))
        return GPU_ROW_OWN;
    const int64_t width = 16 / lane_bytes(plan);
    uint64_t offsets = 0;
    for (int d = 0; plan->rows.count > 1 && d < plan->rows.ndim; d++)
        offsets |= (uint64_t)plan->rows.dims[d].strides[k];
    for (int d = 1; d < row->ndim; d++)
        offsets |= (uint64_t)row->dims[d].strides[k];
    const uint64_t bytes = (uint64_t)width * args->sizes[k];
    if (bytes >= 4 && ((uintptr_t)plan->rows.data[k] | offsets * args->sizes[k]) % bytes == 0)
        return GPU_ROW_VECTORS;
    return row->count > width ? GPU_ROW_ELEMENTS : GPU_ROW_OWN;
}

static void describe(gpu_rows_args *args, const iso_rows *plan, const iso_row_steps *steps)
{
    *args = (gpu_rows_args){.plan = *plan};
    const int64_t run = GPU_ROW_RUN(lane_bytes(plan), steps->inputs);
    for (int k = 0; k < ISO_MAX_OPERANDS; k++)
        args->sizes[k] = (uint32_t)dtype_bytes(plan->dtypes[k]);
    shape_teams(args, plan->row.count, run);
    for (int k = 0; k < ISO_MAX_OPERANDS; k++)
        args->accesses[k] = access_of(args, k, run);
}

/* Blocks start in the order of their tickets, and every multiprocessor has room for one. So all of
 * a row's blocks come to run at once. It pays if the row would otherwise be read again. */
static bool waits(const iso_stream *stream, const gpu_rows_args *args, const iso_row_steps *steps)
{
    const gpu_device *device = iso_gpu_device(stream->device);
    return !args->team_shift && steps->passes + steps->maps > 1 &&
           args->segments <= min_i64(GPU_ROW_MOST_TOGETHER, device->processors) &&
           args->segments * args->row_groups <= device->most_blocks;
}

static int64_t partial_bytes(const gpu_rows_args *args, int64_t segments)
{
    return round_up(args->plan.rows.count * segments * ROW_TOTALS * lane_bytes(&args->plan), 16);
}

/* Each level of partials is much smaller than the last, so two arrays alternate. */
static size_t scratch_bytes(const iso_stream *stream, const gpu_rows_args *args,
                            const iso_row_steps *steps)
{
    if (args->segments == 1)
        return 0;
    const int64_t first = partial_bytes(args, args->segments);
    if (waits(stream, args, steps)) /* each 32 bits of a total have a flag beside them */
        return (size_t)(GPU_ROW_TICKET_WORDS * 8L + 2 * first * steps->passes);
    return (size_t)(first + partial_bytes(args, ceil_div(args->segments, GPU_ROW_PARTIALS)) +
                    partial_bytes(args, steps->passes));
}

size_t iso_gpu_rows_workspace(const iso_stream *stream, const iso_rows *plan,
                              const iso_row_steps *steps)
{
    gpu_rows_args args;
    describe(&args, plan, steps);
    return scratch_bytes(stream, &args, steps);
}

static iso_status launch(iso_stream *stream, gpu_kernel *kernel, gpu_rows_args *args)
{
    return iso_gpu_launch_all(stream, kernel, args->segments * args->row_groups, args,
                              &args->first);
}

static iso_status run_pass(iso_stream *stream, void *scratch, gpu_kernel *kernel,
                           gpu_rows_args args)
{
    const bool columns = args.team_shift;
    char *const arrays[] = {scratch, (char *)scratch + partial_bytes(&args, args.segments)};
    for (int level = 0;; level++) {
        args.out = (gpu_partials){arrays[level % 2], columns ? 1 : args.segments,
                                  columns ? args.plan.rows.count : 1};
        ISO_TRY(launch(stream, kernel, &args));
        if (args.segments == 1)
            return ISO_OK;
        args.in = args.out;
        shape_teams(&args, args.segments, GPU_ROW_PARTIALS);
    }
}

iso_status iso_gpu_rows(iso_stream *stream, const iso_rows *plan, const iso_row_steps *steps,
                        gpu_kernel *kernel, void *scratch)
{
    gpu_rows_args args;
    describe(&args, plan, steps);
    if (args.segments == 1)
        return launch(stream, kernel, &args);
    const size_t bytes = scratch_bytes(stream, &args, steps);
    if (waits(stream, &args, steps)) {
        args.ticket = scratch;
        ISO_TRY(iso_gpu_fill(stream, scratch, 0, bytes / 4));
        return launch(stream, kernel, &args);
    }
    args.known = (char *)scratch + bytes - partial_bytes(&args, steps->passes);
    for (; args.pass < steps->passes; args.pass++)
        ISO_TRY(run_pass(stream, scratch, kernel, args));
    return steps->maps ? launch(stream, kernel, &args) : ISO_OK;
}
