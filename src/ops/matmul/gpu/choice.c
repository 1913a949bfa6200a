/* Each kernel gives the same bits, so the choice only compares estimates of their times. The
 * figures are nanoseconds, fitted to an H200's times on many random shapes. */
#include "ops/matmul/gpu/choice.h"

#include "gpu/level.h"
#include "ops/matmul/gpu/gather.h"

#include <math.h>

FMA_KERNELS(GPU_DECLARE_KERNEL)

/* What makes one run of a tile. */
typedef enum team { THREAD = 1, WARP = 32, BLOCK = GPU_THREADS } team;

typedef struct cost {
    float step, task; /* for each step of k, and besides */
} cost;

typedef struct tile {
    gpu_kernel *kernel;
    unsigned dtypes; /* a bit for each */
    int rows, columns;
    team by;
    int resident;     /* blocks on a multiprocessor */
    cost busy, alone; /* of a multiprocessor that has many teams, and of one team by itself */
    float awkward;    /* the share that a step takes longer with a layout that suits it badly */
} tile;

#define WIDENING 1.55 /* how much longer a warp's step takes with 16-bit floats */
#define GATHER_TIME 2600.0
#define RAGGED_TIME 0.6
#define PIECE_TIME 0.4
#define SCRATCH_BYTE_TIME 0.027 /* these two are for one multiprocessor's bytes */
#define BYTE_TIME 0.024

enum { HALVES = 1 << ISO_F16 | 1 << ISO_BF16, F32 = 1 << ISO_F32, F64 = 1 << ISO_F64 };

static const tile tiles[] = {
    {&iso_kernel_matmul_dots_halves, HALVES, 1, 1, THREAD, 2, {0.064F, 0.35F}, {26, 1300}, 0.26F},
    {&iso_kernel_matmul_dots_F32, F32, 1, 1, THREAD, 2, {0.077F, 0.15F}, {14, 1700}, 0.48F},
    {&iso_kernel_matmul_dots_F64, F64, 1, 1, THREAD, 2, {0.13F, 0.65F}, {38, 1500}, 0.32F},
    {&iso_kernel_matmul_shallow_halves,
     HALVES,
     8,
     1,
     THREAD,
     4,
     {0.39F, 2.6F},
     {170, 310},
     0.0081F},
    {&iso_kernel_matmul_shallow_F32, F32, 8, 1, THREAD, 4, {0.34F, 1.2F}, {140, 790}, 0.033F},
    {&iso_kernel_matmul_shallow_F64, F64, 8, 1, THREAD, 4, {0.7F, 0.41F}, {27, 1400}, 0.045F},
    {&iso_kernel_matmul_4x8_F32, HALVES | F32, 4, 8, WARP, 2, {1.1F, 81}, {7.3F, 1400}, 1.3F},
    {&iso_kernel_matmul_8x32_F32, HALVES | F32, 8, 32, WARP, 2, {2.6F, 130}, {15, 2100}, 1.3F},
    {&iso_kernel_matmul_16x32_F32, HALVES | F32, 16, 32, WARP, 2, {3.8F, 170}, {20, 2900}, 1.2F},
    {&iso_kernel_matmul_32x32_F32, HALVES | F32, 32, 32, WARP, 2, {6.9F, 180}, {30, 4600}, 1.1F},
    {&iso_kernel_matmul_4x8_F64, F64, 4, 8, WARP, 2, {1.3F, 140}, {16, 1000}, 0.5F},
    {&iso_kernel_matmul_16x32_F64, F64, 16, 32, WARP, 2, {6.9F, 150}, {44, 1500}, 0.43F},
    {&iso_kernel_matmul_128x128_halves, HALVES, 128, 128, BLOCK, 2, {78, 5300}, {130, 570}, 0.088F},
    {&iso_kernel_matmul_128x128_F32, F32, 128, 128, BLOCK, 2, {80, 450}, {100, 5700}, 0.092F},
    {&iso_kernel_matmul_64x256_F32, F32, 64, 256, BLOCK, 2, {74, 450}, {90, 6500}, 0.33F},
    {&iso_kernel_matmul_128x64_F64, F64, 128, 64, BLOCK, 2, {46, 960}, {60, 550}, 0.11F},
    {&iso_kernel_matmul_64x128_F64, F64, 64, 128, BLOCK, 2, {43, 980}, {56, 780}, 0.14F},
    {&iso_kernel_matmul_32x128_F64, F64, 32, 128, BLOCK, 2, {27, 790}, {45, 320}, 0.14F},
    {&iso_kernel_matmul_large_F64, F64, 128, 128, BLOCK, 1, {75, 2800}, {27, 8800}, 0.19F},
};

