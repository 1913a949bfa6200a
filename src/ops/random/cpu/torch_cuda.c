/* The torch-cuda engine. Vectors run along the rows of a piece (see torch_plan.h). */
#include "cpu/cursor.h"
#include "ops/random/cpu/torch_convert.h"
#include "cpu/pool.h"
#include "ops/random/formulas/philox.h"
#include "runtime/layout.h"
#include "ops/random/torch_pieces.h"

enum { CHAINS = 4, STEP = CHAINS * LANES / 2, TASK_COLUMNS = TASK_VALUES / 4 };

typedef struct job {
    const iso_random_plan *draw;
    iso_rng_state state;
    iso_torch_piece piece;
    int64_t rows, row_bytes; /* in a round, and in the buffer */
} job;

/* Up to TORCH_BLOCK columns of a round's rows. */
typedef struct buffer {
    _Alignas(64) char bytes[16 * TORCH_BLOCK];
} buffer;

/* Where a value takes one word, only the first `rows` are drawn. */
ISO_MATH void draw_rows(const job *j, int64_t round, int64_t column, int64_t count, int rows,
                        char *to)
{
    const bool wide = j->rows == 2;
    const uint64_t key = j->state.key;
    const vu64 position = v_splat_u64(j->state.position / 4 + j->piece.rounds + (uint64_t)round);
    /* Where a value takes one word, two chains alternate along a row. */
    const vu64 lanes = (vu64)v_lane_numbers() & 0xffffffffU;
    const vu64 starts[] = {wide ? lanes / 2 : lanes, wide ? lanes / 2 + LANES / 2 : lanes + 1};
    for (int64_t done = 0; done < count; done += STEP) {
        philox_words w[CHAINS];
        UNROLL
        for (int i = 0; i < CHAINS; i++) {
            w[i] = philox_counter(position, v_splat_u64(0));
            w[i].w[2] = starts[i % 2] + (uint64_t)(column + done + (int64_t)(i / 2) * LANES);
        }
        UNROLL
        for (int step = 0; step < PHILOX_ROUNDS; step++) {
            UNROLL
            for (int i = 0; i < CHAINS; i++)
                w[i] = philox_round(w[i], key, step);
        }
        UNROLL
        for (int64_t i = 0; i < CHAINS; i++) {
            UNROLL
            for (int half = 0; half < 2; half++) {
                const int64_t row = i % 2 * 2 + half;
                if (wide)
                    v_store(to + ((int64_t)half * TORCH_BLOCK + done + i * LANES / 2) * 8,
                            (vf32)philox_half(w[i], half));
                else if (row < rows)
                    v_store(to + (row * TORCH_BLOCK + done + i / 2 * LANES) * 4,
                            v_float(v_low_words(w[i & 2].w[row], w[i | 1].w[row])));
            }
        }
    }
}

/* A small tensor ends within two rows, and needs only half of Philox's last round. */
static void draw_words(const job *j, int64_t round, int64_t column, int64_t count, char *to)
{
    if (j->piece.count <= 2 * j->piece.threads)
        draw_rows(j, round, column, count, 2, to);
    else
        draw_rows(j, round, column, count, 4, to);
}

/* Rows become values in pairs. */
static void convert_rows(const job *j, char *rows, int64_t row, int64_t count)
{
    char *pair = rows + (row & 2) * j->row_bytes;
    PER_ISA(iso_cpu_torch_convert)(&j->draw->distribution, pair, pair + j->row_bytes, count);
}

static int64_t round_values(const job *j) { return j->rows * j->piece.threads; }

/* Some columns of one round, for an output that is one stretch of the whole. */
static void run_dense(void *context, int64_t task)
{
    const job *j = context;
    const iso_torch_piece *piece = &j->piece;
    const int64_t across = ceil_div(piece->threads, TASK_COLUMNS);
    const int64_t round = piece->first / round_values(j) + task / across;
    const int64_t last = min_i64((task % across + 1) * TASK_COLUMNS, piece->threads);
    buffer b;
    for (int64_t column = task % across * TASK_COLUMNS; column < last; column += TORCH_BLOCK) {
        bool drawn = false;
        for (int64_t row = 0; row < j->rows; row++) {
            const int64_t start = round * round_values(j) + row * piece->threads + column;
            const int64_t first = start > piece->first ? start : piece->first;
            const int64_t end = min_i64(start + TORCH_BLOCK, piece->end);
            if (first >= end)
                continue;
            if (!drawn)
                draw_words(j, round, column, TORCH_BLOCK, b.bytes);
            if (!drawn || row % 2 == 0)
                convert_rows(j, b.bytes, row, TORCH_BLOCK);
            drawn = true;
            PER_ISA(iso_cpu_torch_store)
            (&j->draw->distribution, &j->draw->layout, piece->begin + first - j->draw->first,
             b.bytes + row * j->row_bytes + (first - start) * (16 / j->rows), end - first);
        }
    }
}

/* Some elements of any output. Each takes a block to itself. */
static void run_any(void *context, int64_t task)
{
    const job *j = context;
    const iso_layout *layout = &j->draw->layout;
    const int64_t threads = j->piece.threads;
    const int64_t first = j->piece.first_element + task * TASK_VALUES;
    cursor c = cursor_at(layout, first);
    buffer b;
    for (int64_t left = min_i64(TASK_VALUES, j->piece.end_element - first); left;) {
        const int64_t index = j->draw->first + c.x - j->piece.begin;
        const int64_t row = index / threads % j->rows;
        const int64_t column = index % threads;
        const int64_t count = min_i64(cursor_run(&c, layout->dims[0].x == 1 ? left : 1),
                                      min_i64(TORCH_BLOCK, threads - column));
        draw_words(j, index / round_values(j), column, count, b.bytes);
        convert_rows(j, b.bytes, row, count);
        PER_ISA(iso_cpu_torch_store)
        (&j->draw->distribution, layout, c.y, b.bytes + row * j->row_bytes, count);
        cursor_advance(&c, count);
        left -= count;
    }
}

void PER_ISA(iso_cpu_torch_cuda)(const iso_torch_cuda_plan *plan, iso_rng_state state)
{
    const int64_t rows = iso_torch_rows(&plan->draw.distribution);
    job j = {&plan->draw, state, .rows = rows, .row_bytes = (int64_t)sizeof(buffer) / rows};
    while (iso_torch_next_piece(plan, &j.piece)) {
        const int64_t rounds =
            ceil_div(j.piece.end, round_values(&j)) - j.piece.first / round_values(&j);
        if (iso_layout_is_dense(&plan->draw.layout))
            iso_parallel(rounds * ceil_div(j.piece.threads, TASK_COLUMNS), run_dense, &j);
        else
            iso_parallel(ceil_div(j.piece.end_element - j.piece.first_element, TASK_VALUES),
                         run_any, &j);
    }
}
