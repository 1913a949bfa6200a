#include "ops/scan/gpu/packed.h"

#include "ops/scan/gpu/tiling.h"
#include "runtime/sizes.h"

#include <stdlib.h>

enum {
    MOST_PIECES = 384, /* of a tile */
    MOST_ACROSS = 48,  /* pieces in a run of whole rows */
    STRIP_PIECES = 32, /* in a run of a strip */
    FEW_CHAINS = 16
};

/* A tensor as three dimensions, with strides in bytes. */
typedef struct box {
    int64_t size, columns;
    iso_dim axis, outer;
} box;

static bool find_box(box *b, const iso_scan_plan *plan)
{
    const iso_dim *dims = plan->lines.dims;
    const int count = plan->lines.count > 1 ? plan->lines.ndim : 0;
    const int inner = count && dims[0].y == 1 && dims[0].x == 1;
    const iso_dim outer = count > inner ? dims[inner] : iso_dim_of(1, 0, 0);
    const int64_t size = (int64_t)iso_dtype_size(plan->x_dtype);
    *b = (box){size, inner ? dims[0].size : 1,
               iso_dim_of(plan->axis.size, plan->axis.y * size, plan->axis.x * size),
               iso_dim_of(outer.size, outer.y * size, outer.x * size)};
    return count <= inner + 1 && plan->sum == ISO_F32 && plan->y_dtype == plan->x_dtype &&
           (b->outer.y - b->outer.x) % SCAN_VECTOR_BYTES == 0;
}

static uint32_t bits_to_cover(int64_t count)
{
    return count > 1 ? 64 - (uint32_t)__builtin_clzll((uint64_t)count - 1) : 0;
}

static uint32_t reciprocal(uint32_t divisor) { return UINT32_MAX / divisor + 1; }

static bool is_short_step(const iso_dim *dim)
{
    return llabs(dim->y) <= INT32_MAX && llabs(dim->x) <= INT32_MAX;
}

/* A run has 2^this positions. */
static uint32_t held_bits_of(const scan_packing *p) { return p->width == 2 ? 6 : 5; }

/* A run takes whole rows if they are short, and otherwise a strip of their columns. */
static bool shape_run(scan_packing *p, const box *b)
{
    gpu_packed_args *args = &p->args;
    p->width = args->row_bytes % 4 ? 2 : 4;
    const int64_t across = args->row_bytes / p->width;
    args->pieces = (uint32_t)across;
    if (across <= MOST_ACROSS) {
        if (b->axis.x != b->axis.y || llabs(b->axis.x) != args->row_bytes)
            return false;
        args->mirrored = b->axis.x < 0;
    } else {
        if ((args->row_bytes | b->axis.y | b->axis.x) % SCAN_VECTOR_BYTES ||
            !is_short_step(&b->axis) || across > INT32_MAX)
            return false;
        /* Short lines leave room for a wider strip. */
        const int64_t runs = INT64_C(1)
                             << bits_to_cover(ceil_div(b->axis.size, 1 << held_bits_of(p)));
        args->pieces = (uint32_t)min_i64(max_i64(STRIP_PIECES, GPU_THREADS / runs),
                                         INT64_C(1) << (bits_to_cover(across) - 1));
    }
    args->strips = (uint32_t)ceil_div(across, args->pieces);
    args->columns = args->pieces * p->width / (uint32_t)b->size;
    args->per_run = reciprocal(args->pieces * SCAN_PIECE_BYTES);
    args->per_piece = reciprocal(args->pieces);
    args->per_column = reciprocal(args->columns);
    return true;
}

/* Tiles of the same chain that run at once wait for each other. With columns, those waits pass
 * through several levels of groups, and cost more than a second buffer does. Two buffers of 17 to
 * 31 pieces across are too short to gain, as are those of an odd number of 16-bit columns. */
static bool should_defer(const scan_packing *p, const box *b)
{
    const uint32_t pieces = p->args.pieces;
    return p->width == 4 && (pieces <= 16 || pieces >= 32) &&
           b->outer.size * p->args.strips < FEW_CHAINS &&
           b->axis.size > (MOST_PIECES << held_bits_of(p)) / pieces;
}

