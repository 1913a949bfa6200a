/* The fma order for products too small or too shallow for a tile in shared memory. Each thread
 * reads its own operands from global memory. */
#include "ops/matmul/gpu/task.h"

template <class Sum> DEVICE Sum widened(iso_dtype /*dtype*/, Sum x) { return x; }
DEVICE float widened(iso_dtype dtype, uint16_t x) { return half_first(dtype, x); }

template <int COUNT, class Element>
DEVICE void load_steps(Element (&to)[COUNT], const Element *from, int64_t stride)
{
    constexpr int GROUP = 16 / sizeof(Element);
    if (COUNT >= GROUP && stride == 1 && (uintptr_t)from % 16 == 0) {
        UNROLL
        for (int i = 0; i + GROUP <= COUNT; i += GROUP) {
            const auto group = *(const pack<Element, GROUP> *)(from + i);
            __builtin_memcpy(to + i, &group, sizeof group);
        }
    } else {
        UNROLL
        for (int i = 0; i < COUNT; i++, from += stride)
            to[i] = *from;
    }
}

/* Goes on with a run, COUNT steps at a time, while so many are left. */
template <int COUNT, class Sum, class Element>
DEVICE void take_steps(const iso_matmul_plan &plan, Sum &sum, const Element *&a, const Element *&b,
                       int &left)
{
    NO_UNROLL
    for (; left >= COUNT;
         left -= COUNT, a += COUNT * plan.a.k_stride, b += COUNT * plan.b.k_stride) {
        Element x[COUNT];
        Element y[COUNT];
        load_steps(x, a, plan.a.k_stride);
        load_steps(y, b, plan.b.k_stride);
        UNROLL
        for (int i = 0; i < COUNT; i++)
            sum = v_fma(widened(plan.dtype, x[i]), widened(plan.dtype, y[i]), sum);
    }
}

/* A task is one element. A thread makes one of its runs at a time, and the first adds them up. */
template <class Sum, class Element> DEVICE void dots(const gpu_matmul_args &args)
{
    SHARED Sum runs[GPU_THREADS];
    const iso_matmul_plan &plan = args.plan;
    uint32_t way = thread_id();
    const uint32_t place = take_digit(way, args.block_tasks);
    const task t =
        find_task<1, 1, 1>(args, ((uint32_t)args.first + block_id()) * args.block_tasks + place);
    Sum panel = t.depth ? sum_identity<Sum> : 0;
    for (int done = 0; done < greatest_depth(args); done += (int)args.ways * MATMUL_RUN) {
        const int k = done + (int)way * MATMUL_RUN;
        int left = way < args.ways ? length_within(k, t.depth, MATMUL_RUN) : 0;
        Sum sum = sum_identity<Sum>;
        if (left) {
            const Element *a = (const Element *)plan.a.data + t.a + k * plan.a.k_stride;
            const Element *b = (const Element *)plan.b.data + t.b + k * plan.b.k_stride;
            sum = 0;
            take_steps<16 / sizeof(Sum) * BATCH_LONG(8)>(plan, sum, a, b, left);
            take_steps<16 / sizeof(Element)>(plan, sum, a, b, left);
            take_steps<1>(plan, sum, a, b, left);
        }
        panel += sum;
        if (args.ways == 1)
            continue;
        barrier();
        runs[thread_id()] = sum;
        barrier();
        for (uint32_t other = 1; !way && other < args.ways; other++)
            panel += runs[other * args.block_tasks + place];
    }
    if (t.rows && !way)
        store_sum(args, t, 0, 0, panel);
}

/* A task is a few rows of one column, and has only one run. */
template <class Sum, class Element> DEVICE void shallow(const gpu_matmul_args &args)
{
    constexpr int ROWS = GPU_SHALLOW_ROWS;
    const iso_matmul_plan &plan = args.plan;
    const task t = find_task<ROWS, 1, 1>(args, ((uint32_t)args.first + block_id()) * GPU_THREADS +
                                                   thread_id());
    const Element *a = (const Element *)plan.a.data + t.a;
    const Element *b = (const Element *)plan.b.data + t.b;
    pack<Sum, ROWS> sums = {};
    UNROLL_BY_2
    for (int k = 0; k < t.depth; k++, a += plan.a.k_stride, b += plan.b.k_stride) {
        const Sum y = widened(plan.dtype, *b);
        UNROLL
        for (int i = 0; i < ROWS; i++)
            sums.v[i] = v_fma(widened(plan.dtype, i < t.rows ? a[i * plan.a.stride] : Element()), y,
                              sums.v[i]);
    }
    if (keeps_sums(args)) {
        const target<Sum> to = target_of<Sum>(args, t);
        UNROLL
        for (int i = 0; i < ROWS; i++)
            if (i < t.rows)
                to.corner[i * to.down] = v_canonical(sums.v[i]);
        return;
    }
    NO_UNROLL
    for (int i = 0; i < t.rows; i++)
        store_sum(args, t, i, 0, shift_in(sums, Sum(0)));
}

#define DEFINE(type, Sum)                                                                          \
    KERNEL(matmul_dots_##type, gpu_matmul_args, 2) { dots<Sum, element_##type>(args); }            \
    KERNEL(matmul_shallow_##type, gpu_matmul_args, 4) { shallow<Sum, element_##type>(args); }

DEFINE(halves, float)
DEFINE(F32, float)
DEFINE(F64, double)
