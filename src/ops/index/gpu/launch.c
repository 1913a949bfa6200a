/* Launches index_add's kernels. Up to 16,384 indices take at most four launches. */
#include "gpu/launch.h"

#include "gpu/memory.h"
#include "ops/index/backend.h"
#include "ops/index/gpu/arguments.h"

// clang-format off
#define KERNELS(X)                                                                                 \
    X(index_sort, index_sort_tiles) X(index_sort, index_sort_merge)                                \
    X(index_radix, index_radix_tiles) X(index_radix, index_radix_sums)                             \
    X(index_radix, index_radix_move)                                                               \
    X(index_add, index_add_narrow_F32) X(index_add, index_add_narrow_F64)                          \
    X(index_add, index_add_narrow_U32) X(index_add, index_add_narrow_U64)                          \
    X(index_add, index_add_F16) X(index_add, index_add_vectors_F16)                                \
    X(index_add, index_add_BF16) X(index_add, index_add_vectors_BF16)                              \
    X(index_add, index_add_F32) X(index_add, index_add_vectors_F32)                                \
    X(index_add, index_add_F64) X(index_add, index_add_vectors_F64)                                \
    X(index_add, index_add_U8) X(index_add, index_add_U16)                                         \
    X(index_add, index_add_U32) X(index_add, index_add_U64)                                        \
    X(index_add, index_add_upper_F32) X(index_add, index_add_upper_F64)                            \
    X(index_add, index_add_upper_U32) X(index_add, index_add_upper_U64)
// clang-format on

GPU_DEFINE_KERNELS(index, KERNELS);

#define ELEMENTS(dtype) [ISO_##dtype] = &iso_kernel_index_add_##dtype,
#define VECTORS(dtype) [ISO_##dtype] = &iso_kernel_index_add_vectors_##dtype,
#define NARROW(dtype) [ISO_##dtype] = &iso_kernel_index_add_narrow_##dtype,
#define UPPER(dtype) [ISO_##dtype] = &iso_kernel_index_add_upper_##dtype,

static gpu_kernel *const element_kernels[] = {ISO_FLOAT_DTYPES(ELEMENTS) ELEMENTS(U8) ELEMENTS(U16)
                                                  ELEMENTS(U32) ELEMENTS(U64)};
static gpu_kernel *const vector_kernels[] = {ISO_FLOAT_DTYPES(VECTORS)};
static gpu_kernel *const narrow_kernels[] = {NARROW(F32) NARROW(F64) NARROW(U32) NARROW(U64)};
static gpu_kernel *const upper_kernels[] = {UPPER(F32) UPPER(F64) UPPER(U32) UPPER(U64)};

enum {
    FEW_KEYS = 1 << 17,   /* up to here, a launch costs more than the searches of a wider merge */
    MOST_NARROW = 4,      /* columns */
    BATCH_SUMS = 1 << 21, /* in the rows of scratch, unless the least batch needs more */
    LEAST_BATCH = 64,     /* columns */
    MOST_BATCH = 1 << 30
};

/* The columns that are summed at a time. That keeps the scratch from growing with the values. */
static int64_t batch_columns(const iso_index_plan *plan)
{
    const int64_t rows = index_scratch_rows(plan->count, INDEX_GROUP_BITS);
    const int64_t most = rows ? round_up(ceil_div(BATCH_SUMS, rows), LEAST_BATCH) : MOST_BATCH;
    return min_i64(plan->columns.count, most);
}

static size_t level_bytes(const iso_index_plan *plan, uint32_t unit_bits)
{
    return (size_t)(index_scratch_rows(plan->count, unit_bits) * batch_columns(plan) *
                    dtype_bytes(index_sum_dtype(plan->dtype)));
}

/* Or 0, if merging is quicker. A third digit takes three more launches, so it needs more keys. */
static int64_t radix_tiles(const iso_index_plan *plan)
{
    const int64_t most_merged = plan->slots >> 2 * INDEX_MOST_DIGIT_BITS ? 2 * FEW_KEYS : FEW_KEYS;
    return plan->count > most_merged ? ceil_div(plan->count, 1 << INDEX_RADIX_TILE_BITS) : 0;
}

