/* Moves a row's values between memory and the threads of the Rows engine.
 *
 * A thread works on a run of consecutive values, so the order of a sum is simple. But memory is
 * quickest when neighbouring threads move neighbouring values. So a warp's runs pass through shared
 * memory, in slots of 16 bytes. A slot holds WIDTH values, packed at its start if they are narrower
 * than the lanes. */
#pragma once

#include "gpu/kernels/elements.h"
#include "gpu/kernels/sums.h"
#include "gpu/rows_args.h"

DEVICE uint32_t lane_id() { return thread_id() % 32; }

DEVICE int64_t offset_of(const iso_layout &layout, int operand, int64_t index)
{
    int64_t offset = 0;
    NO_UNROLL
    for (int d = 0; d + 1 < layout.ndim; d++) {
        const int64_t outer = index / layout.dims[d].size;
        offset += (index - outer * layout.dims[d].size) * layout.dims[d].strides[operand];
        index = outer;
    }
    return offset + index * layout.dims[layout.ndim - 1].strides[operand];
}

/* A value of some run in a warp, and how many of that run's follow from there. */
struct spot {
    char *at;
    int left;
};

template <class Sum, int RUN> struct row_run {
    static constexpr int WIDTH = 16 / sizeof(Sum), SLOTS = RUN / WIDTH;
    using group = pack<Sum, WIDTH>;

    const gpu_rows_args &args;
    int64_t row, position;
    int count; /* of the run's values that exist */

    MEMBER char *address(int k, int64_t along) const
    {
        const iso_rows &plan = args.plan;
        return (char *)plan.rows.data[k] +
               (offset_of(plan.rows, k, row) + offset_of(plan.row, k, along)) * args.sizes[k];
    }

    /* The slot of value `index` of the warp. The bits that are flipped spread both a run's slots
     * and the runs' first slots over the banks. */
    MEMBER static bytes16 *slot(bytes16 *slots, uint32_t index)
    {
        const uint32_t number = index / WIDTH;
        return slots + thread_id() / 32 * 32 * SLOTS + (number ^ (number >> 3 & 7));
    }

    MEMBER static char *element(bytes16 *slots, uint32_t index, uint32_t size)
    {
        return (char *)slot(slots, index) + (size_t)(index % WIDTH * size);
    }

    /* Calls use(find), where find(index) gives that value's spot in an operand. The whole warp must
     * call it together. */
    template <class Use> MEMBER void with_spots(int k, Use use) const
    {
        char *own = address(k, position);
        const int64_t size = args.sizes[k];
        if (args.team_bits >= 5 && args.plan.row.ndim == 1) {
            const int before = (int)lane_id() * RUN;
            const int64_t rest = row < args.plan.rows.count ? args.length - position + before : 0;
            constexpr int MOST = 32 * RUN;
            const int left = rest < 0 ? 0 : rest < MOST ? (int)rest : MOST;
            char *first = own - before * size;
            use([&](uint32_t index) { return spot{first + index * size, left - (int)index}; });
            return;
        }
        use([&](uint32_t index) {
            const uint32_t owner = index / RUN ^ lane_id();
            return spot{shuffled(own, owner) + index % RUN * size,
                        shuffled(count, owner) - (int)(index % RUN)};
        });
    }

    /* Calls visit(index, address) for the run's values from `first` on. */
    template <class Visit> MEMBER void each_own(int k, int first, Visit visit) const
    {
        const iso_dim &inner = args.plan.row.dims[0];
        char *at = nullptr;
        int64_t left = 0;
        NO_UNROLL
        for (int i = first; i < count; i++, left--, at += inner.strides[k] * args.sizes[k]) {
            if (!left) {
                at = address(k, position + i);
                left = args.plan.row.ndim == 1 ? RUN : inner.size - (position + i) % inner.size;
            }
            visit(lane_id() * RUN + i, at);
        }
    }

    template <int BYTES, class Find> MEMBER static void fetch_vectors(bytes16 *slots, Find find)
    {
        UNROLL
        for (int i = 0; i < SLOTS; i++) {
            const uint32_t index = (i * 32 + lane_id()) * WIDTH;
            const spot from = find(index);
            if (from.left >= WIDTH)
                fetch<BYTES>(slot(slots, index), from.at);
        }
    }

    /* Values under 4 bytes cannot be fetched, so a batch of them goes through registers. */
    template <class Raw, class Find> MEMBER static void fetch_elements(bytes16 *slots, Find find)
    {
        constexpr int BATCH = BATCH_LONG(sizeof(Raw) == 2 && RUN > 8 ? 16 : 4);
        NO_UNROLL
        for (uint32_t first = lane_id(); first < 32 * RUN; first += 32 * BATCH) {
            [[maybe_unused]] Raw raw[BATCH];
            UNROLL
            for (int i = 0; i < BATCH; i++) {
                const spot from = find(first + 32 * i);
                if constexpr (sizeof(Raw) < 4)
                    raw[i] = from.left > 0 ? *(const Raw *)from.at : 0;
                else if (from.left > 0)
                    fetch<sizeof(Raw)>(element(slots, first + 32 * i, sizeof(Raw)), from.at);
            }
            if constexpr (sizeof(Raw) < 4) {
                UNROLL
                for (int i = 0; i < BATCH; i++)
                    *(Raw *)element(slots, first + 32 * i, sizeof(Raw)) = raw[i];
            }
        }
    }

    /* Whether `take` loads an input straight into registers. */
    MEMBER bool is_strided(int k) const
    {
        return args.accesses[k] == GPU_ROW_OWN && args.plan.row.ndim == 1 &&
               (is_half(k) || args.plan.dtypes[k] == args.plan.as[k]);
    }

    MEMBER bool is_half(int k) const
    {
        return sizeof(Sum) == 4 && iso_is_half(args.plan.dtypes[k]);
    }

    /* Starts to bring an input into its slots. */
    MEMBER void stage(int k, bytes16 *slots) const
    {
        const uint32_t size = args.sizes[k];
        const gpu_row_access access = args.accesses[k];
        if (is_strided(k))
            return;
        int staged = 0;
        if (access == GPU_ROW_VECTORS) {
            with_spots(k, [&](auto find) {
                if (size == sizeof(Sum))
                    fetch_vectors<16>(slots, find);
                else if (size == sizeof(Sum) / 2)
                    fetch_vectors<8>(slots, find);
                else
                    fetch_vectors<4>(slots, find);
            });
            staged = count / WIDTH * WIDTH;
        } else if (access == GPU_ROW_ELEMENTS) {
            with_spots(k, [&](auto find) {
                if (size == sizeof(Sum))
                    fetch_elements<Sum>(slots, find);
                else if (size == sizeof(Sum) / 2)
                    fetch_elements<unsigned_of<sizeof(Sum) / 2>>(slots, find);
                else if (size == 2)
                    fetch_elements<uint16_t>(slots, find);
                else
                    fetch_elements<uint8_t>(slots, find);
            });
            staged = count;
        }
        each_own(k, staged, [&](uint32_t index, const char *from) {
            store_bits(element(slots, index, size), size, load_bits(from, size));
        });
    }

    MEMBER static group widened(iso_dtype dtype, pack<uint32_t, 2> pairs)
    {
        group values = {};
        if constexpr (sizeof(Sum) == 4) {
            const auto both = [&](iso_dtype known) {
                return pack<float, 4>{
                    {half_first(known, pairs.v[0]), half_second(known, pairs.v[0]),
                     half_first(known, pairs.v[1]), half_second(known, pairs.v[1])}};
            };
            values = same_bits<group>(dtype == ISO_F16 ? both(ISO_F16) : both(ISO_BF16));
        }
        return values;
    }

    template <class Raw> MEMBER void load_strided(int k, Sum *values) const
    {
        const char *at = address(k, position);
        const int64_t step = args.plan.row.dims[0].strides[k] * (int64_t)sizeof(Raw);
        UNROLL
        for (int i = 0; i < RUN; i++, at += step)
            values[i] =
                same_bits<Sum>((unsigned_of<sizeof(Sum)>)(i < count ? *(const Raw *)at : 0));
    }

    /* Gives the thread its run of an input, once that is staged. */
    MEMBER void take(int k, bytes16 *slots, Sum *values) const
    {
        const iso_dtype dtype = args.plan.dtypes[k];
        const auto each_slot = [&](auto read) {
            UNROLL
            for (int i = 0; i < RUN; i += WIDTH) {
                const group found = read(slot(slots, lane_id() * RUN + i), i);
                UNROLL
                for (int j = 0; j < WIDTH; j++)
                    values[i + j] = found.v[j];
            }
        };
        if constexpr (sizeof(Sum) == 4) {
            const auto take_halves = [&](iso_dtype known) {
                if (!is_strided(k)) {
                    each_slot([&](const bytes16 *from, int) {
                        return widened(known, *(const pack<uint32_t, 2> *)from);
                    });
                    return;
                }
                load_strided<uint16_t>(k, values);
                UNROLL
                for (int i = 0; i < RUN; i++)
                    values[i] = same_bits<Sum>(half_first(known, same_bits<uint32_t>(values[i])));
            };
            if (is_half(k)) {
                dtype == ISO_F16 ? take_halves(ISO_F16) : take_halves(ISO_BF16);
                return;
            }
        }
        if (is_strided(k)) {
            load_strided<unsigned_of<sizeof(Sum)>>(k, values);
            return;
        }
        NO_UNROLL
        for (int i = 0; dtype != args.plan.as[k] && i < count; i += WIDTH)
            convert_each<Sum>(slot(slots, lane_id() * RUN + i), args.plan.as[k], dtype);
        each_slot([&](const bytes16 *from, int) { return same_bits<group>(*from); });
    }

    MEMBER static Sum weight_of(iso_dtype dtype, uint64_t bits)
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
        const int64_t step = args.plan.row.dims[0].strides[k] * args.sizes[k];
        const char *from = (const char *)args.plan.rows.data[k] + along * step;
        if (args.accesses[k] == GPU_ROW_VECTORS && left >= WIDTH) {
            if (args.sizes[k] == sizeof(Sum))
                return *(const group *)from;
            if (sizeof(Sum) == 4)
                return widened(dtype, *(const pack<uint32_t, 2> *)from);
        }
        group values;
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            values.v[i] = k == ROW_FIRST_EXTRA ? Sum(1) : sum_identity<Sum>;
        NO_UNROLL
        for (int i = 0; dtype && i < WIDTH; i++) {
            UNROLL
            for (int j = 1; j < WIDTH; j++)
                values.v[j - 1] = values.v[j];
            values.v[WIDTH - 1] =
                i < left ? weight_of(dtype, load_bits(from + i * step, args.sizes[k])) : 0;
        }
        return values;
    }

    /* Results as y's dtype, packed as in a slot. y is the lanes' own dtype, or a 16-bit float. */
    MEMBER bytes16 narrowed(group results) const
    {
        if constexpr (sizeof(Sum) == 4) {
            const auto both = [&](iso_dtype known) {
                return bytes16{{half_pack_canonical(known, results.v[0], results.v[1]),
                                half_pack_canonical(known, results.v[2], results.v[3]), 0, 0}};
            };
            if (is_half(0))
                return args.plan.dtypes[0] == ISO_F16 ? both(ISO_F16) : both(ISO_BF16);
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            results.v[i] = v_canonical(results.v[i]);
        return same_bits<bytes16>(results);
    }

    /* Stores what is left in the slots: all results, unless whole groups were stored at once. */
    MEMBER void store_rest(bytes16 *slots) const
    {
        const uint32_t size = args.sizes[0];
        const gpu_row_access access = args.accesses[0];
        if (access != GPU_ROW_ELEMENTS) {
            each_own(0, access == GPU_ROW_VECTORS ? count / WIDTH * WIDTH : 0,
                     [&](uint32_t index, char *to) {
                         store_bits(to, size, load_bits(element(slots, index, size), size));
                     });
            return;
        }
        with_spots(0, [&](auto find) {
            const auto store_as = [&](auto raw) {
                using Raw = decltype(raw);
                constexpr int BATCH = BATCH_LONG(8);
                NO_UNROLL
                for (uint32_t first = lane_id(); first < 32 * RUN; first += 32 * BATCH) {
                    UNROLL
                    for (int i = 0; i < BATCH; i++) {
                        const spot to = find(first + 32 * i);
                        if (to.left > 0)
                            *(Raw *)to.at =
                                *(const Raw *)element(slots, first + 32 * i, sizeof raw);
                    }
                }
            };
            is_half(0) ? store_as(uint16_t()) : store_as(Sum());
        });
    }
};
