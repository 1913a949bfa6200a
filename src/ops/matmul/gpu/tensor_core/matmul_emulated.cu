/* The tensor-core order on a GPU whose own matrix units step in another way.
 *
 * A thread has one column of a tile, and every fourth row. a's values are widened once, beside
 * their exponents, and all lanes of a warp read the same ones. */
#include "math/tensor_core.h"
#include "ops/matmul/gpu/result.h"
#include "ops/matmul/gpu/tensor_core/tiles.h"

enum { HEIGHT = GPU_EMULATED_HEIGHT, WIDTH = GPU_EMULATED_WIDTH, DEPTH = 64 };
enum { STEP = TENSOR_CORE_STEP, ROW_STEP = GPU_THREADS / WIDTH, B_PITCH = WIDTH + 2 };

struct alignas(16) stage {
    float a_values[HEIGHT][DEPTH];
    int a_exponents[HEIGHT][DEPTH];
    uint16_t a[HEIGHT][DEPTH];
    uint16_t b[DEPTH][B_PITCH];
};

/* Calls put(index along the side, k, bits), with zeros past `count` and `depth`. */
template <int EXTENT, class Put>
DEVICE void read_side(const iso_matmul_side &side, int64_t offset, int count, int depth, Put put)
{
    const bool along_k = side.k_stride == 1;
    for (int n = (int)thread_id(); n < EXTENT * DEPTH; n += GPU_THREADS) {
        const int i = along_k ? n / DEPTH : n % EXTENT;
        const int k = along_k ? n % DEPTH : n / EXTENT;
        const bool within = i < count && k < depth;
        put(i, k,
            within ? ((const uint16_t *)side.data)[offset + i * side.stride + k * side.k_stride]
                   : (uint16_t)0);
    }
}

/* One step from k, for each of a thread's rows. */
DEVICE void step(iso_dtype dtype, const stage &s, int k, int rows, float (&sums)[HEIGHT][WIDTH])
{
    const uint32_t column = thread_id() % WIDTH;
    float b_values[STEP];
    int b_exponents[STEP];
    UNROLL
    for (int i = 0; i < STEP; i++) {
        b_values[i] = tensor_core_value(dtype, s.b[k + i][column]);
        b_exponents[i] = tensor_core_exponent(dtype, b_values[i]);
    }
    NO_UNROLL
    for (int row = (int)thread_id() / WIDTH; row < rows; row += ROW_STEP) {
        float &sum = sums[row][column];
        int top = tensor_core_exponent(ISO_F32, sum);
        UNROLL
        for (int i = 0; i < STEP; i++) {
            const int exponent = s.a_exponents[row][k + i] + b_exponents[i];
            top = exponent > top ? exponent : top;
        }
        if (!tensor_core_is_ordinary(top)) {
            sum = tensor_core_step(dtype, &s.a[row][k], 1, &s.b[k][column], B_PITCH, sum);
            continue;
        }
        int32_t products = 0;
        UNROLL
        for (int i = 0; i < STEP; i++)
            products += tensor_core_cut(s.a_values[row][k + i] * b_values[i], top);
        sum = tensor_core_finish(products, sum, top);
    }
}

KERNEL(matmul_emulated, gpu_tensor_args, 2)
{
    SHARED stage s;
    SHARED float sums[HEIGHT][WIDTH];
    const iso_matmul_plan &plan = args.plan;
    const int first_row = (int)thread_id() / WIDTH;
    const int column = (int)thread_id() % WIDTH;
    tile t = {};
    for (tile_walk walk(args, block_id()); walk.next(t);) {
        const iso_dim at = tile_offsets(args, t);
        for (int row = first_row; row < t.rows; row += ROW_STEP)
            sums[row][column] = 0;
        for (int done = 0; done < t.depth; done += DEPTH) {
            barrier();
            read_side<HEIGHT>(plan.a, at.strides[BATCH_A] + done * plan.a.k_stride, t.rows,
                              t.depth - done, [&](int row, int k, uint16_t bits) {
                                  s.a[row][k] = bits;
                                  s.a_values[row][k] = tensor_core_value(plan.dtype, bits);
                                  s.a_exponents[row][k] =
                                      tensor_core_exponent(plan.dtype, s.a_values[row][k]);
                              });
            read_side<WIDTH>(plan.b, at.strides[BATCH_B] + done * plan.b.k_stride, t.columns,
                             t.depth - done,
                             [&](int i, int k, uint16_t bits) { s.b[k][i] = bits; });
            barrier();
            NO_UNROLL
            for (int k = 0; column < t.columns && k < DEPTH && done + k < t.depth; k += STEP)
                step(plan.dtype, s, k, t.rows, sums);
        }
        for (int row = first_row; column < t.columns && row < t.rows; row += ROW_STEP)
            store_result(
                plan, at.strides[BATCH_C] + row * plan.a.c_stride + column * plan.b.c_stride,
                at.strides[BATCH_BIAS] + row * plan.a.bias_stride + column * plan.b.bias_stride,
                sums[row][column]);
    }
}
