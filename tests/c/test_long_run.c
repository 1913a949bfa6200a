/* Memory stays flat, however many calls are made. */
#include "tour.h"

#include <malloc.h>

/* Less than a byte a call, for a driver's own caches. */
enum { SLACK_BYTES = 1 << 16 };

static size_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

enum { CALLS_A_ROUND = 20 };

/* Takes and gives back each kind of memory that the library has. Gives a drawn value. */
static uint32_t run_round(const target *t, const char *engine, const array *a)
{
    iso_stream *stream = NULL;
    iso_event *event = NULL;
    iso_rng *rng = NULL;
    iso_rng *child = NULL;
    char state[64];
    size_t size = sizeof state;
    uint32_t value = 0;
    const iso_tensor result = iso_tensor_dense(&value, cpu, ISO_F32, 0, NULL);
    const iso_tensor first = iso_tensor_dense(a[0].view.data, t->device, ISO_F32, 0, NULL);
    OK(iso_stream_create(&stream, t->device));
    OK(iso_event_create(&event, t->device));
    OK(iso_rng_create(&rng, t->device, engine, 1, NULL));
    OK(iso_rng_spawn(stream, rng, &child, 1));
    OK(iso_rng_save(stream, child, state, &size));
    OK(iso_rng_restore(stream, rng, state, size));
    OK(iso_random_uniform(stream, &a[0].view, rng, 0, 1, NULL));
    OK(iso_powc(stream, &a[0].view, &a[0].view, 2));
    OK(iso_cumsum(stream, &a[0].view, &a[0].view, 0, 0));
    OK(iso_matmul(stream, &a[1].view, &a[0].view, &a[0].view));
    OK(iso_event_record(event, stream));
    OK(iso_stream_wait(t->stream, event));
    OK(iso_blas_gemm(t->stream, &a[0].view, &a[1].view, &a[2].view, iso_real(1), iso_real(0),
                     NULL));
    EXPECT(iso_cumsum(stream, &a[0].view, &a[0].view, 2, 0) == ISO_ERR_ARGUMENT);
    OK(iso_copy(t->stream, &result, &first));
    OK(iso_stream_synchronize(t->stream));
    OK(iso_rng_destroy(child));
    OK(iso_rng_destroy(rng));
    OK(iso_event_destroy(event));
    OK(iso_stream_destroy(stream));
    return value;
}

TEST(a_million_calls_leave_memory_flat)
{
    if (t->emulated)
        test_skip("the stand-in is too slow for a million calls");
    require_blas(t);
    if (!heap_bytes())
        test_skip("a sanitizer has replaced the heap that this measures");
    static const char *const engines[] = {"philox", "tensorflow", "jax"};
    const int64_t shape[] = {2, 2};
    array a[] = {dense_array(t, 2, shape, 0), dense_array(t, 2, shape, 0),
                 dense_array(t, 2, shape, 0)};
    array_write(&a[2], (float[]){1, 2, 3, 4});
    a[2].view.strides[1] = 0; /* so that gemm packs it */
    uint32_t want[COUNT(engines)];
    /* A GPU is slow to make a round's stream and scratch, so it gets fewer. */
    const size_t calls = t->device.kind == ISO_CPU ? 1000000 : 100000;
    size_t before = 0;
    for (size_t round = 0; round < calls / CALLS_A_ROUND; round++) {
        const size_t e = round % COUNT(engines);
        const uint32_t got = run_round(t, engines[e], a);
        want[e] = round == e ? got : want[e];
        EXPECT(got == want[e] && float_of(got) > 0);
        before = round == 1000 ? heap_bytes() : before;
    }
    test_case("from %zu bytes to %zu", before, heap_bytes());
    EXPECT(heap_bytes() < before + SLACK_BYTES);
}
