/* The kernels of the draws that have no recipe, for random integers of DRAW_BITS bits. A team takes
 * one piece of one run, as in random.cu. */
#include "gpu/kernels/elements.h"
#include "ops/random/formulas/elements.h"
#include "ops/random/gpu/draw_arguments.h"
#include "ops/random/gpu/rng_cell.h"

#include "ops/random/formulas/continuous.h"
#if DRAW_BITS == 64
#include "ops/random/formulas/counts.h"
#endif

constexpr bool WIDE = DRAW_BITS == 64;
constexpr int VALUES = 128 / DRAW_BITS;

/* ---- Parameters and values ---- */

template <class T>
constexpr iso_dtype dtype_of = sizeof(T) == 4 ? ISO_F32
                               : T(0.5)       ? ISO_F64
                                              : ISO_I64;

/* A parameter of any dtype, as a float, a double or 64 bits of an integer. */
template <class T> DEVICE T parameter_as(iso_dtype dtype, uint64_t bits)
{
    if constexpr (dtype_of<T> == ISO_I64) {
        return integer_of(dtype, bits);
    } else {
        if (iso_is_float(dtype))
            return (T)double_of(dtype, bits);
        return dtype == ISO_U64 ? (T)bits : (T)(int64_t)integer_of(dtype, bits);
    }
}

/* Reads one parameter along a run. */
template <class T> struct reader {
    const char *data;
    int64_t stride;
    iso_dtype dtype; /* 0 for a number */
    T number;

    MEMBER reader(const iso_parameter &p, const void *array, int64_t offset, int64_t step)
        : data((const char *)array + (p.is_array ? offset * dtype_bytes(p.dtype) : 0)),
          stride(step), dtype(p.is_array ? p.dtype : iso_dtype()),
          number(parameter_as<T>(dtype_of<T> == ISO_I64 ? ISO_I64 : ISO_F64, p.bits))
    {
    }

    /* The usual dtypes load all the values before any is used. */
    template <int COUNT> MEMBER pack<T, COUNT> at(const pack<int64_t, COUNT> &elements) const
    {
        pack<T, COUNT> values;
        UNROLL
        for (int i = 0; i < COUNT; i++)
            values.v[i] = number;
        if (dtype == dtype_of<T>) {
            UNROLL
            for (int i = 0; i < COUNT; i++)
                values.v[i] = ((const T *)data)[elements.v[i] * stride];
        } else if (dtype_of<T> == ISO_F64 && dtype == ISO_F32) {
            UNROLL
            for (int i = 0; i < COUNT; i++)
                values.v[i] = (T)((const float *)data)[elements.v[i] * stride];
        } else if (dtype) {
            const int size = dtype_bytes(dtype);
            pack<int64_t, COUNT> left = elements;
            NO_UNROLL
            for (int i = 0; i < COUNT; i++) {
                const char *from = data + shift_in<int64_t>(left, 0) * stride * size;
                shift_in(values, parameter_as<T>(dtype, load_bits(from, size)));
            }
        }
        return values;
    }

    MEMBER T at(int64_t element) const { return at<1>({{element}}).v[0]; }
};

DEVICE vuint stored_bits(iso_dtype dtype, real y)
{
    return is_short(dtype) ? half_pack_canonical(dtype, (float)y, 0) : v_bits(y);
}

/* All of a block's values, aligned to their whole size. */
DEVICE void store_together(char *y, int size, pack<vuint, VALUES> values)
{
    const vuint *v = values.v;
    if (size * VALUES == 16)
        store_quad((float *)y, same_bits<quad>(values));
    else if constexpr (WIDE)
        *(uint64_t *)y = v_wide(v_low(v[0]), v_low(v[1]));
    else if (size == 2)
        *(uint64_t *)y = v_wide(v[0] | v[1] << 16, v[2] | v[3] << 16);
    else
        *(uint32_t *)y = v[0] | v[1] << 8 | v[2] << 16 | v[3] << 24;
}

