/* Attention on any views. Results are near the plain formula's in double, and have the bits that
 * the CPU gives for dense views. tests/python/test_attention.py holds those to the definition. */
#include "floats.h"
#include "values.h"

enum { Q, K, V, MASK, STARTS, LENGTHS, PAGES, DY, DLSE, INPUTS };
enum { Y = INPUTS, LSE, DQ, DK, DV, DMASK, TENSORS };

typedef struct shape {
    int64_t batch, heads, key_heads, queries, slots, size, value_size;
} shape;

typedef struct problem {
    shape n;
    int64_t page_size; /* 0 without pages */
    double scale;
    iso_attention_options options;
    array arrays[TENSORS]; /* one that is absent has no dtype */
    void *values[TENSORS];
} problem;

static bool has(const problem *p, int which) { return p->arrays[which].view.dtype != 0; }

static double value(const problem *p, int which, int64_t index)
{
    const iso_dtype dtype = p->arrays[which].view.dtype;
    const uint64_t bits = bits_at(p->values[which], dtype, index);
    return is_float_dtype(dtype) ? value_of(dtype, bits) : (double)exact_value(dtype, bits);
}

static void add(const target *t, problem *p, int which, iso_dtype dtype, int ndim,
                const int64_t *extents, bool tangled)
{
    array *a = p->arrays + which;
    *a = tangled ? random_array_of(t, dtype, ndim, extents, false)
                 : dense_array_of(t, dtype, ndim, extents, 0);
    p->values[which] = test_memory(cpu, (size_t)a->count * iso_dtype_size(dtype));
    for (int64_t i = 0; which < INPUTS && is_float_dtype(dtype) && i < a->count; i++)
        set_bits_at(p->values[which], dtype, i,
                    nearest_bits(dtype, (double)(int64_t)test_random() * 0x1p-63));
}

/* Now and then one is far out of range. */
static void add_integers(const target *t, problem *p, int which, int ndim, const int64_t *extents,
                         int64_t low, int64_t high, bool tangled)
{
    const iso_dtype dtype = random_below(2) ? ISO_I32 : ISO_I64;
    const int64_t most = dtype == ISO_I32 ? INT32_MAX : INT64_MAX;
    const int64_t wild[] = {most, -most - 1, high + 1, -1};
    add(t, p, which, dtype, ndim, extents, tangled);
    for (int64_t i = 0; i < p->arrays[which].count; i++)
        set_bits_at(p->values[which], dtype, i,
                    (uint64_t)(random_below(which == PAGES ? 40 : 12)
                                   ? low + random_below(high - low + 1)
                                   : wild[random_below(COUNT(wild))]));
}

static void add_mask(const target *t, problem *p, iso_dtype dtype, bool tangled)
{
    const int64_t all[] = {p->n.batch, p->n.heads, p->n.queries, p->n.slots};
    int64_t extents[4];
    for (int d = 0; d < 4; d++)
        extents[d] = random_below(d < 3 ? 2 : 12) ? all[d] : 1;
    const int dropped = (int)random_below(3);
    add(t, p, MASK, dtype, 4 - dropped, extents + dropped, tangled);
    const int64_t pad = random_below(2) * random_below(extents[3] / 2 + 1);
    const int64_t odds = random_below(2) ? 4 : 4000;
    for (int64_t i = 0; i < p->arrays[MASK].count; i++) {
        const bool hides = i % extents[3] < pad || !random_below(odds);
        if (dtype == ISO_BOOL)
            set_bits_at(p->values[MASK], dtype, i, !hides);
        else if (hides) /* -inf, or the lowest finite value */
            set_bits_at(p->values[MASK], dtype, i,
                        nearest_bits(dtype, -INFINITY) - (uint64_t)random_below(2));
    }
}

