/* Each kernel gives the same bits, so the choice only estimates their times. The figures are clock
 * cycles, fitted to an H200. */
#include "ops/matmul/gpu/choice.h"

#include "gpu/level.h"
#include "ops/matmul/gpu/gather.h"

#include <math.h>

FMA_KERNELS(GPU_DECLARE_KERNEL)

/* What makes one run of a tile. */
typedef enum team { THREAD = 1, WARP = 32, BLOCK = GPU_THREADS } team;

typedef struct tile {
    gpu_kernel *kernel;
    unsigned dtypes; /* a bit for each */
    int rows, columns;
    team by;
    int resident;
    /* For one step of k: a multiprocessor's time among many teams, and one team's time alone. */
    float busy, alone;
} tile;

enum { F16 = 1 << ISO_F16, BF16 = 1 << ISO_BF16, F32 = 1 << ISO_F32, F64 = 1 << ISO_F64 };

static const tile tiles[] = {
    {&iso_kernel_matmul_dots_halves, F16 | BF16, 1, 1, THREAD, 2, 0.3F, 30},
    {&iso_kernel_matmul_dots_F32, F32, 1, 1, THREAD, 2, 0.3F, 40},
    {&iso_kernel_matmul_dots_F64, F64, 1, 1, THREAD, 2, 0.6F, 70},
    {&iso_kernel_matmul_4x8_F32, F16 | BF16 | F32, 4, 8, WARP, 2, 2, 12},
    {&iso_kernel_matmul_8x32_F32, F16 | BF16 | F32, 8, 32, WARP, 2, 6, 25},
    {&iso_kernel_matmul_16x32_F32, F16 | BF16 | F32, 16, 32, WARP, 2, 8, 35},
    {&iso_kernel_matmul_32x32_F32, F16 | BF16 | F32, 32, 32, WARP, 2, 13, 55},
    {&iso_kernel_matmul_64x32_F32, F16 | BF16 | F32, 64, 32, WARP, 1, 24, 95},
    {&iso_kernel_matmul_4x8_F64, F64, 4, 8, WARP, 2, 4, 20},
    {&iso_kernel_matmul_16x32_F64, F64, 16, 32, WARP, 2, 16, 60},
    {&iso_kernel_matmul_square_F16, F16, 128, 128, BLOCK, 2, 220, 280},
    {&iso_kernel_matmul_square_BF16, BF16, 128, 128, BLOCK, 2, 220, 280},
    {&iso_kernel_matmul_square_F32, F32, 128, 128, BLOCK, 2, 165, 190},
    {&iso_kernel_matmul_square_F64, F64, 128, 64, BLOCK, 2, 105, 140},
    {&iso_kernel_matmul_large_F64, F64, 128, 128, BLOCK, 1, 160, 160},
};

/* A tile, and a way to cut the product for it. */
typedef struct cut {
    const tile *tile;
    int64_t down, across, pieces, piece_depth, tasks, ways, block_tasks, blocks, scratch;
    double time;
} cut;

static int64_t tiles_down(const iso_matmul_plan *plan, int rows)
{
    const int64_t spares = plan->groups.cut == MATMUL_CUTS_ROWS ? plan->batch.count : 0;
    return min_i64(ceil_div(plan->a.size, rows) + spares, plan->a.size);
}

/* A block's teams share the runs of a task if there are few tasks, and otherwise have one each. */
static void share_block(cut *c, int64_t runs, int processors)
{
    const int64_t teams = GPU_THREADS / c->tile->by;
    c->ways = min_i64(runs, teams);
    if (c->tile->by == THREAD)
        for (c->ways = 1; c->ways < runs && c->tasks * c->ways < (int64_t)processors * teams * 2;)
            c->ways *= 2;
    c->block_tasks = teams / c->ways;
    if (c->tile->by == WARP)
        c->block_tasks = min_i64(c->block_tasks, ceil_div(c->tasks, processors));
    c->blocks = ceil_div(c->tasks, c->block_tasks);
}

static cut estimate(const iso_matmul_plan *plan, const tile *t, bool by_runs, int processors)
{
    const int64_t part_depth = max_i64(plan->k / plan->parts, 1);
    const int64_t size = plan->dtype == ISO_F64 ? 8 : 4;
    cut c = {.tile = t,
             .down = tiles_down(plan, t->rows),
             .across = ceil_div(plan->b.size, t->columns),
             .piece_depth = by_runs ? MATMUL_RUN : MATMUL_PANEL,
             .time = INFINITY};
    c.pieces = ceil_div(part_depth, c.piece_depth);
    const int64_t layers = plan->parts * c.pieces;
    if ((double)c.down * (double)c.across * (double)iso_matmul_matrices(plan) * (double)layers >
        INT32_MAX)
        return c;
    c.tasks = c.down * c.across * iso_matmul_matrices(plan) * layers;
    if (layers > 1 || (t->by == BLOCK && t->resident > 1 && iso_is_half(plan->c_dtype)))
        c.scratch = layers * iso_matmul_sum_count(plan) * size;
    const int64_t depth = min_i64(part_depth, c.piece_depth);
    const int64_t runs = ceil_div(depth, MATMUL_RUN);
    share_block(&c, runs, processors);

    const int64_t turns = ceil_div(c.blocks, processors);
    const int64_t steps = t->by == THREAD ? depth : round_up(depth, 16) + 32;
    const double busy = (double)(turns * c.block_tasks * steps) * t->busy;
    const double alone = (double)(ceil_div(turns, t->resident) * ceil_div(runs, c.ways)) *
                         ((double)min_i64(steps, MATMUL_RUN) * t->alone + 2000);
    c.time =
        (busy > alone ? busy : alone) + (c.scratch ? 4000 + (double)c.scratch / 8 / processors : 0);
    return c;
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
    cut best = {.time = INFINITY};
    for (const tile *t = tiles; t < tiles + ISO_COUNT(tiles); t++) {
        if (!(t->dtypes >> plan->dtype & 1) || iso_gpu_level_of(t->kernel) > level)
            continue;
        for (int by_runs = 0; by_runs <= may_go_by_runs(plan); by_runs++) {
            const cut c = estimate(plan, t, by_runs, processors);
            best = c.time < best.time ? c : best;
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
