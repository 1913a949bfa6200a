/* arguments.h says how these kernels share the work. Key is uint64_t for float64 logits. */
#include "ops/sample/gpu/select.h"

static_assert(SAMPLE_BINS_PER_THREAD * GPU_THREADS == SAMPLE_BINS);

template <class Key> struct logit_row {
    using Real = typename choice<sizeof(Key) == 4, float, double>::type;
    static constexpr iso_dtype DTYPE = sizeof(Key) == 4 ? ISO_F32 : ISO_F64;
    static constexpr Key SIGN = (Key)1 << (8 * sizeof(Key) - 1);

    const iso_row_form &form;
    const char *data;
    Real peak;
    float rate;

    static MEMBER Key key_of(Real x) { return v_rank_key(v_bits(x), ranking_of(DTYPE, false)); }
    static MEMBER Real logit_of(Key key)
    {
        return v_float(key >= SIGN ? key - SIGN : (SIGN - key) | SIGN);
    }

    /* A logit past the row's end is -inf. */
    template <int COUNT> MEMBER void load(Real (&x)[COUNT], uint32_t first, uint32_t step) const
    {
        Key bits[COUNT];
        const auto length = (uint32_t)form.length;
        if constexpr (sizeof(Key) == 4) {
            if (form.dtype != ISO_F32) {
                const Key lowest = form.dtype == ISO_F16 ? 0xfc00 : 0xff80;
                load_words<uint16_t>(bits, data, form.stride, first, step, length, lowest);
                UNROLL
                for (int i = 0; i < COUNT; i++)
                    x[i] = half_first(form.dtype, bits[i]);
                return;
            }
        }
        load_words<Key>(bits, data, form.stride, first, step, length,
                        (Key)(SIGN | ranking_of(DTYPE, false).infinity));
        UNROLL
        for (int i = 0; i < COUNT; i++)
            x[i] = v_float(bits[i]);
    }

    /* False if the row has a NaN, or nothing above -inf. */
    MEMBER bool take_peak(Key key, const iso_sample_settings &settings)
    {
        peak = logit_of(key);
        rate = settings.rate;
        return settings.valid && key && peak > -(Real)__builtin_inff();
    }

    MEMBER float log_weight(Real x) const
    {
        if constexpr (sizeof(Key) == 4)
            return v_log_weight(x - peak, rate);
        else
            return v_log_weight((float)v_gap_f64(x, peak), rate);
    }

    MEMBER uint64_t weight(Real x) const { return (uint64_t)v_token_weight(log_weight(x)); }
};

template <class Key> DEVICE logit_row<Key> row_at(const gpu_sample_args &args, int64_t row)
{
    const iso_layout *rows = &args.plan.rows.layout;
    const int64_t offset = iso_layout_offsets(rows, SAMPLE_LOGITS + 1, args.first_row + row).x;
    return {args.plan.form, operand_at(rows, SAMPLE_LOGITS, args.plan.form.dtype, offset), 0, 0};
}

template <class Key> DEVICE Key warp_greatest(Key key)
{
    UNROLL
    for (uint32_t bit = 1; bit < 32; bit *= 2)
        key = greater_of(key, shuffled(key, bit));
    return key;
}

template <class Key> DEVICE Key block_greatest(Key key)
{
    SHARED Key of_warp[WARPS];
    key = warp_greatest(key);
    if (thread_id() % 32 == 0)
        of_warp[thread_id() / 32] = key;
    barrier();
    UNROLL
    for (const Key other : of_warp)
        key = greater_of(key, other);
    return key;
}

template <class Key> DEVICE Key greatest_of_tiles(const gpu_sample_args &args, uint32_t row)
{
    Key key = 0;
    for (uint32_t tile = thread_id() % 32; tile < args.tiles; tile += 32)
        key = greater_of(key, (Key)args.peaks[row * args.tiles + tile]);
    return warp_greatest(key);
}

/* A block's logits. A thread has every 32nd of its warp's. */
template <class Key> struct tile {
    uint32_t row, number, first;
    logit_row<Key> logits;
    gpu_sample_row &state;
    typename logit_row<Key>::Real x[SAMPLE_PER_THREAD] = {};

    MEMBER explicit tile(const gpu_sample_args &args)
        : row(((uint32_t)args.first + block_id()) / args.tiles),
          number((uint32_t)args.first + block_id() - row * args.tiles),
          first(number * SAMPLE_TILE + (thread_id() / 32 << SAMPLE_WARP_BITS) + thread_id() % 32),
          logits(row_at<Key>(args, row)), state(args.rows[row])
    {
        logits.load(x, first, 32);
    }
};

