/* A buffer holds a patch densely, in strips. A strip is what a tile's vectors lie along: the places
 * of one row, or else one place of all the rows. */
#include "cpu/kernels/rows_move.h"

#include "cpu/kernels/convert.h"
#include "cpu/kernels/halves.h"

/* An operand's part of a patch. The strides count elements. */
typedef struct strips {
    char *at;
    int64_t length, count;
    int64_t stride, pitch; /* within a strip, and between strips */
    bool whole;            /* false if the patch passes the end of the row's fastest axis */
} strips;

static strips strips_of(const row_patch *p, int k)
{
    const iso_rows *plan = p->plan;
    const int64_t across = plan->rows.dims[0].strides[k];
    const int64_t along = plan->row.dims[0].strides[k];
    char *at =
        (char *)((uintptr_t)plan->rows.data[k] +
                 (uintptr_t)((p->origin[k] + p->at.offsets[k]) * dtype_bytes(plan->dtypes[k])));
    const bool whole = cursor_run(&p->at, p->count) == p->count;
    return p->along ? (strips){at, p->count, p->rows, along, across, whole}
                    : (strips){at, p->rows, p->count, across, along, whole};
}

static bool is_unit(strips s) { return s.whole && (s.stride == 1 || s.length == 1); }

static row_grid grid_of(const row_patch *p, const void *at, int64_t vector_bytes,
                        int64_t pitch_bytes)
{
    return p->along ? (row_grid){(uintptr_t)at, pitch_bytes, vector_bytes}
                    : (row_grid){(uintptr_t)at, vector_bytes, pitch_bytes};
}

static int64_t lane_bytes(const iso_rows *plan) { return dtype_bytes(plan->as[1]); }

row_grid PER_ISA(iso_cpu_locate_patch)(const row_patch *patch, int k)
{
    const strips s = strips_of(patch, k);
    const int64_t size = dtype_bytes(patch->plan->dtypes[k]);
    const int64_t lanes = lane_bytes(patch->plan) == 4 ? LANES : LANES / 2;
    return grid_of(patch, s.at, lanes * s.stride * size, s.pitch * size);
}

/* To narrow a float, its NaNs must be canonical. */
static void convert(void *to, iso_dtype to_dtype, const void *from, iso_dtype dtype, int64_t count)
{
    if (dtype == to_dtype)
        memcpy(to, from, (size_t)(count * dtype_bytes(dtype)));
    else if (dtype == ISO_BF16 && to_dtype == ISO_F32)
        convert_halves(to, from, ISO_BF16, true, count);
    else if (dtype == ISO_F16 && to_dtype == ISO_F32)
        convert_halves(to, from, ISO_F16, true, count);
    else if (dtype == ISO_F32 && to_dtype == ISO_BF16)
        convert_halves(to, from, ISO_BF16, false, count);
    else if (dtype == ISO_F32 && to_dtype == ISO_F16)
        convert_halves(to, from, ISO_F16, false, count);
    else
        PER_ISA(iso_cpu_convert)(to, to_dtype, from, dtype, count);
}

static void exchange(char *dense, char *memory, int64_t stride, int64_t count, int64_t size,
                     bool stores)
{
    if (stores)
        copy_elements(memory, stride, dense, 1, count, size);
    else
        copy_elements(dense, 1, memory, stride, count, size);
}

/* Gathers the elements as they are, or scatters them. */
static void move_elements(const row_patch *p, int k, strips s, char *dense, bool stores)
{
    const int64_t size = dtype_bytes(p->plan->dtypes[k]);
    cursor at = p->at;
    for (int64_t done = 0, run = 0, places = p->along ? s.length : s.count; done < places;
         done += run) {
        run = cursor_run(&at, places - done);
        char *first = s.at + (at.offsets[k] - p->at.offsets[k]) * size;
        for (int64_t i = 0; i < (p->along ? s.count : run); i++)
            exchange(dense + (p->along ? i * s.length + done : (done + i) * s.length) * size,
                     first + i * s.pitch * size, s.stride, p->along ? run : s.length, size, stores);
        cursor_advance(&at, run);
    }
}

/* Between an operand and a buffer of the operator's lanes. */
static void move_strips(const row_patch *p, int k, strips s, char *buffer, bool stores)
{
    const iso_dtype dtype = p->plan->dtypes[k];
    const iso_dtype as = p->plan->as[k];
    row_buffer elements;
    const bool gathers = !is_unit(s);
    if (gathers && dtype == as) {
        move_elements(p, k, s, buffer, stores);
        return;
    }
    const bool is_dense = gathers || s.pitch == s.length;
    const int64_t length = is_dense ? s.length * s.count : s.length;
    if (gathers && !stores)
        move_elements(p, k, s, (char *)elements, false);
    for (int64_t i = 0; i < (is_dense ? 1 : s.count); i++, buffer += length * dtype_bytes(as)) {
        char *own = gathers ? (char *)elements : s.at + i * s.pitch * dtype_bytes(dtype);
        if (stores)
            convert(own, dtype, buffer, as, length);
        else
            convert(buffer, as, own, dtype, length);
    }
    if (gathers && stores)
        move_elements(p, k, s, (char *)elements, true);
}