/* A tile, and a way to cut the product for it. */
typedef struct cut {
    const tile *tile;
    int64_t down, across, pieces, piece_depth, depth, tasks, ways, block_tasks, blocks, scratch;
} cut;

static int64_t tiles_down(const iso_matmul_plan *plan, int rows)
{
    const int64_t spares = plan->groups.cut == MATMUL_CUTS_ROWS ? plan->batch.count : 0;
    return min_i64(ceil_div(plan->a.size, rows) + spares, plan->a.size);
}

static bool takes_one_run(const tile *t) { return t->by == THREAD && t->rows > 1; }

/* A block's teams share the runs of a task if there are few tasks, and otherwise have one each. */
static void share_block(cut *c, int64_t runs, int processors)
{
    const int64_t teams = GPU_THREADS / c->tile->by;
    c->ways = min_i64(runs, teams);
    if (c->tile->by == THREAD)
        for (c->ways = 1; c->ways < runs && c->tasks * c->ways < (int64_t)processors * teams * 2;)
            c->ways *= 2;
    c->block_tasks = teams / c->ways;
    if (!takes_one_run(c->tile)) { /* the blocks of a multiprocessor are even */
        const int64_t share = ceil_div(c->tasks, processors);
        c->block_tasks = ceil_div(share, ceil_div(share, c->block_tasks));
    }
    c->blocks = ceil_div(c->tasks, c->block_tasks);
}

/* It has no tasks if the tile cannot take the product. */
static cut cut_for(const iso_matmul_plan *plan, const tile *t, bool by_runs, int processors)
{
    const int64_t part_depth = max_i64(plan->k / plan->parts, 1);
    cut c = {.tile = t,
             .down = tiles_down(plan, t->rows),
             .across = ceil_div(plan->b.size, t->columns),
             .pieces =
                 by_runs ? ceil_div(part_depth, MATMUL_RUN) : ceil_div(part_depth, MATMUL_PANEL),
             .piece_depth = by_runs ? MATMUL_RUN : MATMUL_PANEL};
    c.depth = min_i64(part_depth, c.piece_depth);
    const int64_t layers = plan->parts * c.pieces;
    const double tasks =
        (double)c.down * (double)c.across * (double)iso_matmul_matrices(plan) * (double)layers;
    if (tasks > INT32_MAX || (takes_one_run(t) && c.depth > MATMUL_RUN))
        return c;
    c.tasks = (int64_t)tasks;
    if (layers > 1 || (t->by == BLOCK && iso_is_half(plan->c_dtype)))
        c.scratch = layers * iso_matmul_sum_count(plan) * (plan->dtype == ISO_F64 ? 8 : 4);
    share_block(&c, ceil_div(c.depth, MATMUL_RUN), processors);
    return c;
}

/* Whether a side's lines do not all start at multiples of 16 bytes. */
static bool is_uneven(const iso_matmul_plan *plan, const iso_matmul_side *s)
{
    const int64_t between = gpu_lies_along_k(s) ? s->stride | plan->k : s->k_stride;
    return (between * dtype_bytes(plan->dtype) & 15) != 0;
}

/* About 1 if the layout suits the tile badly. */
static double awkwardness(const iso_matmul_plan *plan, const cut *c)
{
    const tile *t = c->tile;
    const bool along_k = gpu_lies_along_k(&plan->b);
    const bool uneven = is_uneven(plan, &plan->b);
    if (t->by == THREAD)
        return along_k * (1 + 2 * uneven);
    if (t->by == WARP || t->resident == 1)
        return (double)(is_uneven(plan, &plan->a) * t->rows + uneven * t->columns) /
               (t->rows + t->columns);
    const bool is_too_low = t->rows < t->columns && plan->a.size > 3 * (int64_t)t->rows;
    return (along_k ? 0.3 : uneven) + (c->depth > MATMUL_RUN && plan->b.size % 4) + is_too_low;
}

/* matmul.cu stores a tile one element at a time, unless it is whole and aligned. For a mean task.
 */
static double ragged_time(const iso_matmul_plan *plan, const cut *c)
{
    const tile *t = c->tile;
    if (t->by != BLOCK || t->resident == 1)
        return 0;
    const int64_t down = c->scratch ? plan->b.size : plan->a.c_stride;
    const bool is_aligned =
        (c->scratch || plan->b.c_stride == 1) && down % (plan->dtype == ISO_F64 ? 2 : 4) == 0;
    const int64_t whole = is_aligned ? plan->a.size / t->rows * (plan->b.size / t->columns) : 0;
    const int64_t elements = min_i64(plan->a.size, t->rows) * min_i64(plan->b.size, t->columns);
    return (1 - (double)whole / (double)(c->down * c->across)) * (double)elements * RAGGED_TIME;
}