template <class Key> DEVICE void find_peaks(const gpu_sample_args &args)
{
    const tile<Key> t(args);
    if (t.number == 0) {
        t.state.spans[thread_id()] = 0;
        UNROLL
        for (uint32_t i = 0; i < SAMPLE_BINS_PER_THREAD; i++)
            t.state.bins[i * GPU_THREADS + thread_id()] = 0;
        if (thread_id() == 0) {
            t.state.settings = settings_of(&args.plan, args.first_row + t.row);
            t.state.listed = 0;
        }
    }
    auto peak = t.x[0];
    UNROLL
    for (const auto x : t.x)
        peak = x > peak || v_is_nan(x) ? x : peak;
    const Key key = block_greatest(t.logits.key_of(peak));
    if (thread_id() == 0)
        args.peaks[t.row * args.tiles + t.number] = key;
}

template <class Key> DEVICE void count_bins(const gpu_sample_args &args)
{
    SHARED counters<SAMPLE_BINS> bins;
    tile<Key> t(args);
    const iso_sample_settings settings = t.state.settings;
    if (!t.logits.take_peak(greatest_of_tiles<Key>(args, t.row), settings) ||
        (!settings.top_k && !settings.fraction))
        return;
    UNROLL
    for (uint32_t i = 0; i < SAMPLE_BINS_PER_THREAD; i++)
        bins.set(i * GPU_THREADS + thread_id(), 0);
    barrier();
    UNROLL
    for (const auto x : t.x) {
        const float log_weight = t.logits.log_weight(x);
        const float weight = v_token_weight(log_weight);
        if (weight >= 1)
            bins.add((uint32_t)v_bin(log_weight), (uint64_t)(settings.top_k ? 1 : weight));
    }
    barrier();
    UNROLL
    for (uint32_t i = 0; i < SAMPLE_BINS_PER_THREAD; i++)
        if (const uint64_t sum = bins.get(i * GPU_THREADS + thread_id()))
            atomic_add(t.state.bins + i * GPU_THREADS + thread_id(), sum);
}

/* The bin where top-k cuts, or else top-p. */
DEVICE crossing cut_bin(const gpu_sample_row &state, const iso_sample_settings &settings)
{
    const uint32_t first = thread_id() * SAMPLE_BINS_PER_THREAD;
    uint64_t bins[SAMPLE_BINS_PER_THREAD];
    UNROLL
    for (uint32_t i = 0; i < SAMPLE_BINS_PER_THREAD; i++)
        bins[i] = state.bins[first + i];
    const share s = block_share(pairwise<SAMPLE_BINS_PER_THREAD>(bins));
    const uint64_t need = settings.top_k ? lesser_of<uint64_t>(settings.top_k, s.total)
                                         : fraction_of(settings.fraction, s.total) + 1;
    crossing c = {need - s.before, first, false};
    UNROLL
    for (uint32_t i = 0; i < SAMPLE_BINS_PER_THREAD - 1; i++) {
        if (c.bin == first + i && bins[i] < c.need) {
            c.need -= bins[i];
            c.bin++;
        }
    }
    return told(s.reaches(need), c);
}

template <class Key> DEVICE void gather(const gpu_sample_args &args)
{
    SHARED uint32_t in_block;
    SHARED uint64_t block_start;
    tile<Key> t(args);
    const iso_sample_settings settings = t.state.settings;
    if (!t.logits.take_peak(greatest_of_tiles<Key>(args, t.row), settings))
        return;
    const bool ranks = settings.top_k || settings.fraction;
    float listed_from = SAMPLE_BINS;
    float listed_to = SAMPLE_BINS;
    if (ranks) {
        if (thread_id() == 0)
            in_block = 0;
        const crossing c = cut_bin(t.state, settings);
        listed_from = settings.top_k ? 0 : (float)c.bin;
        listed_to = (float)c.bin + 1;
        if (t.number == 0 && thread_id() == 0)
            t.state.need = c.need;
    }

    uint64_t sure = 0;
    uint32_t listed = 0; /* a bit for each of this thread's logits */
    uint32_t count = 0;
    const auto least = (float)settings.least;
    UNROLL
    for (uint32_t i = 0; i < SAMPLE_PER_THREAD; i++) {
        const float log_weight = t.logits.log_weight(t.x[i]);
        const float weight = v_token_weight(log_weight);
        const float bin = v_bin(log_weight);
        sure += (uint64_t)(bin < listed_from && weight >= least ? weight : 0);
        if (bin >= listed_from && bin < listed_to) {
            listed |= 1U << i;
            count++;
        }
    }
    UNROLL
    for (uint32_t bit = 1; bit < 32; bit *= 2)
        sure += shuffled(sure, bit);
    if (sure && thread_id() % 32 == 0)
        atomic_add(t.state.spans + (t.first >> args.span_bits), sure);
    if (!ranks)
        return;

    uint32_t place = count ? shared_add(&in_block, count) : 0;
    barrier();
    if (thread_id() == 0 && in_block)
        block_start = atomic_add(&t.state.listed, in_block);
    barrier();
    if (!count || block_start + in_block > args.list_room)
        return;
    auto *list = (entry_for<Key> *)args.lists + (size_t)t.row * args.list_room + block_start;
    UNROLL
    for (uint32_t i = 0; i < SAMPLE_PER_THREAD; i++)
        if (listed >> i & 1)
            list[place++] = entry_of(t.logits.key_of(t.x[i]), t.first + 32 * i, args.index_bits);
}