/* Those of a block's values that lie within the run, which starts at y. */
DEVICE void store_apart(const gpu_draw_args &args, char *y, int64_t first,
                        pack<vuint, VALUES> values)
{
    const int size = dtype_bytes(args.plan.dtype);
    NO_UNROLL
    for (int64_t element = first; element < first + VALUES; element++) {
        const vuint value = shift_in<vuint>(values, 0);
        if ((uint64_t)element < (uint64_t)args.run)
            store_bits(y + element * args.plan.base.layout.dims[0].y * size, size, value);
    }
}

/* ---- Pieces ---- */

struct piece {
    iso_dim at;          /* the offsets of the run's first element */
    iso_rng_state state; /* that `index` counts from */
    uint64_t index;      /* of the run's first element */
    int64_t first;       /* the thread's first block or value, within the run */
};

template <class T> DEVICE reader<T> reader_of(const iso_draw_plan &plan, const piece &p, int k)
{
    const iso_layout &layout = plan.base.layout;
    return {plan.parameters[k], layout.data[DRAW_FIRST + k], p.at.strides[DRAW_FIRST + k],
            layout.dims[0].strides[DRAW_FIRST + k]};
}

DEVICE piece find(const gpu_draw_args &args, iso_rng_state found, uint64_t thread)
{
    const iso_random_plan &base = args.plan.base;
    const uint64_t number = args.team > 1 ? thread / 32 : thread;
    const uint64_t run = number < (uint64_t)args.pieces ? 0 : number / args.pieces;
    piece p;
    p.at = iso_layout_offsets(&base.layout, ISO_MAX_OPERANDS, (int64_t)run * args.run);
    p.index = (uint64_t)(base.first + p.at.x);
    p.state = base.cell ? found : state_of_row(&base.keyed, &p.index);
    p.first = (int64_t)((number - run * args.pieces) * args.iterations * args.team +
                        (thread & (args.team - 1)));
    return p;
}

DEVICE pack<vuint, VALUES> words_at(uint64_t key, uint64_t position, uint32_t high)
{
    const philox_words block = philox(philox_counter(position, high), key);
    return same_bits<pack<vuint, VALUES>>(block);
}

/* ---- A block at a time ---- */

template <iso_dist DIST>
using parameter_type =
    typename choice<DIST == ISO_DIST_UNIFORM || DIST == ISO_DIST_BERNOULLI, double, real>::type;

/* A block's words, or for a normal or a lognormal the bits of its standard normals. */
template <iso_dist DIST> DEVICE pack<vuint, VALUES> inputs_at(uint64_t key, uint64_t position)
{
    pack<vuint, VALUES> inputs = words_at(key, position, 0);
    UNROLL
    for (int i = 0; (DIST == ISO_DIST_NORMAL || DIST == ISO_DIST_LOGNORMAL) && i < VALUES; i += 2) {
        const vreal_pair z = philox_normals(inputs.v[i], inputs.v[i + 1]);
        inputs.v[i] = v_bits(z.first);
        inputs.v[i + 1] = v_bits(z.second);
    }
    return inputs;
}