/* Chooses how many positions and lines a tile has, and its threads. */
static void shape_tile(scan_packing *p, const box *b)
{
    gpu_packed_args *args = &p->args;
    args->defers = should_defer(p, b);
    const uint32_t most_pieces = !args->defers      ? MOST_PIECES
                                 : args->pieces < 8 ? MOST_PIECES / 2
                                                    : GPU_THREADS;
    const uint32_t most_runs = (uint32_t)min_i64(GPU_THREADS, most_pieces / args->pieces);
    const uint32_t held_bits = held_bits_of(p);
    const uint32_t most_bits = bits_to_cover(most_runs + 1) - 1 + held_bits;
    const bool whole_rows = args->strips == 1;
    /* Several lines share a tile only if each of them is whole vectors. */
    const bool shares = whole_rows && !args->shifts && b->outer.size > 1 &&
                        is_short_step(&b->outer) &&
                        b->axis.size * args->row_bytes % SCAN_VECTOR_BYTES == 0;
    args->axis_bits = (uint32_t)min_i64(bits_to_cover(b->axis.size), most_bits);
    if (args->axis_bits < held_bits && (args->pieces > 1 || !shares))
        args->axis_bits = held_bits;
    args->outer_bits = shares ? most_bits - args->axis_bits : 0;
    args->run_bits = args->axis_bits > held_bits ? args->axis_bits - held_bits : 0;
    args->runs = 1U << (args->axis_bits + args->outer_bits - held_bits);
    args->group_bits = bits_to_cover(args->runs >> SCAN_RADIX_BITS);
    args->segment_bytes = args->pieces * p->width << (whole_rows ? args->axis_bits : 0);
    args->per_segment = reciprocal(args->segment_bytes);
    /* A thread has two pieces in shared memory, since more threads would not find registers. */
    const uint32_t pieces = args->runs * args->pieces;
    args->threads = (uint32_t)round_up(ceil_div(pieces, args->defers ? 1 : 2), 32);
    args->turns = (uint32_t)ceil_div(pieces, args->threads);
}

static bool shape_chains(scan_packing *p)
{
    gpu_packed_args *args = &p->args;
    const int64_t along = ceil_div(args->length, 1 << args->axis_bits);
    const int64_t chains = ceil_div(args->outer, 1 << args->outer_bits) * args->strips;
    if (along > 1 << SCAN_RADIX_BITS * SCAN_MAX_LEVELS || chains > INT32_MAX / along)
        return false;
    args->tiles = (uint32_t)(chains * along);
    args->chains.count = (uint32_t)chains;
    const size_t nodes =
        iso_gpu_scan_levels(&args->chains, (uint32_t)along, args->columns > 1, true);
    p->scratch_words = nodes ? SCAN_TICKET_WORDS + nodes * args->columns : 0;
    return true;
}

/* k is 0 for y, and 1 for x. The address is a number, because a query of the scratch has none. */
static gpu_packed_operand describe(const gpu_packed_args *args, uintptr_t data, const box *b, int k)
{
    const uintptr_t back = args->mirrored ? args->segment_bytes - (uintptr_t)args->row_bytes : 0;
    return (gpu_packed_operand){(char *)(data - back),
                                b->outer.strides[k] * (1 << args->outer_bits),
                                b->axis.strides[k] * (1 << args->axis_bits),
                                (int32_t)(args->strips > 1 ? b->axis : b->outer).strides[k]};
}

/* The padding sends the next run's pieces to other banks. It also has room for a shift, or else
 * for the run's nodes. */
