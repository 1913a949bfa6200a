/* The Rows engine's kernel for one pass down long columns that lie side by side, on lanes of 32
 * bits. A thread takes four columns, and a block's warps follow each other down them. The block
 * leaves its totals as partials, for the general kernel to finish. */
#pragma once

#include "gpu/kernels/dense_move.h"
#include "gpu/kernels/rows_totals.h"

template <class Operator> struct dense_column_worker : row_traits<Operator> {
    using traits = row_traits<Operator>;
    using traits::INPUTS;
    using Sum = typename Operator::Sum;
    using Totals = typename traits::template totals_in<0>;
    using stored = pack<Sum, ROW_TOTALS>;
    static constexpr int BATCH = GPU_DENSE_BATCH(INPUTS), WARPS = GPU_DENSE_COLUMN_WARPS;

    struct four_totals {
        Totals v[4];

        MEMBER four_totals operator+(const four_totals &other) const
        {
            return {{v[0] + other.v[0], v[1] + other.v[1], v[2] + other.v[2], v[3] + other.v[3]}};
        }
    };

    struct memory {
        Totals warp_totals[WARPS][GPU_DENSE_COLUMNS];
    };

    const gpu_dense_args &args;
    memory &shared;
    uint32_t column = 0; /* the thread's first */
    int64_t place = 0;   /* down the columns, of the next batch */
    int left = 0;        /* of the warp's places, from there on */

    MEMBER dense_column_worker(const gpu_dense_args &given, memory &room)
        : args(given), shared(room)
    {
    }

    /* A column that is absent gives zeros, and so does a place. */
    template <int SIZE> MEMBER void load_batch(Sum (*values)[4 * BATCH]) const
    {
        dense_values<SIZE, 4 * BATCH> raw[INPUTS] = {};
        const auto each_group = [&](auto visit) {
            UNROLL
            for (int k = 0; k < INPUTS; k++) {
                const gpu_dense_operand &x = args.operands[1 + k];
                char *from = opaque(x.data + place * x.pitch + (size_t)column * SIZE);
                UNROLL
                for (int g = 0; g < BATCH; g++, from += x.pitch)
                    visit(raw[k].words + g * SIZE, from, g < left);
            }
        };
        if (args.operands[1].is_aligned) {
            each_group([&](uint32_t *words, const char *from, bool exists) {
                pack<uint32_t, SIZE> found = {};
                if (exists && column < args.rows)
                    found = load_global((const pack<uint32_t, SIZE> *)from);
                UNROLL
                for (int i = 0; i < SIZE; i++)
                    words[i] = found.v[i];
            });
        } else {
            each_group([&](uint32_t *words, const char *from, bool exists) {
                UNROLL
                for (int i = 0; i < 4; i++) {
                    const uint32_t found = exists && column + i * 32 < args.rows
                                               ? ((const unsigned_of<SIZE> *)from)[i * 32L]
                                               : 0;
                    words[i * SIZE / 4] |= found << i * SIZE % 4 * 8;
                }
            });
        }
        with_known<SIZE>(args.operands[1].dtype, [&](iso_dtype known) {
            UNROLL
            for (int k = 0; k < INPUTS; k++)
                raw[k].widen(known, values[k]);
        });
    }

    MEMBER four_totals take_batch()
    {
        Sum values[INPUTS][4 * BATCH];
        args.operands[1].size == 2 ? load_batch<2>(values) : load_batch<4>(values);
        four_totals found[BATCH];
        UNROLL
        for (int g = 0; g < BATCH; g++) {
            using record = pack<Sum, ROW_RECORD>;
            record r = {};
            if (traits::EXTRA_0 == ROW_RECORDS && g < left)
                r = ((const record *)in_global(args.operands[ROW_FIRST_EXTRA].data))[place + g];
            UNROLL
            for (int i = 0; i < 4; i++) {
                Sum own[] = {values[0][4 * g + i],
                             values[INPUTS - 1][4 * g + i],
                             r.v[0],
                             r.v[1],
                             r.v[2],
                             r.v[3]};
                const Sum stats[ROW_STATS] = {};
                Sum terms[ROW_TOTALS] = {};
                Operator::terms(0, terms, own, stats, (uint32_t)place + g,
                                (const Sum *)args.parameters);
                found[g].v[i] = Totals::of_terms(terms).unless(g >= left);
            }
        }
        place += BATCH;
        left -= BATCH;
        return pairwise<BATCH>(found);
    }

    /* Of the next 2^LEVEL batches, or as many as are left. */
    template <int LEVEL> MEMBER four_totals take()
    {
        if constexpr (LEVEL == 0) {
            return take_batch();
        } else {
            const Totals none = Totals::identity();
            four_totals totals = {{none, none, none, none}};
            NO_UNROLL
            for (int half = 0; half < 2 && left > 0; half++)
                totals = totals + take<LEVEL - 1>();
            return totals;
        }
    }

    MEMBER void run()
    {
        const uint32_t warp = warp_number();
        const uint32_t bands = (args.rows + GPU_DENSE_COLUMNS - 1) / GPU_DENSE_COLUMNS;
        const bool is_aligned = args.operands[1].is_aligned;
        const uint32_t own = lane_id() * (is_aligned ? 4 : 1);
        const uint32_t item = args.first + block_id();
        const uint32_t segment = item / bands;
        const uint32_t first = (item - segment * bands) * GPU_DENSE_COLUMNS;
        const uint32_t full = WARPS * args.span;
        const uint32_t length = segment + 1 < args.segments ? full : args.last_length;
        column = first + own;
        place = (int64_t)((uint64_t)segment * full + (uint64_t)warp * args.span);
        left = within((int)(length - warp * args.span), (int)args.span);
        const four_totals totals = take<GPU_DENSE_LEVELS>();
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            shared.warp_totals[warp][own + i * (is_aligned ? 1 : 32)] = totals.v[i];
        barrier();
        if (thread_id() < GPU_DENSE_COLUMNS && first + thread_id() < args.rows) {
            Totals found[WARPS];
            UNROLL
            for (int i = 0; i < WARPS; i++)
                found[i] = shared.warp_totals[i][thread_id()];
            ((stored *)args.scratch)[(size_t)segment * args.rows + first + thread_id()] =
                pairwise<WARPS>(found).to_store();
        }
    }
};