template <iso_dist DIST>
DEVICE vuint value_from(const iso_draw_plan &plan, site at, vuint word, parameter_type<DIST> a,
                        parameter_type<DIST> b, int64_t offset)
{
    const iso_dtype dtype = plan.dtype;
    if constexpr (DIST == ISO_DIST_UNIFORM) {
        const pair_f32 narrow = narrow_bounds(a, b);
        return stored_bits(dtype, uniform_value(dtype, word, WIDE ? (real)a : narrow.first,
                                                WIDE ? (real)b : narrow.second));
    } else if constexpr (DIST == ISO_DIST_NORMAL) {
        return stored_bits(dtype, normal_value(dtype, v_float(word), a, b));
    } else if constexpr (DIST == ISO_DIST_LOGNORMAL) {
        return stored_bits(dtype, lognormal_value(dtype, v_float(word), a, b));
    } else if constexpr (DIST == ISO_DIST_EXPONENTIAL) {
        return stored_bits(dtype, exponential_value(dtype, word, a));
    } else if constexpr (DIST == ISO_DIST_BERNOULLI) {
        return bernoulli_value(at, (uint32_t)word, a);
    } else if constexpr (DIST == ISO_DIST_PERMUTATION) {
        return swap_value(at, (uint32_t)word, (uint32_t)offset, (uint32_t)plan.length);
    } else {
        const uint64_t *sums = (const uint64_t *)plan.base.layout.data[DRAW_FIRST] + offset;
        const uint64_t total = sums[plan.length - 1];
        const uint64_t share = choice_share(total, word);
        uint64_t first = 0;
        NO_UNROLL
        for (auto left = (uint64_t)plan.length; left > 1; left -= left / 2)
            first = choice_step(sums, first, left, share);
        return total ? (vuint)first : ~vuint();
    }
}

template <iso_dist DIST> DEVICE void fill_blocks(const gpu_draw_args &args, const piece &p)
{
    using T = parameter_type<DIST>;
    const iso_draw_plan &plan = args.plan;
    const iso_dim &step = plan.base.layout.dims[0];
    const int size = dtype_bytes(plan.dtype);
    constexpr bool TAKES_OFFSET = DIST == ISO_DIST_CHOICE || DIST == ISO_DIST_PERMUTATION;
    reader<T> a = reader_of<T>(plan, p, 0);
    reader<T> b = reader_of<T>(plan, p, 1);
    if (TAKES_OFFSET)
        a.dtype = b.dtype = iso_dtype();
    uint64_t position = p.state.position + p.index / VALUES + p.first;
    int64_t first = p.first * VALUES - (int64_t)(p.index % VALUES);
    char *y = (char *)plan.base.layout.y + p.at.y * size;
    NO_UNROLL
    for (uint32_t left = args.iterations; left && first < args.run;
         left--, position += args.team, first += (int64_t)args.team * VALUES) {
        pack<int64_t, VALUES> elements;
        UNROLL
        for (int i = 0; i < VALUES; i++)
            elements.v[i] = first + i < 0 ? 0 : first + i < args.run ? first + i : args.run - 1;
        const pack<T, VALUES> firsts = a.at(elements);
        const pack<T, VALUES> seconds = b.at(elements);
        pack<vuint, VALUES> values = inputs_at<DIST>(p.state.key, position);
        UNROLL
        for (int i = 0; i < VALUES; i++)
            values.v[i] = value_from<DIST>(
                plan, {p.state.key, position, (uint32_t)i}, values.v[i], firsts.v[i], seconds.v[i],
                p.at.strides[DRAW_FIRST] + elements.v[i] * step.strides[DRAW_FIRST]);
        if (args.aligned && first + VALUES <= args.run)
            store_together(y + first * size, size, values);
        else
            store_apart(args, y, first, values);
    }
}

/* ---- A plain draw: see gpu_draw_args ---- */

template <iso_dist DIST>
DEVICE vuint plain_value(iso_dtype dtype, site at, vuint word, real a, real b)
{
    if constexpr (DIST == ISO_DIST_UNIFORM) {
        return v_bits(uniform_value(dtype_of<real>, word, a, b));
    } else if constexpr (DIST == ISO_DIST_NORMAL) {
        return v_bits(normal_value(dtype_of<real>, v_float(word), a, b));
    } else if constexpr (DIST == ISO_DIST_LOGNORMAL) {
        return v_bits(valid_lognormal(dtype, v_float(word), a, b));
    } else if constexpr (DIST == ISO_DIST_EXPONENTIAL) {
        return v_bits(valid_exponential(dtype, word, a));
    } else {
        const float rest = short_rest((uint32_t)word, (float)a);
        return v_rare(rest > 0 && rest < 1) ? bernoulli_value(at, (uint32_t)word, a) : rest >= 1;
    }
}