static problem random_problem(const target *t, shape n, iso_dtype dtype, iso_order order,
                              bool tangled)
{
    const iso_dtype work = dtype == ISO_F64 ? ISO_F64 : ISO_F32;
    problem p = {.n = n, .scale = (random_below(5) ? 3 : -2) / sqrt((double)n.size)};
    p.options =
        (iso_attention_options){sizeof p.options, order, .causal = (int32_t)random_below(2),
                                .window = random_below(3) ? 0 : 1 + random_below(n.slots + 1)};
    int64_t cache[] = {n.batch, n.key_heads, n.slots, n.size};
    if (!random_below(4)) {
        cache[2] = p.page_size = random_below(2) ? 16 << random_below(4) : 1 + random_below(40);
        const int64_t count = (n.slots + p.page_size - 1) / p.page_size;
        cache[0] = 1 + n.batch * count;
        p.n.slots = count * p.page_size;
        add_integers(t, &p, PAGES, 2, (int64_t[]){n.batch, count}, 0, cache[0] - 1, tangled);
    }
    const int64_t y[] = {n.batch, n.heads, n.queries, n.value_size};
    add(t, &p, Q, dtype, 4, (int64_t[]){n.batch, n.heads, n.queries, n.size}, tangled);
    add(t, &p, K, dtype, 4, cache, tangled);
    cache[3] = n.value_size;
    add(t, &p, V, dtype, 4, cache, tangled);
    add(t, &p, Y, random_below(3) ? work : dtype, 4, y, tangled);
    add(t, &p, LSE, work, 3, y, tangled);
    if (!random_below(3))
        add_integers(t, &p, STARTS, 1, y, -n.slots / 4, n.slots / 4, tangled);
    if (!random_below(3))
        add_integers(t, &p, LENGTHS, 1, y, n.slots / 2, n.slots, tangled);
    if (!random_below(3))
        add_mask(t, &p, (iso_dtype[]){ISO_BOOL, ISO_BOOL, dtype, ISO_F32}[random_below(4)],
                 tangled);
    if (p.page_size)
        return p;
    add(t, &p, DY, dtype, 4, y, tangled);
    if (random_below(2))
        add(t, &p, DLSE, work, 3, y, tangled);
    for (int i = 0; i < 3; i++)
        if (random_below(6))
            add(t, &p, DQ + i, random_below(3) ? work : dtype, 4, p.arrays[Q + i].view.shape,
                tangled);
    if (has(&p, MASK) && p.arrays[MASK].view.dtype != ISO_BOOL)
        add(t, &p, DMASK, random_below(2) ? work : dtype, 4,
            (int64_t[]){n.batch, n.heads, n.queries, n.slots}, tangled);
    return p;
}

/* ---- The plain formula ---- */

static double cut(double x, double low) { return fmin(fmax(x, low), 0x1p60); }

/* The row of k and v that a query finds in a slot, or -1 if it does not see one there. `row` counts
 * the queries of all heads and sequences. */
static int64_t key_seen(const problem *p, int64_t row, int64_t slot, double *added)
{
    const shape *n = &p->n;
    const int64_t batch = row / n->queries / n->heads;
    const int64_t key_head = row / n->queries % n->heads / (n->heads / n->key_heads);
    const int64_t start = has(p, STARTS) ? (int64_t)cut(value(p, STARTS, batch), -0x1p60) : 0;
    const int64_t end =
        has(p, LENGTHS) ? start + (int64_t)cut(value(p, LENGTHS, batch), 0) : n->slots;
    const int64_t ahead = slot - (end - n->queries + row % n->queries);
    if (slot < start || slot >= end || (p->options.causal && ahead > 0) ||
        (p->options.window && (ahead >= p->options.window || -ahead >= p->options.window)))
        return -1;
    *added = 0;
    if (has(p, MASK)) {
        const iso_tensor *mask = &p->arrays[MASK].view;
        const iso_tensor scores = {.ndim = 4, .shape = {n->batch, n->heads, n->queries, n->slots}};
        const double x = value(p, MASK, broadcast_index(mask, &scores, row * n->slots + slot));
        if (mask->dtype == ISO_BOOL ? x == 0 : x < -2)
            return -1;
        *added = mask->dtype == ISO_BOOL ? 0 : x;
    }
    if (!p->page_size)
        return (batch * n->key_heads + key_head) * n->slots + slot;
    const double page = value(p, PAGES, (batch * n->slots + slot) / p->page_size);
    if (page < 0 || page >= (double)p->arrays[K].view.shape[0])
        return -1;
    return ((int64_t)page * n->key_heads + key_head) * p->page_size + slot % p->page_size;
}

static void put_nan_where_no_query_looks(problem *p)
{
    const int64_t keys = p->arrays[K].count / p->n.size;
    bool *seen = memset(test_memory(cpu, (size_t)keys + 1), 0, (size_t)keys + 1);
    for (int64_t row = 0; row < p->arrays[LSE].count; row++)
        for (int64_t slot = 0; slot < p->n.slots; slot++)
            seen[1 + key_seen(p, row, slot, &(double){0})] = true;
    for (int which = K; which <= V; which++) {
        const iso_tensor *view = &p->arrays[which].view;
        for (int64_t i = 0; i < p->arrays[which].count; i++)
            if (!seen[1 + i / view->shape[3]])
                set_bits_at(p->values[which], view->dtype, i, nearest_bits(view->dtype, NAN));
    }
}

