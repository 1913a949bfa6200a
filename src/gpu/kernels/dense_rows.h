/* The Rows engine's kernel for rows whose values lie side by side, on lanes of 32 bits.
 *
 * Each warp copies a span of a row into shared memory as it is, and reads it from there for each
 * pass. So a multiprocessor holds as many bytes of 16-bit floats as of others, and every step is a
 * short loop. For a sum, a thread takes a run of values in each piece of the span. For the map,
 * neighbouring threads take neighbouring vectors of 16 bytes. */
#pragma once

#include "gpu/kernels/dense_blocks.h"
#include "gpu/kernels/dense_move.h"

template <class Operator> struct dense_row_worker : row_traits<Operator> {
    using traits = row_traits<Operator>;
    using traits::INPUTS, traits::PASSES, traits::MAPS, traits::each_extra;
    using Sum = typename Operator::Sum;
    using stored = pack<Sum, ROW_TOTALS>;
    static constexpr bool MAY_WAIT = PASSES > 1 || MAPS || traits::PICKS;
    static constexpr int RUN = GPU_DENSE_RUN, PIECE = GPU_DENSE_PIECE, CHUNK = GPU_DENSE_CHUNK;

    struct memory {
        stored warp_totals[PASSES][GPU_THREADS / 32];
        dense_blocks<Sum, PASSES> blocks;
    };

    const gpu_dense_args &args;
    memory &shared;
    char *region = nullptr; /* the warp's shared memory */
    uint32_t member = 0;    /* its number in its team */
    uint32_t row = 0, segment = 0;
    int count = 0;     /* of its values */
    int64_t start = 0; /* of those, in their row */
    Sum stats[ROW_STATS] = {};

    MEMBER dense_row_worker(const gpu_dense_args &given, memory &room) : args(given), shared(room)
    {
    }

    MEMBER const Sum *parameters() const { return (const Sum *)args.parameters; }

    MEMBER char *row_start(int k) const
    {
        return in_global(args.operands[k].data) + row * args.operands[k].pitch;
    }

    MEMBER dense_stretch stretch(int k) const
    {
        const gpu_dense_operand &operand = args.operands[k];
        return {operand, region + (k > 1 ? args.input_bytes : 0),
                row_start(k) + start * operand.size, count * operand.size,
                traits::KEEPS_X && operand.size == 2};
    }

    MEMBER void locate(uint32_t item)
    {
        const uint32_t warp = warp_number();
        region = launch_shared(warp * INPUTS * args.input_bytes);
        member = args.block_rows > 1 ? 0 : warp;
        row = item * args.block_rows + warp - member;
        start = (int64_t)member * args.span;
        uint32_t length = args.last_length;
        if (args.sharing) {
            const uint32_t number = MAY_WAIT ? shared.blocks.open(args, row) : row;
            const uint32_t full = args.warps * args.span;
            row = number / args.segments;
            segment = number - row * args.segments;
            start += (int64_t)((uint64_t)segment * full);
            length = segment + 1 < args.segments ? full : length;
        }
        count = within((int)(length - member * args.span), (int)args.span);
    }

    MEMBER void load()
    {
        NO_UNROLL
        for (int k = 1; k <= INPUTS; k++) {
            const dense_stretch x = stretch(k);
            x.start_fetch();
            NO_UNROLL
            for (uint32_t at = lane_id() * 128; MAPS && row < args.ahead_rows && at < x.bytes;
                 at += 32 * 128)
                prefetch(x.first + args.ahead_bytes + at);
        }
        traits::start_stats(stats,
                            [&](int k) { return load_value<Sum>(row_start(k), args.operands[k]); });
        fetch_wait();
        warp_barrier();
        NO_UNROLL
        for (int k = 1; k <= INPUTS && !args.operands[1].is_aligned; k++)
            stretch(k).settle();
    }

    /* Calls visit(e, its operand) for the weights that a pass needs. */
    template <int PASS, class Visit> MEMBER static void each_weight(Visit visit)
    {
        if (traits::WEIGHTED_PASSES % (2U << PASS))
            each_extra(ROW_WEIGHTS, visit);
    }

    /* For a value at this place in the span. The earlier passes are run again for their changes to
     * x, and the compiler drops the rest of them. */
    template <int PASS> MEMBER stored terms_of(Sum *x, uint32_t at) const
    {
        stored terms = {};
        UNROLL
        for (int pass = PASS * (traits::KEEPS_X && PASS == PASSES); pass <= PASS; pass++)
            Operator::terms(pass, terms.v, x, stats, (uint32_t)start + at, parameters());
        return terms;
    }

    /* The inputs and the weights of COUNT values. */
    template <int COUNT> using operands = Sum[2 + ROW_EXTRAS][COUNT];

    template <int PASS, int COUNT>
    MEMBER stored terms_of(operands<COUNT> &x, int i, uint32_t at) const
    {
        Sum own[] = {x[0][i], x[INPUTS - 1][i], x[2][i], x[3][i]};
        const stored terms = terms_of<PASS>(own, at);
        x[0][i] = own[0];
        return terms;
    }

    /* An operator that keeps x has it as the lanes' type, a run to each line. */
    MEMBER char *kept(uint32_t at) const { return region + dense_apart(at * 4, false); }

    /* Loads one of the values that the loops leave at the span's end. */
    template <int PASS> MEMBER void load_single(operands<1> &x, uint32_t at) const
    {
        UNROLL
        for (int k = 0; k < INPUTS; k++) {
            const dense_stretch input = stretch(1 + k);
            x[k][0] = traits::KEEPS_X && PASS == PASSES
                          ? *(const Sum *)kept(at)
                          : load_value<Sum>(input.place(at * input.operand.size), input.operand);
        }
        each_weight<PASS>([&](int e, int k) {
            const gpu_dense_operand &weight = args.operands[k];
            x[2 + e][0] = weight.size
                              ? load_value<Sum>(weight.data + (start + at) * weight.size, weight)
                              : same_bits<Sum>(absent_weights(e, 4, ISO_F32));
        });
    }

    /* Of the whole half runs from `at` up to `end`. */
    template <int PASS, int SIZE, class Totals> MEMBER Totals totals_of_run(int at, int end) const
    {
        constexpr int COUNT = RUN / 2;
        constexpr int VECTORS = COUNT * SIZE / 16;
        constexpr bool SPREAD = traits::KEEPS_X && SIZE == 2;
        const iso_dtype dtype = args.operands[1].dtype;
        const char *from = region + (SPREAD ? 64 : 0) + dense_apart(at * SIZE, SPREAD);
        dense_values<SIZE, COUNT> raw[2 + ROW_EXTRAS];
        each_weight<PASS>([&](int e, int) { raw[2 + e].fill(absent_weights(e, SIZE, dtype)); });
        Totals totals = Totals::identity();
        NO_UNROLL
        for (; at < end; at += COUNT, from += (size_t)COUNT * SIZE) {
            UNROLL
            for (int v = 0; v < VECTORS; v++) {
                each_weight<PASS>([&](int e, int k) {
                    if (args.operands[k].size)
                        raw[2 + e].set_vector(v,
                                              ((const bytes16 *)(in_global(args.operands[k].data) +
                                                                 (start + at) * SIZE))[v]);
                });
                UNROLL
                for (int k = 0; k < INPUTS; k++)
                    raw[k].set_vector(v,
                                      ((const bytes16 *)(from + (size_t)k * args.input_bytes))[v]);
            }
            if constexpr (PASS == 0 && SIZE == 2 && starts_with_maximum<Operator>) {
                with_known<SIZE>(dtype, [&](iso_dtype known) {
                    totals = totals + Totals{{raw[0].greatest(known)}};
                });
                continue;
            }
            operands<COUNT> x = {};
            with_known<SIZE>(dtype, [&](iso_dtype known) {
                UNROLL
                for (int k = 0; k < INPUTS; k++)
                    raw[k].widen(known, x[k]);
                each_weight<PASS>([&](int e, int) { raw[2 + e].widen(known, x[2 + e]); });
            });
            Totals found[COUNT];
            UNROLL
            for (int i = 0; i < COUNT; i++)
                found[i] = Totals::of_terms(terms_of<PASS>(x, i, at + i).v);
            if (traits::KEEPS_X && PASS + 1 == PASSES) {
                UNROLL
                for (int i = 0; i < COUNT; i += 4)
                    *(pack<Sum, 4> *)(kept(at) + i * sizeof(Sum)) = {
                        {x[0][i], x[0][i + 1], x[0][i + 2], x[0][i + 3]}};
            }
            totals = totals + traits::template totals_of_terms<COUNT>(found, parameters());
        }
        return totals;
    }

    /* Of the span's last values from `first` on, which are less than half a run. */
    template <int PASS, class Totals> MEMBER Totals totals_of_end(int first) const
    {
        const int at = first + (int)lane_id() % (RUN / 2);
        operands<1> x = {};
        if (at < count)
            load_single<PASS>(x, at);
        const Totals own = Totals::of_terms(terms_of<PASS>(x, 0, at).v).unless(at >= count);
        const Totals totals =
            traits::template totals_of_terms<1>(&own, parameters()).across_any_lanes(1, RUN / 2);
        if (traits::KEEPS_X && PASS + 1 == PASSES && lane_id() < RUN / 2)
            *(Sum *)kept(at) = x[0][0];
        return totals;
    }

    /* A span has one piece or two. */
    template <int PASS, class Totals> MEMBER Totals totals_of_block() const
    {
        const int whole = count & -(RUN / 2);
        Totals totals = Totals::identity();
        NO_UNROLL
        for (int piece = 0; piece < count; piece += PIECE) {
            const int at = piece + (int)lane_id() * RUN;
            const int end = at + RUN < whole ? at + RUN : whole;
            Totals own = args.operands[1].size == 2 ? totals_of_run<PASS, 2, Totals>(at, end)
                                                    : totals_of_run<PASS, 4, Totals>(at, end);
            if (v_rare(whole < count && (uint32_t)(whole - piece) < PIECE))
                own =
                    own + totals_of_end<PASS, Totals>(whole).unless((uint32_t)(whole - at) >= RUN);
            totals = totals + own.across_lanes(31);
        }
        return across_warps(totals, shared.warp_totals[PASS], member, args.warps);
    }

    MEMBER stored known(int pass) const
    {
        return ((const stored *)args.known)[(size_t)pass * args.rows + row];
    }

    /* Whether this launch's pass would only repeat the first's totals. It leaves no partial then.
     */
    MEMBER bool repeats_totals() const
    {
        if (!traits::MAY_SKIP || args.pass != 1)
            return false;
        Sum found[ROW_STATS] = {};
        Operator::finish(0, found, known(0).v, parameters());
        return found[0] == 1;
    }

    /* Runs the passes from this one on. Gives false if a later launch has to go on. */
    template <int PASS> MEMBER bool run_passes(stored found)
    {
        using Totals = typename traits::template totals_in<PASS>;
        const bool by_pass = args.sharing == GPU_DENSE_BY_PASS;
        const bool skips = traits::MAY_SKIP && PASS == 1 && stats[0] == 1 && !by_pass;
        if (!skips && (PASS >= args.pass || (traits::KEEPS_X && PASS + 1 == PASSES)))
            found = totals_of_block<PASS, Totals>().to_store();
        if (args.sharing && !skips) {
            if (by_pass && PASS == args.pass) {
                if (thread_id() == 0)
                    ((stored *)args.scratch)[(size_t)row * args.segments + segment] = found;
                return false;
            }
            if constexpr (MAY_WAIT)
                found = by_pass
                            ? known(PASS)
                            : shared.blocks.across(args, PASS, row, segment, Totals::from(found))
                                  .to_store();
        }
        Operator::finish(PASS, stats, found.v, parameters());
        if constexpr (PASS + 1 < PASSES)
            return run_passes<PASS + 1>(found);
        return true;
    }

    /* Maps the whole vectors of y, whose values have SIZE bytes. Results that are not aligned take
     * the place of x in shared memory. */
    template <int SIZE> MEMBER void map_vectors() const
    {
        constexpr int WIDTH = 16 / SIZE;
        constexpr int VECTORS = 8 / WIDTH; /* of y, for each lane and chunk */
        constexpr int APART = 32 * WIDTH;
        constexpr int HELD = traits::KEEPS_X || SIZE == 4 ? 4 : 2; /* bytes for a value of x */
        constexpr size_t STEP = (size_t)CHUNK * HELD / 128 * GPU_DENSE_LINE;
        const gpu_dense_operand &y = args.operands[0];
        const uint32_t own = lane_id() * WIDTH;
        const char *from = region + dense_apart(own * HELD, false);
        char *staged = stretch(0).place(own * SIZE);
        char *to = opaque(row_start(0) + (start + own) * SIZE);
        int left = count - (int)own;
        const int least_direct = opaque(y.is_aligned ? WIDTH : 1 << 30);
        const int least_staged = opaque(y.is_aligned ? 1 << 30 : WIDTH);
        const char *weights[ROW_EXTRAS] = {};
        int least[ROW_EXTRAS] = {}; /* that must be left, for a vector of weights to be there */
        dense_values<HELD, 8> raw[2 + ROW_EXTRAS];
        const auto load_weights = [&](int most) {
            each_weight<PASSES>([&](int e, int) {
                UNROLL
                for (int v = 0; v < VECTORS; v++)
                    if (most >= v * APART + least[e])
                        raw[2 + e].set_vector(v, ((const bytes16 *)weights[e])[32L * v]);
                weights[e] += (size_t)CHUNK * SIZE;
            });
        };
        each_weight<PASSES>([&](int e, int k) {
            raw[2 + e].fill(absent_weights(e, SIZE, y.dtype));
            least[e] = opaque(args.operands[k].size ? WIDTH : 1 << 30);
            weights[e] = opaque(args.operands[k].data + (start + own) * SIZE);
        });
        load_weights(left);
        NO_UNROLL
        for (int done = 0; done < count; done += CHUNK) {
            UNROLL
            for (int i = 0; i < INPUTS * HELD / 2; i++) {
                const int k = i / (HELD / 2);
                const int v = i % (HELD / 2);
                raw[k].set_vector(v, *(const bytes16 *)(from + (size_t)k * args.input_bytes +
                                                        v * (SIZE == 2 ? 16 : STEP / 2)));
            }
            operands<8> x = {};
            with_known<HELD>(y.dtype, [&](iso_dtype known) {
                UNROLL
                for (int k = 0; k < INPUTS; k++)
                    raw[k].widen(known, x[k]);
                each_weight<PASSES>([&](int e, int) { raw[2 + e].widen(known, x[2 + e]); });
            });
            load_weights(left - CHUNK);
            float results[8];
            UNROLL
            for (int i = 0; i < 8; i++)
                results[i] =
                    terms_of<PASSES>(x, i, done + own + i / WIDTH * APART + i % WIDTH).v[0];
            bytes16 vectors[VECTORS];
            narrow<SIZE>(y.dtype, results, vectors);
            if (HELD != SIZE && !y.is_aligned)
                warp_barrier();
            UNROLL
            for (int v = 0; v < VECTORS; v++) {
                if (left >= v * APART + least_direct)
                    store_global((bytes16 *)to + 32L * v, vectors[v]);
                if (left >= v * APART + least_staged)
                    *(bytes16 *)(staged + v * (STEP / 2)) = vectors[v];
            }
            from += STEP;
            staged += STEP;
            to += (size_t)CHUNK * SIZE;
            left -= CHUNK;
        }
    }

    MEMBER void map() const
    {
        const dense_stretch y = stretch(0);
        warp_barrier();
        if (!y.operand.is_aligned) {
            const uint32_t at = ((y.bytes & ~15U) >> y.operand.size / 2) + lane_id();
            if ((int)at < count) {
                operands<1> x = {};
                load_single<PASSES>(x, at);
                store_value(y.first + (size_t)at * y.operand.size, y.operand,
                            v_canonical(terms_of<PASSES>(x, 0, at).v[0]));
            }
        }
        y.operand.size == 2 ? map_vectors<2>() : map_vectors<4>();
        if (!y.operand.is_aligned)
            y.store_vectors();
    }

    MEMBER void run_item(uint32_t item)
    {
        locate(item);
        if (row >= args.rows || repeats_totals())
            return;
        load();
        if (!run_passes<0>({}))
            return;
        if (!member && !segment && !lane_id())
            store_stats<Operator>(args, stats, [&](int k) { return row_start(k); });
        if constexpr (MAPS)
            map();
    }

    MEMBER void run()
    {
        NO_UNROLL
        for (uint32_t item = args.first + block_id();; item += args.stride) {
            run_item(item);
            if (!traits::MAY_SKIP || MAPS || !args.stride || args.blocks - item <= args.stride ||
                (args.rows == 1 && repeats_totals()))
                return;
            barrier();
        }
    }
};