/* The tokens to rank: a list, or else the whole row. */
template <class Key> struct candidates {
    using Entry = entry_for<Key>;
    static constexpr uint32_t BATCH = BATCH_LONG(4);

    logit_row<Key> logits;
    const Entry *list;
    uint32_t count, index_bits;

    /* So many threads share the tokens. One alone sees them in order. */
    template <uint32_t THREADS = GPU_THREADS, class Visit> MEMBER void each(Visit visit) const
    {
        NO_UNROLL
        for (uint32_t first = thread_id() % THREADS; first < count; first += BATCH * THREADS) {
            Entry entries[BATCH];
            if (list) {
                load_words<Entry>(entries, (const char *)list, 1, first, THREADS, count, Entry());
            } else {
                typename logit_row<Key>::Real x[BATCH];
                logits.load(x, first, THREADS);
                UNROLL
                for (uint32_t i = 0; i < BATCH; i++)
                    entries[i] = entry_of(logits.key_of(x[i]), first + i * THREADS, index_bits);
            }
            UNROLL
            for (uint32_t i = 0; i < BATCH; i++)
                if (first + i * THREADS < count)
                    visit(entries[i]);
        }
    }

    MEMBER uint64_t weight(Entry entry) const
    {
        return logits.weight(logits.logit_of((Key)(entry >> index_bits)));
    }
};

/* Gives the least entry that top-k and top-p keep. `need` is top-p's, or 0 if it is not known. */
template <class Key>
DEVICE entry_for<Key> find_cut(const candidates<Key> &c, const iso_sample_settings &settings,
                               uint64_t need)
{
    using Entry = entry_for<Key>;
    Entry bound = 0;
    NO_UNROLL
    for (int is_top_p = 0; is_top_p < 2; is_top_p++) {
        if (is_top_p ? !settings.fraction : !settings.top_k)
            continue;
        summary<Entry> all = {~Entry(), 0, 0};
        c.each([&](Entry entry) {
            if (entry >= bound)
                all.add({entry, entry, is_top_p && !need ? c.weight(entry) : 0});
        });
        all = block_summary(all);
        if (!is_top_p && c.count <= settings.top_k) { /* all of the list, but no token below it */
            bound = all.low;
            continue;
        }
        bound = select_bound(
            all.low, all.high,
            !is_top_p ? settings.top_k
            : need    ? need
                      : fraction_of(settings.fraction, all.total) + 1,
            is_top_p, [&](auto visit) { c.each(visit); },
            [&](Entry entry) { return c.weight(entry); });
    }
    return bound;
}