/* The scratch holds a fault, and two arrays of keys. Then comes the radix sort's table, and later
 * each level's rows in its place. */
static size_t workspace(const iso_index_plan *plan)
{
    int64_t rows = 0;
    for (uint32_t bits = INDEX_GROUP_BITS; bits < plan->position_bits;
         bits += INDEX_UPPER_GROUP_BITS)
        rows += (int64_t)level_bytes(plan, bits);
    const int64_t table = radix_tiles(plan) * ((1 << INDEX_MOST_DIGIT_BITS) + 1) * 4;
    return sizeof(iso_index_fault) + 2 * (size_t)plan->count * sizeof(uint64_t) +
           (size_t)max_i64(rows, table);
}

/* The slot after the last counts too, since an index that is out of range has it. */
static iso_status sort_by_digits(iso_stream *stream, const iso_index_plan *plan, uint64_t *keys)
{
    const int64_t bits = 64 - __builtin_clzll((uint64_t)plan->slots | 1);
    gpu_index_radix_args args = {.plan = *plan, .shift = plan->position_bits};
    args.to = keys;
    args.tiles = keys + plan->count;
    args.table = (uint32_t *)(args.tiles + plan->count);
    for (int64_t left = bits; left; left -= args.bits, args.shift += args.bits, args.from = keys) {
        args.bits = (uint32_t)ceil_div(left, ceil_div(left, INDEX_MOST_DIGIT_BITS));
        const int64_t blocks = ceil_div((1 << args.bits) + 1, INDEX_RADIX_COLUMNS);
        ISO_TRY(iso_gpu_launch_all(stream, &iso_kernel_index_radix_tiles, radix_tiles(plan), &args,
                                   &args.first));
        ISO_TRY(
            iso_gpu_launch_all(stream, &iso_kernel_index_radix_sums, blocks, &args, &args.first));
        ISO_TRY(iso_gpu_launch_all(stream, &iso_kernel_index_radix_move, radix_tiles(plan), &args,
                                   &args.first));
    }
    return ISO_OK;
}

static iso_status sort(iso_stream *stream, const iso_index_plan *plan, uint64_t *keys,
                       const uint64_t **sorted)
{
    *sorted = keys;
    if (radix_tiles(plan))
        return sort_by_digits(stream, plan, keys);
    gpu_index_tiles_args tiles = {.plan = *plan, .keys = keys};
    ISO_TRY(iso_gpu_launch_all(stream, &iso_kernel_index_sort_tiles,
                               ceil_div(plan->count, 1 << INDEX_TILE_BITS), &tiles, &tiles.first));
    gpu_index_merge_args merge = {
        .to = keys, .count = (uint32_t)plan->count, .run_bits = INDEX_TILE_BITS};
    for (; merge.run_bits < plan->position_bits;
         merge.run_bits += INDEX_SEARCH_BITS + merge.team_bits) {
        const int64_t wanted = (int64_t)plan->position_bits - merge.run_bits - INDEX_SEARCH_BITS;
        merge.team_bits = (uint32_t)min_i64(max_i64(wanted, 0),
                                            plan->count <= FEW_KEYS ? INDEX_MOST_TEAM_BITS : 0);
        merge.from = merge.to;
        merge.to = merge.from == keys ? keys + plan->count : keys;
        ISO_TRY(iso_gpu_launch_all(stream, &iso_kernel_index_sort_merge,
                                   ceil_div(plan->count, GPU_THREADS >> merge.team_bits), &merge,
                                   &merge.first));
    }
    *sorted = merge.to;
    return ISO_OK;
}

/* The elements in one access: 16 bytes of them, if every row is made of aligned vectors. */
static int64_t access_width(const iso_index_plan *plan)
{
    const iso_layout *columns = &plan->columns;
    const int64_t width = 16 / dtype_bytes(plan->dtype);
    int64_t steps = columns->dims[0].size | plan->slot_stride | plan->position_stride;
    for (int d = 1; d < columns->ndim; d++)
        steps |= columns->dims[d].y | columns->dims[d].x;
    const bool fits = columns->dims[0].y == 1 && columns->dims[0].x == 1 && steps % width == 0 &&
                      ((uintptr_t)columns->y | (uintptr_t)columns->x) % 16 == 0;
    return fits && iso_is_float(plan->dtype) ? width : 1;
}