/* Block number `block` of the thread's, whose position is `position`. */
template <iso_dist DIST>
DEVICE void fill_plain_block(const iso_draw_plan &plan, const piece &p, const reader<real> *readers,
                             uint64_t position, uint32_t block)
{
    using reals = pack<real, VALUES>;
    constexpr bool HAS_ARRAYS = !GPU_PLAIN_NUMBERS(DIST);
    constexpr int SIZE = DIST == ISO_DIST_BERNOULLI ? 1 : sizeof(real);
    const iso_dtype dtype = plan.dtype;
    reals given[2];
    UNROLL
    for (int k = 0; k < 2; k++) {
        UNROLL
        for (real &each : given[k].v)
            each = readers[k].number;
        if (HAS_ARRAYS && readers[k].dtype)
            given[k] = load_global((const reals *)readers[k].data + p.first + block);
    }
    pack<vuint, VALUES> values = inputs_at<DIST>(p.state.key, position);
    UNROLL
    for (uint32_t i = 0; i < VALUES; i++)
        values.v[i] = plain_value<DIST>(dtype, {p.state.key, position, i}, values.v[i],
                                        given[0].v[i], given[1].v[i]);
    const int64_t first = p.at.y + p.first * VALUES;
    if constexpr (!WIDE && !HAS_ARRAYS) {
        if (is_short(dtype)) {
            const auto x = same_bits<pack<float, 4>>(values);
            ((uint64_t *)((uint16_t *)plan.base.layout.y + first))[block] =
                v_wide(half_pack(dtype, x.v[0], x.v[1]), half_pack(dtype, x.v[2], x.v[3]));
            return;
        }
    }
    store_together((char *)plan.base.layout.y + first * SIZE + (size_t)block * VALUES * SIZE, SIZE,
                   values);
}

/* Does nothing, and gives false, unless the thread's blocks are all whole and their positions share
 * their high word. Blocks that are unrolled together share the work on that word and on the key. */
template <iso_dist DIST> DEVICE bool fill_plain(const gpu_draw_args &args, const piece &p)
{
    constexpr uint32_t UNROLLED = GPU_PLAIN_NUMBERS(DIST) ? GPU_PLAIN_BLOCKS : 1;
    const uint64_t position = p.state.position + p.index / VALUES + p.first;
    const uint32_t last = 32 * (args.iterations - 1);
    if (!args.plain || (p.first + last + 1) * VALUES > args.run ||
        v_low(position) > UINT32_MAX - last)
        return false;
    const reader<real> readers[] = {reader_of<real>(args.plan, p, 0),
                                    reader_of<real>(args.plan, p, 1)};
    NO_UNROLL
    for (uint32_t first = 0; first <= last; first += 32 * UNROLLED) {
        UNROLL_LONG
        for (uint32_t i = 0; i < UNROLLED; i++) {
            const uint32_t block = first + 32 * i;
            fill_plain_block<DIST>(args.plan, p, readers,
                                   v_wide(v_low(position) + block, v_high(position)), block);
        }
    }
    return true;
}

/* ---- A value at a time ---- */

DEVICE gamma_proposal propose(gamma_shape shape, const vuint *words)
{
    return propose_gamma(shape, quantile_of(words[0], quantile_depth(words[0])), words[1]);
}

/* Each of these holds one element's parameters. `attempt` tells whether it has set the value. */
template <iso_dist DIST> struct sampler;

template <> struct sampler<ISO_DIST_GAMMA> {
    using first_type = real;
    using second_type = real;
    gamma_shape shape;
    gamma_setup setup;

    MEMBER void prepare(real alpha, real scale)
    {
        shape = gamma_shape_of(alpha);
        setup = prepare_gamma(alpha, scale);
    }
    MEMBER bool attempt(const iso_draw_plan &plan, site at, uint32_t number, uint64_t &value) const
    {
        const real y = gamma_value(plan.dtype, &setup,
                                   propose(shape, words_at(at.key, at.position, number).v));
        value = stored_bits(plan.dtype, y);
        return y != REJECTED;
    }
};