static double dot(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_multiple(double *to, double factor, const double *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

/* Fills in one query's results, and adds its share to dk and dv. */
static void attend_plainly(const problem *p, double *x[TENSORS], int64_t row, int64_t *keys)
{
    const int64_t size = p->n.size;
    const int64_t width = p->n.value_size;
    double *slopes = x[DMASK] + row * p->n.slots; /* at first the logits */
    double total = 0;
    for (int64_t slot = 0; slot < p->n.slots; slot++) {
        keys[slot] = key_seen(p, row, slot, &(double){0});
        if (keys[slot] < 0)
            continue;
        key_seen(p, row, slot, slopes + slot);
        slopes[slot] += p->scale * dot(x[Q] + row * size, x[K] + keys[slot] * size, size);
        total += exp(slopes[slot]);
    }
    x[LSE][row] = log(total);
    for (int64_t slot = 0; slot < p->n.slots; slot++)
        if (keys[slot] >= 0)
            add_multiple(x[Y] + row * width, exp(slopes[slot]) / total, x[V] + keys[slot] * width,
                         width);
    const double *dy = x[DY] + row * width;
    const double delta = dot(dy, x[Y] + row * width, width) - x[DLSE][row];
    for (int64_t slot = 0; slot < p->n.slots; slot++) {
        const int64_t key = keys[slot];
        if (key < 0)
            continue;
        const double weight = exp(slopes[slot]) / total;
        slopes[slot] = weight * (dot(dy, x[V] + key * width, width) - delta);
        add_multiple(x[DQ] + row * size, p->scale * slopes[slot], x[K] + key * size, size);
        add_multiple(x[DK] + key * size, p->scale * slopes[slot], x[Q] + row * size, size);
        add_multiple(x[DV] + key * width, weight, dy, width);
    }
}

static void expect_near(const problem *p, int which, const double *want)
{
    const double unit = ldexp(1, -fraction_bits(p->arrays[Q].view.dtype));
    const double bound = unit * (unit < 1e-6 ? 200 : 8);
    double most = 1;
    for (int64_t i = 0; which != LSE && i < p->arrays[which].count; i++)
        most = fmax(most, fabs(want[i]));
    for (int64_t i = 0; i < p->arrays[which].count; i++) {
        const double got = value(p, which, i);
        if (got != want[i] && !(fabs(got - want[i]) <= bound * most))
            test_fail(__FILE__, __LINE__, "element %" PRId64 " of tensor %d is %g, not %g", i,
                      which, got, want[i]);
    }
}

static void expect_near_the_formula(const problem *p)
{
    const int64_t rows = p->arrays[LSE].count;
    double *x[TENSORS];
    for (int which = 0; which < TENSORS; which++) {
        const int like = which == DY ? Y : which == DLSE ? LSE : which >= DQ ? which - DQ : which;
        const int64_t count = which == DMASK ? rows * p->n.slots : p->arrays[like].count;
        x[which] = test_memory(cpu, (size_t)(count + 1) * sizeof(double));
        for (int64_t i = 0; i < count; i++)
            x[which][i] = which < INPUTS && has(p, which) ? value(p, which, i) : 0;
    }
    int64_t *keys = test_memory(cpu, (size_t)p->n.slots * sizeof *keys);
    for (int64_t row = 0; row < rows; row++)
        attend_plainly(p, x, row, keys);
    for (int which = INPUTS; which < TENSORS; which++)
        expect_near(p, which, x[which]);
}

/* ---- Calls ---- */

static void run(const target *t, problem *p)
{
    const iso_tensor *x[TENSORS];
    for (int which = 0; which < TENSORS; which++) {
        x[which] = has(p, which) ? &p->arrays[which].view : NULL;
        if (x[which] && which < INPUTS)
            array_write(p->arrays + which, p->values[which]);
    }
    iso_attention_options o = p->options;
    o.mask = x[MASK];
    o.starts = x[STARTS];
    o.lengths = x[LENGTHS];
    o.pages = x[PAGES];
    const iso_attention_gradients g = {sizeof g, x[DY], x[DLSE], x[DQ], x[DK], x[DV], x[DMASK]};
    size_t bytes = 0;
    OK(iso_set_num_threads(1 + (int)random_below(5)));
    OK(iso_attention_workspace_size(t->stream, x[Y], x[LSE], x[Q], x[K], x[V], p->scale, &o,
                                    &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
    OK(iso_attention(t->stream, x[Y], x[LSE], x[Q], x[K], x[V], p->scale, &o));
    if (x[DY]) {
        OK(iso_attention_backward_workspace_size(t->stream, &g, x[Y], x[LSE], x[Q], x[K], x[V],
                                                 p->scale, &o, &bytes));
        OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
        OK(iso_attention_backward(t->stream, &g, x[Y], x[LSE], x[Q], x[K], x[V], p->scale, &o));
    }
    for (int which = INPUTS; which < TENSORS; which++)
        p->values[which] = x[which] ? array_values(p->arrays + which) : NULL;
}

static void check(const target *t, shape n, iso_dtype dtype, iso_order order, bool tangled)
{
    problem p = random_problem(t, n, dtype, order, tangled);
    test_case("%s, order %d, q %s, k %s, v %s, mask %s %s, causal %d, window %" PRId64
              ", starts %d, lengths %d, page size %" PRId64,
              iso_dtype_name(dtype), order, describe_view(&p.arrays[Q].view),
              describe_view(&p.arrays[K].view), describe_view(&p.arrays[V].view),
              has(&p, MASK) ? iso_dtype_name(p.arrays[MASK].view.dtype) : "none",
              describe_view(&p.arrays[MASK].view), p.options.causal, p.options.window,
              has(&p, STARTS), has(&p, LENGTHS), p.page_size);
    put_nan_where_no_query_looks(&p);
    run(t, &p);
    if (t->device.kind == ISO_CPU)
        expect_near_the_formula(&p);

    const target host = {.device = cpu, .stream = test_stream(cpu)};
    problem dense = p;
    for (int which = 0; which < TENSORS; which++) {
        const iso_tensor *view = &p.arrays[which].view;
        if (has(&p, which))
            dense.arrays[which] = dense_array_of(&host, view->dtype, view->ndim, view->shape, 0);
    }
    run(&host, &dense);
    for (int which = INPUTS; which < TENSORS; which++)
        if (has(&p, which))
            EXPECT_SAME(p.values[which], dense.values[which], p.arrays[which].count,
                        iso_dtype_size(p.arrays[which].view.dtype));
    test_free_all();
}

static const struct {
    iso_dtype dtype;
    iso_order order;
} kinds[] = {{ISO_BF16, ISO_ORDER_TENSOR_CORE}, {ISO_F16, ISO_ORDER_TENSOR_CORE},
             {ISO_F32, ISO_ORDER_FMA},          {ISO_F64, ISO_ORDER_FMA},
             {ISO_BF16, ISO_ORDER_FMA},         {ISO_F16, ISO_ORDER_FMA}};

static int64_t up_to(int64_t most) { return 1 + random_below(1 + random_below(most)); }

TEST(attention_of_any_views_is_right_and_has_the_same_bits)
{
    for (size_t round = 0; round < (t->emulated ? 18 : 150); round++) {
        const int64_t key_heads = up_to(2);
        const int64_t widest = round % 7 ? 40 : 256;
        shape n = {up_to(t->emulated ? 2 : 3),
                   key_heads * up_to(3),
                   key_heads,
                   up_to(t->emulated || widest > 40 ? 20 : 130),
                   up_to(widest > 40 ? 70 : 400),
                   up_to(widest),
                   up_to(widest)};
        if (round % 5 == 4) { /* the CPU reads whole vectors in place, for a few queries */
            n.queries = up_to(3);
            n.size = 16 * up_to(3);
            n.value_size = 16 * up_to(5);
        }
        n.queries *= round % 17 != 5;
        n.slots *= round % 17 != 8;
        check(t, n, kinds[round % COUNT(kinds)].dtype, kinds[round % COUNT(kinds)].order, true);
    }
}

TEST(attention_over_several_segments_is_right_and_has_the_same_bits)
{
    static const shape shapes[] = {{1, 2, 1, 1, 2300, 5, 3},
                                   {1, 2, 1, 1100, 9, 2, 3},
                                   {2, 4, 2, 14, 3100, 33, 16},
                                   {1, 2, 1, 1200, 1300, 2, 1}};
    const size_t rounds = t->emulated ? 4 : t->device.kind == ISO_CPU ? 18 : 24;
    for (size_t round = 0; round < rounds; round++) {
        const size_t kind = t->emulated ? round / 2 * 2 : round % COUNT(kinds);
        const size_t i = t->emulated ? round % 2 : round < 21 ? round / 7 : 3;
        check(t, shapes[i], kinds[kind].dtype, kinds[kind].order, random_below(2));
    }
}

/* Dense heads of 64 and 128 have kernels of their own on some cards. */
TEST(attention_of_usual_heads_has_the_same_bits_on_a_card)
{
    if (t->device.kind == ISO_CPU || t->emulated)
        test_skip("only a real GPU is quick enough");
    for (size_t round = 0; round < 64; round++) {
        const int64_t size = round / 2 % 2 ? 64 : 128;
        const int64_t key_heads = up_to(2);
        const bool decodes = round / 4 % 2;
        const int64_t queries = decodes          ? up_to(5)
                                : round % 16 < 4 ? 1025 + up_to(300)
                                                 : up_to(500);
        const shape n = {queries > 1024 ? 1 : up_to(3),
                         key_heads * up_to(decodes ? 9 : 3),
                         key_heads,
                         queries,
                         decodes ? up_to(5000) : queries + random_below(2) * up_to(1500),
                         size,
                         size};
        const size_t kind = round % 11 == 10 ? 2 : round % 2;
        check(t, n, kinds[kind].dtype, kinds[kind].order, round % 13 == 12);
    }
}

TEST(attention_refuses_what_it_cannot_do)
{
    const int64_t extents[] = {1, 2, 3, 4};
    const array q = dense_array(t, 4, extents, 0);
    const array y = dense_array(t, 4, extents, 0);
    const array dq = dense_array(t, 4, extents, 0);
    const array lse = dense_array(t, 3, extents, 0);
    const array pages = dense_array_of(t, ISO_I32, 2, extents, 0);
    const iso_tensor *x = &q.view;
    const iso_tensor vast = {x->data, t->device, ISO_F32, 4, {1, 2, INT64_C(1) << 31, 4}, {0}};
    iso_stream *s = t->stream;
    REFUSED(iso_attention(s, &y.view, NULL, x, NULL, x, 1, NULL), ISO_ERR_ARGUMENT, "k is null");
    REFUSED(iso_attention(s, x, NULL, x, x, x, 1, NULL), ISO_ERR_ARGUMENT, "y overlaps q");
    REFUSED(iso_attention(s, &y.view, &y.view, x, x, x, 1, NULL), ISO_ERR_ARGUMENT,
            "lse has shape (1, 2, 3, 4)");
    REFUSED(iso_attention(s, &y.view, NULL, x, &vast, &vast, 1, NULL), ISO_ERR_ARGUMENT,
            "at most 2^30");
    REFUSED(iso_attention(s, &y.view, NULL, x, x, x, INFINITY, NULL), ISO_ERR_ARGUMENT,
            "scale is inf");
    iso_attention_options o = {0};
    REFUSED(iso_attention(s, &y.view, NULL, x, x, x, 1, &o), ISO_ERR_ARGUMENT,
            "options->size is 0");
    o = (iso_attention_options){sizeof o, .window = -1};
    REFUSED(iso_attention(s, &y.view, NULL, x, x, x, 1, &o), ISO_ERR_ARGUMENT, "window is -1");
    o = (iso_attention_options){sizeof o, .order = (iso_order)2};
    REFUSED(iso_attention(s, &y.view, NULL, x, x, x, 1, &o), ISO_ERR_ARGUMENT, "order is 2");

    iso_attention_gradients g = {sizeof g, x, .dq = &dq.view};
    o = (iso_attention_options){sizeof o, .pages = &pages.view};
    REFUSED(iso_attention_backward(s, &g, x, &lse.view, x, x, x, 1, &o), ISO_ERR_ARGUMENT,
            "paged cache");
    REFUSED(iso_attention_backward(s, &g, x, NULL, x, x, x, 1, NULL), ISO_ERR_ARGUMENT,
            "lse is null");
    g.dk = g.dq;
    REFUSED(iso_attention_backward(s, &g, x, &lse.view, x, x, x, 1, NULL), ISO_ERR_ARGUMENT,
            "dq overlaps dk");
    g.dmask = g.dq;
    REFUSED(iso_attention_backward(s, &g, x, &lse.view, x, x, x, 1, NULL), ISO_ERR_ARGUMENT,
            "only a float mask");
    expect_untouched(&y);
    expect_untouched(&dq);
}