/* Arithmetic, waiting and memory overlap in part. */
static double time_of(const iso_matmul_plan *plan, const cut *c, int processors)
{
    const tile *t = c->tile;
    const int64_t depth = plan->groups.cut == MATMUL_CUTS_K
                              ? min_i64(c->depth, ceil_div(plan->k, plan->batch.count))
                              : c->depth;
    const int64_t steps = t->by == THREAD ? depth : round_up(depth, 16);
    const int64_t rounds = ceil_div(depth, c->ways * MATMUL_RUN);
    const int64_t turns = ceil_div(c->blocks, processors);
    const bool widens = t->by == WARP && iso_is_half(plan->dtype);
    const double slowness =
        (1 + t->awkward * awkwardness(plan, c) * (widens ? 3 : 1)) * (widens ? WIDENING : 1);
    /* Where blocks queue up, a warp without a run still holds its place. */
    const bool queues = t->by == WARP && turns > 2 * (int64_t)t->resident;
    const double places =
        queues ? (double)GPU_NARROW_WARPS / (double)c->ways : (double)c->block_tasks;
    const double busy =
        (double)turns * places *
        ((double)steps * t->busy.step * slowness + t->busy.task + ragged_time(plan, c));
    const double alone =
        (double)ceil_div(turns, t->resident) *
        ((double)(rounds * min_i64(steps, MATMUL_RUN)) * t->alone.step * slowness + t->alone.task);
    const double m = (double)plan->a.size;
    const double n = (double)plan->b.size;
    const double values = ((m + n) * (double)plan->k + m * n) * (double)iso_matmul_matrices(plan);
    const double memory = values * dtype_bytes(plan->dtype) * BYTE_TIME / processors;
    const double gather = GATHER_TIME + (double)c->pieces * PIECE_TIME +
                          (double)c->scratch * SCRATCH_BYTE_TIME / processors;
    return sqrt(busy * busy + alone * alone + memory * memory) + (c->scratch ? gather : 0);
}

/* Sums for each run may take as much scratch as a copy of a and b would. */
static bool may_go_by_runs(const iso_matmul_plan *plan)
{
    const double m = (double)plan->a.size;
    const double n = (double)plan->b.size;
    return plan->groups.cut != MATMUL_CUTS_K && plan->k / plan->parts > MATMUL_RUN &&
           m * n <= (m + n) * MATMUL_RUN;
}

iso_status iso_matmul_choose(iso_matmul_choice *choice, iso_device device,
                             const iso_matmul_plan *plan)
{
    gpu_level level = GPU_PORTABLE;
    if (plan->dtype == ISO_F64)
        ISO_TRY(iso_gpu_level(device, &level));
    const int processors = iso_gpu_device(device)->processors;
    cut best = {0};
    double least = INFINITY;
    for (const tile *t = tiles; t < tiles + ISO_COUNT(tiles); t++) {
        if (!(t->dtypes >> plan->dtype & 1) || iso_gpu_level_of(t->kernel) > level)
            continue;
        for (int by_runs = 0; by_runs <= may_go_by_runs(plan); by_runs++) {
            const cut c = cut_for(plan, t, by_runs, processors);
            const double time = c.tasks ? time_of(plan, &c, processors) : INFINITY;
            if (time < least) {
                least = time;
                best = c;
            }
        }
    }
    if (!best.tile)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the product is too large for a GPU: it takes more than 2^31 tiles");
    *choice = (iso_matmul_choice){.args = {.plan = *plan,
                                           .part_depth = plan->k / plan->parts,
                                           .tasks = (uint32_t)best.tasks,
                                           .tiles_down = (uint32_t)best.down,
                                           .tiles_across = (uint32_t)best.across,
                                           .matrices = (uint32_t)iso_matmul_matrices(plan),
                                           .pieces = (uint32_t)best.pieces,
                                           .piece_depth = (uint32_t)best.piece_depth,
                                           .block_tasks = (uint32_t)best.block_tasks,
                                           .ways = (uint32_t)best.ways},
                                  .kernel = best.tile->kernel,
                                  .blocks = best.blocks,
                                  .scratch = (size_t)best.scratch};
    return ISO_OK;
}