template <> struct sampler<ISO_DIST_BETA> {
    using first_type = real;
    using second_type = real;
    gamma_shape shapes[2];
    beta_setup setup;

    MEMBER void prepare(real a, real b)
    {
        shapes[0] = gamma_shape_of(a);
        shapes[1] = gamma_shape_of(b);
        setup = prepare_beta(a, b);
    }
    MEMBER bool attempt(const iso_draw_plan &plan, site at, uint32_t number, uint64_t &value) const
    {
        const auto first = words_at(at.key, at.position, WIDE ? 2 * number : number);
        const auto last = WIDE ? words_at(at.key, at.position, 2 * number + 1) : first;
        const real y = beta_value(plan.dtype, &setup, propose(shapes[0], first.v),
                                  propose(shapes[1], last.v + VALUES - 2));
        value = stored_bits(plan.dtype, y);
        return y != REJECTED;
    }
};

template <> struct sampler<ISO_DIST_INTEGERS> {
    using first_type = uint64_t;
    using second_type = uint64_t;
    uint64_t low, high;

    MEMBER void prepare(uint64_t first, uint64_t second)
    {
        low = first;
        high = second;
    }
    MEMBER bool attempt(const iso_draw_plan &plan, site at, uint32_t /*number*/,
                        uint64_t &value) const
    {
        value = integer_value(&plan, WIDE, at, word_at(at, WIDE, 0), low, high);
        return true;
    }
};

#if DRAW_BITS == 64
template <bool BINOMIAL> struct count_sampler {
    using first_type = typename choice<BINOMIAL, uint64_t, double>::type;
    using second_type = double;
    count_setup setup;

    MEMBER void prepare(first_type first, double p)
    {
        if constexpr (BINOMIAL)
            setup = prepare_binomial(first, p);
        else
            setup = prepare_poisson(first);
    }
    MEMBER bool attempt(const iso_draw_plan & /*plan*/, site at, uint32_t number,
                        uint64_t &value) const
    {
        value = attempt_count(BINOMIAL, &setup, words_at(at.key, at.position, number).v);
        return value != REJECTED_COUNT;
    }
};

template <> struct sampler<ISO_DIST_POISSON> : count_sampler<false> {
};
template <> struct sampler<ISO_DIST_BINOMIAL> : count_sampler<true> {
};
#endif

DEVICE int64_t end_of(const gpu_draw_args &args, const piece &p)
{
    const int64_t end = p.first + (int64_t)args.iterations * args.team;
    return end < args.run ? end : args.run;
}

DEVICE site site_of(const iso_draw_plan &plan, iso_dist dist, const piece &p, int64_t element)
{
    const uint64_t index = p.index + element;
    const int bits = iso_position_bits(dist, plan.dtype);
    return {p.state.key, p.state.position + (index >> bits), (uint32_t)index % (1U << bits)};
}

/* A thread goes on to its next value as soon as an attempt is accepted, so none waits for another.
 */
template <iso_dist DIST> DEVICE void fill_values(const gpu_draw_args &args, const piece &p)
{
    const iso_draw_plan &plan = args.plan;
    const int size = WIDE ? 8 : dtype_bytes(plan.dtype);
    const auto a = reader_of<typename sampler<DIST>::first_type>(plan, p, 0);
    const auto b = reader_of<typename sampler<DIST>::second_type>(plan, p, 1);
    const int64_t end = end_of(args, p);
    const int64_t stride = plan.base.layout.dims[0].y;
    char *y = (char *)plan.base.layout.y + (p.at.y + p.first * stride) * size;
    sampler<DIST> s = {};
    bool is_stale = true;
    uint32_t number = 0;
    NO_UNROLL
    for (int64_t element = p.first; element < end;) {
        if (is_stale)
            s.prepare(a.at(element), b.at(element));
        uint64_t value = 0;
        const bool accepted = s.attempt(plan, site_of(plan, DIST, p, element), number, value);
        if (accepted) {
            store_bits(y, size, value);
            y += stride * size * args.team;
            element += args.team;
        }
        number = accepted ? 0 : number + 1;
        is_stale = accepted && (a.dtype || b.dtype);
    }
}

