/* Moves a row's values between memory and the threads of the Rows engine.
 *
 * A thread works on a run of consecutive values, so the order of a sum is simple. But memory is
 * quickest when neighbouring threads move neighbouring values. So a warp's runs pass through shared
 * memory, in slots of 16 bytes. A slot holds WIDTH values, packed at its start if they are narrower
 * than the lanes. A spare slot after each run spreads the runs over the banks.
 *
 * An index counts the values of a warp's 32 runs. */
#pragma once

#include "gpu/kernels/elements.h"
#include "gpu/kernels/rows_place.h"
#include "gpu/kernels/sums.h"

/* In place of y's 16-bit dtype, if y has the lanes' own. */
constexpr iso_dtype NO_HALF = ISO_F32;

template <class Sum, int RUN> struct row_run : row_place {
    static constexpr int WIDTH = 16 / sizeof(Sum), SLOTS = RUN / WIDTH, PITCH = SLOTS + 1;
    using group = pack<Sum, WIDTH>;
    using row_place::row_place;

    MEMBER static bytes16 *slot(bytes16 *slots, uint32_t index)
    {
        return slots + (size_t)(thread_id() / 32 * 32 * PITCH + index / WIDTH + index / RUN);
    }

    /* The slot of index + apart, where `apart` is whole runs, or index starts a run. */
    MEMBER static bytes16 *later(bytes16 *slot, int apart)
    {
        return slot + apart / WIDTH + apart / RUN;
    }

    MEMBER static char *element(bytes16 *slots, uint32_t index, uint32_t size)
    {
        return (char *)slot(slots, index) + (size_t)(index % WIDTH * size);
    }

    /* A warp's values, where each row is one stretch of memory. The team is along the row. */
    struct warp_view {
        char *first;
        int pitch;
        uint32_t row_bits; /* of an index, that count along a row */
        int rows, length;  /* that exist */
        bool is_linear;

        MEMBER uint32_t along(uint32_t index) const { return index & ((1U << row_bits) - 1); }
        MEMBER int left(uint32_t index) const
        {
            return (int)(index >> row_bits) < rows ? length - (int)along(index) : 0;
        }
        MEMBER char *at(uint32_t index, uint32_t size) const
        {
            return first + ((int)(index >> row_bits) * pitch + (int)(along(index) * size));
        }

        /* If it is linear, the indices below this exist. */
        MEMBER int end() const { return rows * length; }

        /* If it is linear, calls visit(i, address, whether `need` values exist there) for each
         * index
         * + i STEP. */
        template <int COUNT, int STEP, class Visit>
        MEMBER void each(uint32_t index, int need, uint32_t size, Visit visit) const
        {
            char *start = first + (size_t)index * size;
            const int most = end() - (int)index - need;
            UNROLL
            for (int i = 0; i < COUNT; i++)
                visit(i, start + (size_t)i * STEP * size, i * STEP <= most);
        }
    };

    MEMBER uint32_t warp_start() const { return start & ~(32U * RUN - 1); }

    MEMBER warp_view view(int k) const
    {
        const gpu_row_operand &operand = args.operands[k];
        const uint32_t first_row = (thread_id() & ~31U) >> args.team_bits;
        return {row_start(k, first_row) + position(warp_start()) * operand.size,
                (int)operand.pitch,
                args.team_bits + __builtin_ctz(RUN),
                within(rows - (int)first_row, (int)(31 >> args.team_bits) + 1),
                within(length - (int)warp_start(), 32 * RUN),
                operand.is_linear != 0};
    }

    /* Calls move(in shared memory, in global memory, bytes) for what the quicker ways leave: the
     * run's last values, or all. This takes any layout. */
    template <class Move> MEMBER void move_rest(int k, bytes16 *slots, Move move) const
    {
        const gpu_row_operand &operand = args.operands[k];
        NO_UNROLL
        for (uint32_t width = operand.slow_width;; width = 1) {
            /* After whole groups, each thread moves the end of its own run. */
            const bool ends = width != operand.slow_width || operand.access == GPU_ROW_VECTORS;
            const bool own = ends || args.team_shift;
            NO_UNROLL
            for (uint32_t i = ends ? count / WIDTH * WIDTH : 0; i < (own ? (uint32_t)count : RUN);
                 i += width) {
                const uint32_t index = own ? lane_id() * RUN + i : i * 32 + lane_id() * width;
                const uint32_t owner = index / RUN;
                const uint32_t its_row =
                    row + (owner >> args.team_bits) - (lane_id() >> args.team_bits);
                const uint32_t place = start +
                                       ((owner & args.members) - (lane_id() & args.members)) * RUN +
                                       index % RUN;
                if ((int)its_row < rows && (int)(place + width) <= length)
                    move(element(slots, index, operand.size),
                         row_start(k, its_row) +
                             offset_of(args.plan.row, 0, k, position(place)) * operand.size,
                         width * operand.size);
            }
            if (width == 1)
                return;
        }
    }

    template <class Raw> MEMBER void fetch_vectors(const warp_view &x, bytes16 *slots) const
    {
        bytes16 *own = slot(slots, lane_id() * WIDTH);
        if (!x.is_linear) {
            NO_UNROLL
            for (uint32_t index = lane_id() * WIDTH; index < 32 * RUN;
                 index += 32 * WIDTH, own = later(own, 32 * WIDTH))
                fetch_if<WIDTH * sizeof(Raw)>(x.left(index) >= WIDTH, own,
                                              x.at(index, sizeof(Raw)));
            return;
        }
        x.template each<SLOTS, 32 * WIDTH>(
            lane_id() * WIDTH, WIDTH, sizeof(Raw), [&](int i, const char *from, bool exists) {
                fetch_if<WIDTH * sizeof(Raw)>(exists, later(own, i * 32 * WIDTH), from);
            });
    }

    /* Calls visit(index, its place in the slots) for the first of each COUNT values that a lane
     * moves. */
    template <class Raw, int COUNT, class Visit>
    MEMBER static void each_batch(bytes16 *slots, Visit visit)
    {
        NO_UNROLL
        for (uint32_t index = lane_id(); index < 32 * RUN; index += 32 * COUNT)
            visit(index, (bytes16 *)element(slots, index, sizeof(Raw)));
    }

    /* Values under 4 bytes cannot be fetched, so a batch of them goes through registers. */
    template <class Raw> MEMBER void fetch_elements(const warp_view &x, bytes16 *slots) const
    {
        constexpr int BATCH = BATCH_LONG(sizeof(Raw) == 2 ? 16 : 8);
        each_batch<Raw, BATCH>(slots, [&](uint32_t index, bytes16 *own) {
            [[maybe_unused]] uint32_t raw[BATCH];
            x.template each<BATCH, 32>(
                index, 1, sizeof(Raw), [&](int i, const char *from, bool exists) {
                    if constexpr (sizeof(Raw) < 4)
                        raw[i] = exists ? *(const Raw *)from : 0;
                    else
                        fetch_if<sizeof(Raw)>(exists, later(own, 32 * i), from);
                });
            if constexpr (sizeof(Raw) < 4) {
                UNROLL
                for (int i = 0; i < BATCH; i++)
                    *(Raw *)later(own, 32 * i) = (Raw)raw[i];
            }
        });
    }

    template <class Raw> MEMBER void store_elements(const warp_view &y, bytes16 *slots) const
    {
        constexpr int BATCH = BATCH_LONG(8);
        each_batch<Raw, BATCH>(slots, [&](uint32_t index, bytes16 *own) {
            y.template each<BATCH, 32>(index, 1, sizeof(Raw), [&](int i, char *to, bool exists) {
                const Raw raw = *(const Raw *)later(own, 32 * i);
                if (exists)
                    *(Raw *)to = raw;
            });
        });
    }

    /* Brings in an input whose row has several axes. Columns are read by their own threads, and
     * otherwise a warp has one row. The row's last value stands in for absent ones. */
    MEMBER void gather(int k, bytes16 *slots) const
    {
        constexpr int BATCH = 8;
        const iso_layout &axes = args.plan.row;
        const uint32_t size = args.operands[k].size;
        const uint32_t step = args.team_shift ? 1 : 32;
        const uint32_t first = args.team_shift ? start : warp_start() + lane_id();
        const size_t apart =
            args.team_shift ? size : size_t{32} / WIDTH * 16 + size_t{32} / RUN * 16;
        NO_UNROLL
        for (uint32_t done = 0; done < RUN * step && exists() && (int)(first + done) < length;
             done += BATCH * step) {
            uint32_t places[BATCH];
            const char *from[BATCH];
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++) {
                places[i] =
                    v_min((uint32_t)position(first + done) + i * step, (uint32_t)axes.count - 1);
                from[i] = row_start(k, row);
            }
            NO_UNROLL
            for (int d = 0; d < axes.ndim; d++) {
                const auto stride = (uint32_t)axes.dims[d].strides[k] * size;
                UNROLL
                for (int i = 0; i < BATCH; i++) {
                    const auto outer = (uint32_t)(v_mul_wide(places[i], args.divisors[d].factor) >>
                                                  args.divisors[d].shift);
                    from[i] += v_mul_wide(places[i] - outer * (uint32_t)axes.dims[d].size, stride);
                    places[i] = outer;
                }
            }
            char *to = element(slots, lane_id() * (args.team_shift ? RUN : 1) + done, size);
            const auto place = [&](size_t i) {
                return to + (args.team_shift ? i / WIDTH * 16 + i % WIDTH * apart : i * apart);
            };
            if (size == 4) {
                UNROLL
                for (int i = 0; i < BATCH; i++)
                    fetch<4>(place(i), in_global((char *)from[i]));
                continue;
            }
            UNROLL
            for (int i = 0; i < BATCH; i++)
                places[i] = *(const uint16_t *)in_global((char *)from[i]);
            UNROLL
            for (int i = 0; i < BATCH; i++)
                *(uint16_t *)place(i) = (uint16_t)places[i];
        }
    }

    /* Wider lanes go without the quick ways, which take long to build. */
    static constexpr bool QUICK = sizeof(Sum) == 4;

    MEMBER bool is_narrow(int k) const { return args.operands[k].size < sizeof(Sum); }

    /* Starts to bring an input into its slots. */
    MEMBER void stage(int k, bytes16 *slots) const
    {
        const gpu_row_operand &operand = args.operands[k];
        if constexpr (QUICK) {
            if (operand.access == GPU_ROW_VECTORS)
                is_narrow(k) ? fetch_vectors<uint16_t>(view(k), slots)
                             : fetch_vectors<uint32_t>(view(k), slots);
            else if (operand.access == GPU_ROW_ELEMENTS)
                is_narrow(k) ? fetch_elements<uint16_t>(view(k), slots)
                             : fetch_elements<uint32_t>(view(k), slots);
        }
        if (operand.slow_width)
            move_rest(k, slots, [](void *to, const void *from, uint32_t bytes) {
                if (bytes == 16)
                    fetch<16>(to, from);
                else if (bytes == 8)
                    fetch<8>(to, from);
                else if (bytes == 4)
                    fetch<4>(to, from);
                else
                    store_bits(to, bytes == 2 ? 2 : 1, load_bits(from, bytes == 2 ? 2 : 1));
            });
    }

    /* Stores what the map left in the slots. */
    MEMBER void store_rest(bytes16 *slots) const
    {
        const gpu_row_operand &operand = args.operands[0];
        if constexpr (QUICK) {
            if (operand.access == GPU_ROW_ELEMENTS)
                is_narrow(0) ? store_elements<uint16_t>(view(0), slots)
                             : store_elements<uint32_t>(view(0), slots);
        }
        if (operand.slow_width)
            move_rest(0, slots, [](const void *from, void *to, uint32_t bytes) {
                if (bytes == 16)
                    *(bytes16 *)to = *(const bytes16 *)from;
                else
                    store_bits(to, bytes, load_bits(from, bytes));
            });
    }

    template <class Raw, class Visit> MEMBER void load_column(int k, Visit visit) const
    {
        const auto step = (int)args.operands[k].step;
        const char *first = row_start(k, row) + position(start) * step;
        if (count == RUN) {
            UNROLL
            for (int i = 0; i < RUN; i++)
                visit(i, *(const Raw *)(first + (int64_t)i * step));
            return;
        }
        UNROLL
        for (int i = 0; i < RUN; i++)
            visit(i, i < count ? *(const Raw *)(first + (int64_t)i * step) : 0);
    }

    /* Gives the thread its run of an input, once that is staged. */
    MEMBER void take(int k, bytes16 *slots, Sum *values) const
    {
        const iso_dtype dtype = args.plan.dtypes[k];
        bytes16 *own = slot(slots, lane_id() * RUN);
        if constexpr (QUICK) {
            const bool is_column = args.operands[k].access == GPU_ROW_COLUMNS;
            if (iso_is_half(dtype)) {
                pack<uint32_t, 2> pairs[SLOTS] = {};
                if (is_column) {
                    load_column<uint16_t>(k, [&](int i, uint32_t bits) {
                        uint32_t &pair = pairs[i / 4].v[i / 2 % 2];
                        pair = i % 2 ? pair | bits << 16 : bits;
                    });
                } else {
                    UNROLL
                    for (int i = 0; i < SLOTS; i++)
                        pairs[i] = *(const pack<uint32_t, 2> *)(own + i);
                }
                widen<SLOTS>(dtype, pairs, values);
                return;
            }
            if (is_column) {
                load_column<uint32_t>(
                    k, [&](int i, uint32_t bits) { values[i] = same_bits<Sum>(bits); });
                return;
            }
        }
        if constexpr (!QUICK || !is_float<Sum>) { /* float32 lanes take only floats */
            const iso_dtype as = is_float<Sum> ? ISO_F64 : args.plan.as[k];
            NO_UNROLL
            for (int i = 0; dtype != as && i * WIDTH < count; i++)
                convert_each<Sum>(own + i, as, dtype);
        }
        UNROLL
        for (int i = 0; i < SLOTS; i++) {
            const auto found = same_bits<group>(own[i]);
            UNROLL
            for (int j = 0; j < WIDTH; j++)
                values[i * WIDTH + j] = found.v[j];
        }
    }

    template <int GROUPS>
    MEMBER static void widen(iso_dtype dtype, const pack<uint32_t, 2> *pairs, Sum *values)
    {
        const auto widen_as = [&](iso_dtype known) {
            UNROLL
            for (size_t i = 0; i < size_t{2} * GROUPS; i++) {
                values[2 * i] = same_bits<Sum>(half_first(known, pairs[i / 2].v[i % 2]));
                values[2 * i + 1] = same_bits<Sum>(half_second(known, pairs[i / 2].v[i % 2]));
            }
        };
        dtype == ISO_F16 ? widen_as(ISO_F16) : widen_as(ISO_BF16);
    }

    MEMBER static Sum value_of(iso_dtype dtype, uint64_t bits)
    {
        if constexpr (sizeof(Sum) == 8)
            return (Sum)double_of(dtype, bits);
        else
            return (Sum)(dtype == ISO_F32 ? v_float((uint32_t)bits)
                                          : half_first(dtype, (uint32_t)bits));
    }

    /* A group of weights from `along` on, of which `left` exist. Their row has one axis. */
    MEMBER group weights(int k, int64_t along, int left) const
    {
        const iso_dtype dtype = args.plan.dtypes[k];
        const gpu_row_operand &operand = args.operands[k];
        const char *from = (const char *)args.plan.rows.data[k] + along * operand.step;
        group values;
        if (operand.access == GPU_ROW_VECTORS && left >= WIDTH) {
            if (!is_narrow(k))
                return same_bits<group>(*(const bytes16 *)from);
            if constexpr (sizeof(Sum) == 4) {
                const auto pairs = *(const pack<uint32_t, 2> *)from;
                widen<1>(dtype, &pairs, values.v);
                return values;
            }
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            values.v[i] = k == ROW_FIRST_EXTRA ? Sum(1) : sum_identity<Sum>;
        NO_UNROLL
        for (int i = 0; dtype && i < WIDTH; i++) {
            UNROLL
            for (int j = 1; j < WIDTH; j++)
                values.v[j - 1] = values.v[j];
            values.v[WIDTH - 1] =
                i < left ? value_of(dtype, load_bits(from + i * operand.step, operand.size)) : 0;
        }
        return values;
    }

    /* The same for a whole group of y's dtype. `first` is null if the weights are absent. */
    template <iso_dtype HALF>
    MEMBER static group weights_like_y(int k, const char *first, int apart, bool exists)
    {
        const Sum absent = k == ROW_FIRST_EXTRA ? Sum(1) : sum_identity<Sum>;
        group values = {{absent, absent, absent, absent}};
        if constexpr (HALF != NO_HALF) {
            const uint32_t pair = (k != ROW_FIRST_EXTRA ? 0x8000U
                                   : HALF == ISO_F16    ? 0x3c00
                                                        : F32_ONE >> 16) *
                                  0x10001;
            pack<uint32_t, 2> pairs = {{pair, pair}};
            if (first && exists)
                pairs = *(const pack<uint32_t, 2> *)((const uint16_t *)first + apart);
            widen<1>(HALF, &pairs, values.v);
        } else if (first && exists) {
            values = *(const group *)((const Sum *)first + apart);
        }
        return values;
    }

    /* Results as y's dtype, packed as in a slot. y is the lanes' own dtype, or a 16-bit float. */
    MEMBER bytes16 narrowed(group results, iso_dtype half) const
    {
        if constexpr (sizeof(Sum) == 4) {
            const float *v = results.v;
            if (half != NO_HALF &&
                v_rare(v_is_nan(v[0]) | v_is_nan(v[1]) | v_is_nan(v[2]) | v_is_nan(v[3])))
                return {{half_pack_canonical(half, v[0], v[1]),
                         half_pack_canonical(half, v[2], v[3]), 0, 0}};
            if (half != NO_HALF)
                return {{half_pack(half, v[0], v[1]), half_pack(half, v[2], v[3]), 0, 0}};
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            results.v[i] = v_canonical(results.v[i]);
        return same_bits<bytes16>(results);
    }
};