/* Across rows, the operator reads whole vectors, and a step reads only one weight. */
static bool is_in_place(const row_patch *patch, int k, strips s)
{
    const iso_rows *plan = patch->plan;
    if (plan->dtypes[k] != plan->as[k] && !(k < ROW_FIRST_EXTRA && patch->halves))
        return false;
    if (k >= ROW_FIRST_EXTRA)
        return s.whole && (plan->row.dims[0].strides[k] == 1 || !patch->along);
    return is_unit(s) && (patch->along || s.length * lane_bytes(plan) % (int64_t)sizeof(vf32) == 0);
}

bool PER_ISA(iso_cpu_reads_in_place)(const row_patch *patch, int k)
{
    return is_in_place(patch, k, strips_of(patch, k));
}

/* All rows share weights, so a tile has them once. */
static row_grid read_weights(const row_patch *patch, int k, strips s, vf32 *buffer)
{
    const iso_rows *plan = patch->plan;
    const int64_t size = lane_bytes(plan);
    const int64_t stride = plan->row.dims[0].strides[k];
    if (is_in_place(patch, k, s))
        return (row_grid){(uintptr_t)s.at, 0, stride * size};
    if (plan->dtypes[k]) {
        row_patch one = *patch;
        one.along = true;
        move_strips(&one, k, (strips){s.at, patch->count, 1, stride, 0, s.whole}, (char *)buffer,
                    false);
    }
    const float absent = k == ROW_FIRST_EXTRA ? 1 : -0.0F;
    for (int64_t i = 0; !plan->dtypes[k] && i < ceil_div(patch->count * size, sizeof(vf32)); i++)
        buffer[i] = size == 4 ? v_splat_f32(absent) : (vf32)v_splat_f64(absent);
    return (row_grid){(uintptr_t)buffer, 0, size};
}

row_grid PER_ISA(iso_cpu_read_patch)(const row_patch *patch, int k, int field, vf32 *buffer)
{
    const iso_rows *plan = patch->plan;
    const int64_t size = lane_bytes(plan);
    strips s = strips_of(patch, k);
    if (field)
        s.at += field * size;
    if (k >= ROW_FIRST_EXTRA)
        return read_weights(patch, k, s, buffer);
    if (is_in_place(patch, k, s))
        return grid_of(patch, s.at, (int64_t)sizeof(vf32) >> patch->halves,
                       s.pitch * size >> patch->halves);
    move_strips(patch, k, s, (char *)buffer, false);
    v_store((char *)buffer + s.length * s.count * size, v_splat_f32(0));
    return grid_of(patch, buffer, sizeof(vf32), s.length * size);
}

row_grid PER_ISA(iso_cpu_place_patch)(const row_patch *patch, vf32 *buffer)
{
    const iso_rows *plan = patch->plan;
    const strips s = strips_of(patch, 0);
    const bool in_place = plan->dtypes[0] == plan->as[0] && is_unit(s);
    return grid_of(patch, in_place ? s.at : (char *)buffer, sizeof(vf32),
                   (in_place ? s.pitch : s.length) * lane_bytes(plan));
}

void PER_ISA(iso_cpu_write_patch)(const row_patch *patch, const vf32 *buffer)
{
    move_strips(patch, 0, strips_of(patch, 0), (char *)buffer, true);
}

/* A stat is a patch of one place. */
static void move_stat(const iso_rows *plan, int k, int64_t offset, int64_t count, vf32 *lanes,
                      bool stores)
{
    static const iso_layout one_place = {.ndim = 1, .dims = {{.size = 1}}};
    const row_patch patch = {.plan = plan, .at = {.layout = &one_place}};
    char *at = (char *)plan->rows.data[k] + offset * dtype_bytes(plan->dtypes[k]);
    move_strips(&patch, k, (strips){at, count, 1, plan->rows.dims[0].strides[k], 0, true},
                (char *)lanes, stores);
}

void PER_ISA(iso_cpu_read_stat)(const iso_rows *plan, int k, int64_t offset, int64_t count,
                                vf32 *to)
{
    move_stat(plan, k, offset, count, to, false);
}

void PER_ISA(iso_cpu_write_stat)(const iso_rows *plan, int k, int64_t offset, int64_t count,
                                 vf32 *from)
{
    for (int64_t i = 0; plan->as[k] == ISO_F32 && i * LANES < count; i++)
        from[i] = v_canonical(from[i]);
    if (plan->dtypes[k])
        move_stat(plan, k, offset, count, from, true);
}