/* For any float dtype. */
DEVICE void fill_truncated(const gpu_draw_args &args, const piece &p)
{
    const iso_draw_plan &plan = args.plan;
    const iso_layout &layout = plan.base.layout;
    const int size = dtype_bytes(plan.dtype);
    const int64_t end = end_of(args, p);
    NO_UNROLL
    for (int64_t element = p.first; element < end; element += args.team) {
        const int64_t number =
            p.at.strides[DRAW_NUMBER] + element * layout.dims[0].strides[DRAW_NUMBER];
        const iso_dim cuts = iso_layout_offsets(&plan.cuts, 2, plan.cuts.count ? number : 0);
        pack<int64_t, DRAW_PARAMETERS> offsets = {
            {p.at.strides[DRAW_FIRST] + element * layout.dims[0].strides[DRAW_FIRST],
             p.at.strides[DRAW_SECOND] + element * layout.dims[0].strides[DRAW_SECOND],
             cuts.strides[0], cuts.strides[1]}};
        pack<double, DRAW_PARAMETERS> given = {};
        NO_UNROLL
        for (int k = 0; k < DRAW_PARAMETERS; k++) {
            const void *data = k < 2 ? layout.data[DRAW_FIRST + k] : plan.cuts.data[k - 2];
            shift_in(
                given,
                reader<double>(plan.parameters[k], data, shift_in<int64_t>(offsets, 0), 0).at(0));
        }
        const uint64_t word =
            word_at(site_of(plan, ISO_DIST_TRUNCATED_NORMAL, p, element), size == 8, 0);
        const double y =
            truncated_value(&plan, word, given.v[0], given.v[1], given.v[2], given.v[3]);
        store_bits((char *)layout.y + (p.at.y + element * layout.dims[0].y) * size, size,
                   bits_from_double(plan.dtype, y));
    }
}

template <iso_dist DIST> DEVICE void fill_piece(const gpu_draw_args &args, const piece &p)
{
    if constexpr (DIST == ISO_DIST_TRUNCATED_NORMAL) {
        fill_truncated(args, p);
    } else if constexpr (!GPU_DRAWS_BLOCKS(DIST)) {
        fill_values<DIST>(args, p);
    } else {
        if constexpr (DIST != ISO_DIST_CHOICE && DIST != ISO_DIST_PERMUTATION)
            if (fill_plain<DIST>(args, p))
                return;
        fill_blocks<DIST>(args, p);
    }
}

/* The kernels that would spill at three blocks to a multiprocessor get two. */
#define RESIDENT(dist)                                                                             \
    (WIDE && ((dist) == ISO_DIST_BETA || (dist) == ISO_DIST_BINOMIAL ||                            \
              (dist) == ISO_DIST_TRUNCATED_NORMAL)                                                 \
         ? 2                                                                                       \
         : 3)

#define DEFINE(X, dist, bits)                                                                      \
    KERNEL(draw_##dist##_##bits, gpu_draw_args, RESIDENT(ISO_DIST_##dist))                         \
    {                                                                                              \
        const iso_random_plan &base = args.plan.base;                                              \
        const iso_rng_state found =                                                                \
            base.cell ? starting_state(base, args.reserved, false) : iso_rng_state{};              \
        for (uint64_t thread = (uint64_t)block_id() * GPU_THREADS + thread_id();                   \
             thread < (uint64_t)args.threads; thread += (uint64_t)args.blocks * GPU_THREADS)       \
            fill_piece<ISO_DIST_##dist>(args, find(args, found, thread));                          \
    }
