/* Moves rows between attention's tensors and the type of the work. The includer of this and of the
 * other headers here defines REAL_BITS (see math/real.h). */
#pragma once

#include "cpu/elements.h"
#include "cpu/kernels/halves.h"
#include "cpu/kernels/matrix.h"
#include "cpu/kernels/prefetch.h"
#include "ops/attention/formulas.h"
#include "ops/attention/plan.h"
#include "runtime/sizes.h"
#include "math/real.h"

enum {
    WIDTH = sizeof(vreal) / sizeof(real),
    COLUMNS = 2 * WIDTH, /* of a tile of sums */
    BLOCK = ATTENTION_BLOCK,
    GRAIN = 32, /* keys are taken in aligned runs of this many: whole tiles, and whole steps */
    PITCH = ATTENTION_MAX_SIZE + 64 / sizeof(real) /* so that rows differ in their cache sets */
};

#define WORK_DTYPE (REAL_BITS == 32 ? ISO_F32 : ISO_F64)

ISO_MATH vreal load(const real *from) { return (vreal)v_load(from); }
ISO_MATH void store(real *to, vreal x) { v_store(to, (vf32)x); }

/* For a count of at least 1. */
ISO_MATH int words_in(int count)
{
    return (int)(min_i64(count, WIDTH) * (int64_t)sizeof(real) / 4);
}

ISO_MATH vreal load_up_to(const real *from, int count)
{
    return count >= WIDTH ? load(from) : (vreal)v_load_part((const float *)from, words_in(count));
}

static void clear(real *to, int64_t count) { memset(to, 0, (size_t)count * sizeof *to); }

/* The columns that a row of sums has room for. */
static int padded(int width) { return (int)round_up(width, COLUMNS); }

static char *address_of(const iso_attention_view *view, int64_t offset)
{
    return (char *)view->data + offset * dtype_bytes(view->dtype);
}

/* Up to ATTENTION_MAX_SIZE results: attention_output of each value and the factor. */
static void write_line(const iso_attention_view *view, int64_t offset, const real *values,
                       int count, vreal factor)
{
    _Alignas(64) real line[ATTENTION_MAX_SIZE];
    for (int i = 0; i < count; i += WIDTH)
        store(line + i,
              v_canonical(R(attention_output)(load_up_to(values + i, count - i), factor)));
    const bool half = REAL_BITS == 32 && iso_is_half(view->dtype);
    if (half)
        convert_halves((char *)line, (char *)line, view->dtype, false, count);
    copy_elements(address_of(view, offset), view->column, line, 1, count,
                  half ? 2 : (int64_t)sizeof(real));
}

/* Into rows of the work's type, each filled up with zeros to a whole vector. */
static void read_matrix(real *to, int64_t pitch, strided_matrix m)
{
    PER_ISA(iso_cpu_read_matrix)((vf32 *)to, pitch / WIDTH, 1, &m);
}

static strided_matrix transposed(strided_matrix m)
{
    return (strided_matrix){m.data, m.dtype, m.across, m.down, m.columns, m.rows};
}

static strided_matrix rows_of(strided_matrix m, int64_t first, int64_t count)
{
    m.data = (const char *)m.data + first * m.down * dtype_bytes(m.dtype);
    m.rows = count;
    return m;
}

static strided_matrix view_rows(const iso_attention_view *view, int64_t offset, int64_t count,
                                int width)
{
    return (strided_matrix){
        address_of(view, offset), view->dtype, view->row, view->column, count, width};
}

/* Which rows to read. Those outside `present`, or in a page that does not exist, are zeros. */
typedef struct source {
    const iso_attention_plan *plan;
    int64_t batch, head;
    int64_t first;
    int count;
    iso_attention_range present;
    bool paged;
} source;

/* Copies rows of the work's type that end a page, and meanwhile asks for as many of the next
 * page's. read_matrix would ask for what follows them in memory. */
static void copy_page(real *to, int64_t pitch, strided_matrix rows, const real *next)
{
    for (int64_t i = 0; i < rows.rows; i++) {
        for (int64_t j = 0; j < rows.columns; j += WIDTH) {
            prefetch(next, i * rows.down + j, 1);
            store(to + i * pitch + j,
                  load_up_to((const real *)rows.data + i * rows.down + j, (int)(rows.columns - j)));
        }
    }
}

/* Gives the rows where they lie, or else gathers them in the buffer, which has padded rows. */
static strided_matrix find_rows(real *buffer, const source *s, const iso_attention_view *view,
                                int width)
{
    const iso_attention_range range = attention_within(s->present, s->first, s->first + s->count);
    const int64_t pitch = padded(width);
    const int64_t page_size = s->paged ? s->plan->page_size : INT32_MAX;
    int64_t done = 0;
    for (int32_t at = range.first, count = 0; at < range.end; at += count) {
        count = (int32_t)min_i64(range.end - at, page_size - at % page_size);
        const int64_t page = s->paged ? attention_page(s->plan, s->batch, at) : s->batch;
        if (page < 0)
            continue;
        const strided_matrix run =
            view_rows(view, attention_offset(view, page, s->head, at % page_size), count, width);
        if (count == s->count)
            return run;
        clear(buffer + done * pitch, (at - s->first - done) * pitch);
        const bool goes_on =
            s->paged && at + count < s->plan->slots && (at + count) % page_size == 0;
        const int64_t next = goes_on ? attention_page(s->plan, s->batch, at + count) : -1;
        if (next >= 0 && view->dtype == WORK_DTYPE && view->column == 1)
            copy_page(buffer + (at - s->first) * pitch, pitch, run,
                      (real *)view->data + attention_offset(view, next, s->head, 0));
        else
            read_matrix(buffer + (at - s->first) * pitch, pitch, run);
        done = at - s->first + count;
    }
    clear(buffer + done * pitch, (s->count - done) * pitch);
    return (strided_matrix){buffer, WORK_DTYPE, pitch, 1, s->count, width};
}

static bool is_finite(strided_matrix m)
{
    vuint nans = v_uint(0);
    for (int64_t i = 0; i < m.rows; i++) {
        vreal line[ATTENTION_MAX_SIZE / WIDTH];
        read_matrix((real *)line, 0, rows_of(m, i, 1));
        for (int64_t j = 0; j * WIDTH < m.columns; j++)
            nans |= v_bits(line[j] * 0);
    }
    return !v_any(v_is_nan(v_float(nans)));
}
