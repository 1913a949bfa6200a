/* Launches the kernels of sample and topk, as arguments.h describes them. */
#include "gpu/launch.h"

#include "ops/sample/backend.h"
#include "ops/sample/gpu/arguments.h"

// clang-format off
#define KERNELS_OF(X, width)                                                                       \
    X(sample, sample_peaks_##width) X(sample, sample_count_##width)                                \
    X(sample, sample_gather_##width) X(sample, sample_draw_##width)                                \
    X(sample, sample_tiny_##width)                                                                 \
    X(topk, topk_short_##width) X(topk, topk_tiles_##width) X(topk, topk_merge_##width)
#define KERNELS(X) KERNELS_OF(X, narrow) KERNELS_OF(X, wide)
// clang-format on

GPU_DEFINE_KERNELS(sample, KERNELS);

enum { PEAKS, COUNT, GATHER, DRAW, TINY, SHORT, TILES, MERGE, KERNELS_PER_WIDTH };

/* Rows go in batches of about this many elements, which keeps the scratch from growing. */
enum { BATCH_ELEMENTS = 1 << 25 };

static bool is_wide(const iso_row_form *form) { return dtype_bytes(form->dtype) == 8; }
static int64_t entry_bytes(const iso_row_form *form) { return is_wide(form) ? 16 : 8; }

static gpu_kernel *kernel_for(const iso_row_form *form, int which)
{
    return iso_sample_kernels[which + (is_wide(form) ? KERNELS_PER_WIDTH : 0)];
}

static iso_status load_kernels(iso_stream *stream, const iso_row_form *form, int first, int last)
{
    for (int which = first; which <= last; which++)
        ISO_TRY(iso_gpu_load(stream, kernel_for(form, which), NULL));
    return ISO_OK;
}

static uint32_t bit_length(int64_t value)
{
    return value > 0 ? 64 - (uint32_t)__builtin_clzll((uint64_t)value) : 0;
}

static int64_t batch_rows(const iso_row_form *form, int64_t rows)
{
    return min_i64(rows, ceil_div(BATCH_ELEMENTS, max_i64(form->length, 1)));
}

/* ---- sample ---- */

static int64_t list_room(const iso_row_form *form) { return form->length / 4; }

static size_t sample_workspace(const iso_sample_plan *plan)
{
    const iso_row_form *form = &plan->form;
    if (form->length <= SAMPLE_TILE)
        return 0;
    const int64_t row_bytes = list_room(form) * entry_bytes(form) +
                              (int64_t)sizeof(gpu_sample_row) +
                              ceil_div(form->length, SAMPLE_TILE) * (int64_t)sizeof(uint64_t);
    return (size_t)(batch_rows(form, plan->rows.layout.count) * row_bytes);
}

/* A thread's time grows with a row's length, or its square. A block's is a few microseconds. */
static bool are_tiny(const iso_sample_plan *plan)
{
    return plan->form.length <= (plan->may_rank ? 64 : 256) &&
           plan->rows.layout.count >= 32 * plan->form.length;
}

static iso_status launch_sample(iso_stream *stream, const iso_sample_plan *plan, char *scratch)
{
    const iso_row_form *form = &plan->form;
    const int64_t batch = batch_rows(form, plan->rows.layout.count);
    gpu_sample_args args = {.plan = *plan,
                            .tiles = (uint32_t)ceil_div(form->length, SAMPLE_TILE),
                            .list_room = (uint32_t)list_room(form),
                            .index_bits = bit_length(form->length | 1),
                            .span_bits =
                                (uint32_t)max_i64(bit_length((form->length - 1) / GPU_THREADS),
                                                  scratch ? SAMPLE_WARP_BITS : 0)};
    if (are_tiny(plan))
        return iso_gpu_launch_all(stream, kernel_for(form, TINY),
                                  ceil_div(plan->rows.layout.count, GPU_THREADS), &args,
                                  &args.first);
    const int first_kernel = scratch ? PEAKS : DRAW;
    ISO_TRY(load_kernels(stream, form, first_kernel, DRAW));
    if (scratch) {
        args.lists = scratch;
        args.rows = (gpu_sample_row *)(scratch + batch * list_room(form) * entry_bytes(form));
        args.peaks = (uint64_t *)(args.rows + batch);
    }
    for (; args.first_row < plan->rows.layout.count; args.first_row += batch) {
        const int64_t rows = min_i64(batch, plan->rows.layout.count - args.first_row);
        for (int which = first_kernel; which <= DRAW; which++)
            if (which != COUNT || plan->may_rank)
                ISO_TRY(iso_gpu_launch_all(stream, kernel_for(form, which),
                                           which == DRAW ? rows : rows * args.tiles, &args,
                                           &args.first));
    }
    return ISO_OK;
}

static iso_status sample(iso_stream *stream, const iso_sample_plan *plan)
{
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, sample_workspace(plan)));
    return iso_hold_end(&hold, launch_sample(stream, plan, hold.scratch));
}

/* ---- topk ---- */

/* One launch over the rows of a batch. A step with one piece is the last. */
typedef struct step {
    int kernel;
    int64_t pieces, kept;
} step;

static int64_t tile_entries(const iso_topk_plan *plan)
{
    return TOPK_TILE_BYTES / entry_bytes(&plan->form);
}

static bool merges(const iso_topk_plan *plan) { return plan->k > tile_entries(plan) / 4; }

static step tile_step(const iso_topk_plan *plan, int64_t length)
{
    const int64_t tile = tile_entries(plan);
    return (step){TILES, ceil_div(length, tile), min_i64(plan->k, tile)};
}

static step next_step(const iso_topk_plan *plan, step last)
{
    return merges(plan) ? (step){MERGE, ceil_div(last.pieces, 2), min_i64(plan->k, 2 * last.kept)}
                        : tile_step(plan, last.pieces * last.kept);
}

/* The steps take turns to write two buffers of this size. */
static size_t buffer_bytes(const iso_topk_plan *plan)
{
    int64_t most = 0;
    for (step s = tile_step(plan, plan->form.length); s.pieces > 1; s = next_step(plan, s))
        most = max_i64(most, s.pieces * s.kept);
    return (size_t)(batch_rows(&plan->form, plan->rows.count) * most * entry_bytes(&plan->form));
}

static size_t topk_workspace(const iso_topk_plan *plan) { return 2 * buffer_bytes(plan); }

static iso_status launch_batch(iso_stream *stream, gpu_topk_args *args, int64_t rows, char *scratch)
{
    const iso_topk_plan *plan = &args->plan;
    args->from = NULL;
    args->length = plan->form.length;
    for (step s = tile_step(plan, args->length);; s = next_step(plan, s)) {
        args->to =
            s.pieces == 1 ? NULL : scratch + (args->from == scratch ? buffer_bytes(plan) : 0);
        args->run = args->kept;
        args->pieces = s.pieces;
        args->kept = s.kept;
        args->sorts = !args->to || merges(plan);
        const int64_t piece_blocks = s.kernel == MERGE ? ceil_div(s.kept, GPU_THREADS) : 1;
        ISO_TRY(iso_gpu_launch_all(stream, kernel_for(&plan->form, s.kernel),
                                   rows * s.pieces * piece_blocks, args, &args->first));
        if (!args->to)
            return ISO_OK;
        args->from = args->to;
        args->length = s.pieces * s.kept;
    }
}

static iso_status launch_topk(iso_stream *stream, const iso_topk_plan *plan, char *scratch)
{
    const iso_row_form *form = &plan->form;
    const int64_t rows = plan->rows.count;
    gpu_topk_args args = {
        .plan = *plan, .length = form->length, .index_bits = bit_length(form->length)};
    if (form->length <= TOPK_PER_WARP ||
        (form->length <= 4 * (int64_t)TOPK_PER_WARP && plan->k <= 32)) {
        args.team_bits = bit_length((min_i64(form->length, TOPK_PER_WARP) - 1) / TOPK_PER_LANE);
        return iso_gpu_launch_all(stream, kernel_for(form, SHORT),
                                  ceil_div(rows, GPU_THREADS >> args.team_bits), &args,
                                  &args.first);
    }
    ISO_TRY(load_kernels(stream, form, TILES, MERGE));
    const int64_t batch = scratch ? batch_rows(form, rows) : rows;
    for (; args.first_row < rows; args.first_row += batch)
        ISO_TRY(launch_batch(stream, &args, min_i64(batch, rows - args.first_row), scratch));
    return ISO_OK;
}

static iso_status topk(iso_stream *stream, const iso_topk_plan *plan)
{
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, topk_workspace(plan)));
    return iso_hold_end(&hold, launch_topk(stream, plan, hold.scratch));
}

const iso_sample_backend iso_sample_backend_gpu = {sample_workspace, sample, topk_workspace, topk};