static void lay_out_shared(scan_packing *p)
{
    gpu_packed_args *args = &p->args;
    const uint32_t across =
        (uint32_t)round_up((int64_t)args->pieces * p->width, SCAN_VECTOR_BYTES) % 128;
    args->padding = across || !args->shifts ? across : SCAN_VECTOR_BYTES;
    const uint32_t run_bytes = args->pieces * SCAN_PIECE_BYTES;
    const uint32_t pitch = run_bytes + args->padding;
    const uint32_t span_runs = (uint32_t)max_i64(1, args->threads * SCAN_VECTOR_BYTES / run_bytes);
    args->span = span_runs * run_bytes;
    args->span_pitch = span_runs * pitch;

    uint32_t buffer_bytes = args->runs * pitch;
    if (!args->shifts && 4 * args->columns <= args->padding) {
        args->nodes = SCAN_PACKED_HEAD_BYTES + run_bytes;
        args->node_pitch = pitch;
    } else {
        args->nodes = SCAN_PACKED_HEAD_BYTES + buffer_bytes;
        args->node_pitch = 4 * args->columns;
        buffer_bytes += args->runs * args->node_pitch;
    }
    args->buffer_bytes = (uint32_t)round_up(buffer_bytes, 128);
    args->carries = SCAN_PACKED_HEAD_BYTES + (1 + args->defers) * args->buffer_bytes;
    args->carries_pitch =
        4 * (args->chains.levels * (args->columns > 1 ? SCAN_RADIX_BITS : SCAN_ROW_RADIX_BITS) | 1);
    p->shared_bytes = args->carries + args->columns * args->carries_pitch;
}

/* In float32, scan.cu is faster wherever its tiles are nearly full, and move 16 bytes at a time. */
static bool suits_float32(int64_t columns)
{
    return columns > 1 && columns <= MOST_ACROSS &&
           (columns % 4 || 8 * columns < INT64_C(7) << bits_to_cover(columns));
}

bool iso_gpu_scan_packing(scan_packing *p, const iso_scan_plan *plan)
{
    box b;
    if (!find_box(&b, plan) || (b.size == 4 && !suits_float32(b.columns)))
        return false;
    *p = (scan_packing){.args = {.dtype = plan->x_dtype,
                                 .exclusive = plan->exclusive,
                                 .length = b.axis.size,
                                 .outer = b.outer.size,
                                 .row_bytes = b.columns * b.size}};
    gpu_packed_args *args = &p->args;
    const uintptr_t y = (uintptr_t)plan->lines.y;
    const uintptr_t x = (uintptr_t)plan->lines.x;
    /* Where each line's first position begins, or ends if the others lie below it. */
    const uint64_t starts =
        (x + (b.axis.x < 0 ? (uint64_t)args->row_bytes : 0)) | (uint64_t)b.outer.x;
    args->shifts = starts % SCAN_VECTOR_BYTES != 0;
    if (!shape_run(p, &b))
        return false;
    shape_tile(p, &b);
    if (!shape_chains(p))
        return false;
    p->fits_addresses = (y - x) % SCAN_VECTOR_BYTES == 0 && starts % p->width == 0 &&
                        !(args->shifts && args->strips > 1);
    args->y = describe(args, y, &b, 0);
    args->x = describe(args, x, &b, 1);
    lay_out_shared(p);
    return true;
}

/* A position past the end of a short line costs as much as a real one. */
static bool is_filled(const gpu_packed_args *args, bool many)
{
    const int64_t positions = 1 << args->axis_bits;
    const bool is_short = args->length < 256;
    if (is_short && args->length > 32 && args->columns >= 16 && args->dtype != ISO_F32)
        return 8 * args->length >= 7 * positions;
    return is_short && many ? 4 * args->length >= 3 * positions : 2 * args->length > positions;
}

/* The tiles must be many, large and well filled. scan_wide.cu is hard to beat with many columns. */
bool iso_gpu_scan_packing_pays(const scan_packing *p, int64_t processors)
{
    const gpu_packed_args *args = &p->args;
    const bool many = args->columns > 16;
    const int64_t bytes = args->outer * args->length * args->row_bytes;
    const int64_t values = bytes / (int64_t)iso_dtype_size(args->dtype);
    return bytes >= processors * (many ? 256 << 10 : 32 << 10) &&
           values / args->tiles >= (many ? 4096 : 1024) && is_filled(args, many) &&
           (args->strips == 1 || args->row_bytes % SCAN_SECTOR_BYTES == 0);
}