/* A row of `accesses` is shared among up to `most_lanes` threads, which take `steps` each. */
static iso_status launch_level(iso_stream *stream, gpu_kernel *kernel, gpu_index_add_args *args,
                               int64_t rows, int64_t accesses, int64_t most_lanes, int64_t steps)
{
    for (args->lane_bits = 0; INT64_C(1) << args->lane_bits < min_i64(accesses, most_lanes);)
        args->lane_bits++;
    args->tiles = (uint32_t)max_i64(ceil_div(accesses, steps << args->lane_bits), 1);
    return iso_gpu_launch_all(stream, kernel,
                              ceil_div(rows, GPU_THREADS >> args->lane_bits) * args->tiles, args,
                              &args->first);
}

static iso_status launch_all(iso_stream *stream, const iso_index_plan *plan, void *scratch)
{
    const int64_t width = access_width(plan);
    const bool is_narrow = plan->columns.count <= MOST_NARROW && plan->count > INDEX_WINDOW;
    gpu_kernel *first = is_narrow ? narrow_kernels[index_sum_dtype(plan->dtype)]
                                  : (width > 1 ? vector_kernels : element_kernels)[plan->dtype];
    gpu_kernel *upper = upper_kernels[index_sum_dtype(plan->dtype)];
    ISO_TRY(iso_gpu_load(stream, first, NULL));
    ISO_TRY(iso_gpu_load(stream, upper, NULL));

    gpu_index_add_args args = {.plan = *plan, .fault = scratch};
    uint64_t *keys = (uint64_t *)(args.fault + 1);
    ISO_TRY(sort(stream, plan, keys, &args.keys));
    /* With fewer rows than a block has warps, a row takes a whole block. */
    const int64_t lanes = index_axis_is_inner(plan) && plan->count >= 32 ? 1
                          : plan->count < GPU_THREADS / 32               ? GPU_THREADS
                                                                         : 32;
    do { /* even without columns, since the first level reports the status */
        args.columns = min_i64(batch_columns(plan), plan->columns.count - args.first_column);
        args.to = keys + 2 * plan->count;
        ISO_TRY(is_narrow
                    ? iso_gpu_launch_all(stream, first, ceil_div(plan->count, INDEX_WINDOW_STEP),
                                         &args, &args.first)
                    : launch_level(stream, first, &args, plan->count, args.columns / width, lanes,
                                   INDEX_STEPS));
        for (args.unit_bits = INDEX_GROUP_BITS; args.unit_bits < plan->position_bits;
             args.unit_bits += INDEX_UPPER_GROUP_BITS) {
            args.from = args.to;
            args.to = (char *)args.to + level_bytes(plan, args.unit_bits);
            ISO_TRY(launch_level(stream, upper, &args,
                                 index_scratch_rows(plan->count, args.unit_bits), args.columns, 32,
                                 INDEX_UPPER_STEPS));
        }
        args.first_column += args.columns;
    } while (args.first_column < plan->columns.count);
    return ISO_OK;
}

static iso_status run(iso_stream *stream, const iso_index_plan *plan, iso_index_fault *fault)
{
    if (!plan->status)
        ISO_TRY(iso_gpu_refuse_capture(
            stream, "without a status, this call waits to report an index that is out of "
                    "range, and the stream is capturing a graph; pass a status on the device"));
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, workspace(plan)));
    iso_status result = launch_all(stream, plan, hold.scratch);
    if (result == ISO_OK && !plan->status)
        result = iso_gpu_transfer(stream, fault, hold.scratch, sizeof *fault);
    if (result == ISO_OK && !plan->status)
        result = stream->backend->stream_synchronize(stream);
    return iso_hold_end(&hold, result);
}

const iso_index_backend iso_index_backend_gpu = {workspace, run};