template <class Key> DEVICE void draw(const gpu_sample_args &args)
{
    using Entry = entry_for<Key>;
    SHARED counters<GPU_THREADS> spans;
    const uint32_t row = (uint32_t)args.first + block_id();
    const uint32_t own = thread_id();
    candidates<Key> c = {row_at<Key>(args, row), nullptr, (uint32_t)args.plan.form.length,
                         args.index_bits};
    iso_sample_settings settings;
    uint64_t sure = 0;
    uint64_t need = 0;
    Key peak = 0;
    if (args.rows) {
        const gpu_sample_row &state = args.rows[row];
        settings = state.settings;
        peak = greatest_of_tiles<Key>(args, row);
        if (state.listed <= args.list_room) {
            c.list = (const Entry *)args.lists + (size_t)row * args.list_room;
            c.count = (uint32_t)state.listed;
            sure = state.spans[own];
            need = settings.top_k ? 0 : state.need;
        }
    } else {
        settings = settings_of(&args.plan, args.first_row + row);
        c.each([&](Entry entry) { peak = greater_of(peak, (Key)(entry >> c.index_bits)); });
        peak = block_greatest(peak);
    }
    if (!c.logits.take_peak(peak, settings)) {
        if (own == 0)
            store_token(&args.plan, args.first_row + row, -1, false, 0, 0);
        return;
    }

    spans.set(own, sure);
    barrier();
    const Entry bound = find_cut(c, settings, need);
    const auto kept_weight = [&](Entry entry) {
        const uint64_t weight = c.weight(entry);
        return entry >= bound && weight >= settings.least ? weight : 0;
    };
    c.each([&](Entry entry) {
        if (const uint64_t weight = kept_weight(entry))
            spans.add(index_of(entry, c.index_bits) >> args.span_bits, weight);
    });
    barrier();
    const share of_row = block_share(spans.get(own));
    need = fraction_of(settings.draw, of_row.total) + 1;
    const crossing span = told(of_row.reaches(need), {need - of_row.before, own, false});

    /* Each thread takes two neighbours, so that one step covers a span of 512. */
    need = span.need;
    for (uint32_t first = (span.bin << args.span_bits) + 2 * own;; first += 2 * GPU_THREADS) {
        typename logit_row<Key>::Real x[2];
        c.logits.load(x, first, 1);
        const uint64_t weight = kept_weight(entry_of(c.logits.key_of(x[0]), first, c.index_bits));
        const share s = block_share(
            weight + kept_weight(entry_of(c.logits.key_of(x[1]), first + 1, c.index_bits)));
        const bool is_second = need - s.before > weight;
        if (s.reaches(need))
            store_token(&args.plan, args.first_row + row, (int32_t)(first + is_second),
                        settings.greedy, c.logits.log_weight(either(is_second, x[1], x[0])),
                        of_row.total);
        if (need <= s.total)
            return;
        need -= s.total;
    }
}

/* One thread has the whole row. To rank it, it looks for one token after another. */
template <class Key> DEVICE void draw_tiny(const gpu_sample_args &args)
{
    using Entry = entry_for<Key>;
    const int64_t row = (args.first + block_id()) * GPU_THREADS + thread_id();
    if (row >= args.plan.rows.layout.count)
        return;
    candidates<Key> c = {row_at<Key>(args, row), nullptr, (uint32_t)args.plan.form.length,
                         args.index_bits};
    const iso_sample_settings settings = settings_of(&args.plan, row);
    const auto next_below = [&](Entry above) {
        Entry next = 0;
        c.template each<1>(
            [&](Entry entry) { next = entry < above ? greater_of(next, entry) : next; });
        return next;
    };
    if (!c.logits.take_peak((Key)(next_below(~Entry()) >> c.index_bits), settings)) {
        store_token(&args.plan, row, -1, false, 0, 0);
        return;
    }

    Entry bound = 0;
    uint64_t least = 1;
    const auto kept_weight = [&](Entry entry) {
        const uint64_t weight = c.weight(entry);
        return entry >= bound && weight >= least ? weight : 0;
    };
    uint64_t total = 0;
    NO_UNROLL
    for (int is_top_p = 0; is_top_p < 2; is_top_p++) {
        const uint64_t need = is_top_p
                                  ? fraction_of(settings.fraction, total) + (settings.fraction != 0)
                                  : settings.top_k;
        bound = need ? ~Entry() : bound;
        for (uint64_t sum = 0; sum < need; sum += is_top_p ? c.weight(bound) : 1)
            bound = next_below(bound);
        least = is_top_p ? settings.least : 1;
        total = 0;
        if (is_top_p || settings.fraction)
            c.template each<1>([&](Entry entry) { total += kept_weight(entry); });
    }
    const uint64_t drawn = fraction_of(settings.draw, total);
    uint64_t running = 0;
    Entry token = 0;
    c.template each<1>([&](Entry entry) {
        token = running <= drawn ? entry : token;
        running += kept_weight(entry);
    });
    store_token(&args.plan, row, (int32_t)index_of(token, c.index_bits), settings.greedy,
                c.logits.log_weight(c.logits.logit_of((Key)(token >> c.index_bits))), total);
}

#define DEFINE_KERNELS(width, Key, resident)                                                       \
    KERNEL(sample_peaks_##width, gpu_sample_args, resident) { find_peaks<Key>(args); }             \
    KERNEL(sample_count_##width, gpu_sample_args, resident) { count_bins<Key>(args); }             \
    KERNEL(sample_gather_##width, gpu_sample_args, resident) { gather<Key>(args); }                \
    KERNEL(sample_draw_##width, gpu_sample_args, 2) { draw<Key>(args); }                           \
    KERNEL(sample_tiny_##width, gpu_sample_args, 4) { draw_tiny<Key>(args); }

DEFINE_KERNELS(narrow, uint32_t, 5)
DEFINE_KERNELS(wide, uint64_t, 3)
