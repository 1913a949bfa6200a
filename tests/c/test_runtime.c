#include "arrays.h"

#include <stdlib.h>

TEST(runtime_reads_device_names)
{
    static const char *const bad[] = {
        "", "gpu", "cud", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999999999999"};
    iso_device device;
    OK(iso_device_parse("CUDA:12", &device));
    EXPECT(device.kind == ISO_CUDA && device.index == 12);
    for (size_t i = 0; i < COUNT(bad); i++)
        REFUSED(iso_device_parse(bad[i], &device), ISO_ERR_ARGUMENT, bad[i]);

    iso_device_info info = {0};
    REFUSED(iso_device_describe(t->device, &info), ISO_ERR_ARGUMENT, "info->size is 0");
    info.size = sizeof info;
    OK(iso_device_describe(t->device, &info));
    OK(iso_device_parse(info.name, &device));
    EXPECT(device.kind == t->device.kind && device.index == t->device.index);
    EXPECT(info.processors > 0 && info.memory_bytes > 0);
}

TEST(runtime_runs_the_instruction_set_that_was_asked_for)
{
    const char *wanted = getenv("ISOBIT_CPU");
    if (!wanted)
        test_skip("ISOBIT_CPU is not set");
    iso_device_info info = {.size = sizeof info};
    OK(iso_device_describe(cpu, &info));
    EXPECT(strcmp(info.target, wanted) == 0);
}

TEST(runtime_refuses_what_does_not_exist)
{
    iso_stream *stream = NULL;
    void *data = NULL;
    REFUSED(iso_stream_create(&stream, (iso_device){t->device.kind, 64}), ISO_ERR_ARGUMENT,
            "there is no device");
    REFUSED(iso_stream_create(&stream, (iso_device){t->device.kind, -1}), ISO_ERR_ARGUMENT,
            "there is no device");
    REFUSED(iso_stream_create(NULL, t->device), ISO_ERR_ARGUMENT,
            "iso_stream_create: stream is null");
    REFUSED(iso_malloc(&data, t->device, ISO_MEMORY_DEVICE, (size_t)1 << 55), ISO_ERR_MEMORY,
            "out of memory for 36028797018963968 bytes");
    REFUSED(iso_malloc(&data, t->device, ISO_MEMORY_PINNED, SIZE_MAX), ISO_ERR_MEMORY, "overflow");
    REFUSED(iso_malloc(&data, t->device, (iso_memory_kind)5, 1), ISO_ERR_ARGUMENT, "kind is 5");
    REFUSED(iso_set_num_threads(-1), ISO_ERR_ARGUMENT, "count is -1");
    EXPECT(!stream && !data);
    EXPECT((uintptr_t)test_memory(t->device, 3) % 256 == 0);
}

TEST(runtime_orders_streams_by_events_and_times_them)
{
    const int64_t count = t->emulated ? 1 << 14 : 1 << 21;
    float *ones = host_floats(count);
    for (int64_t i = 0; i < count; i++)
        ones[i] = 1;
    array a = vector_of(t, count, ones);
    iso_stream *other = test_stream(t->device);
    iso_event *start = NULL;
    iso_event *end = NULL;
    double seconds = 0;
    OK(iso_event_create(&start, t->device));
    OK(iso_event_create(&end, t->device));
    REFUSED(iso_stream_wait(other, end), ISO_ERR_ARGUMENT, "never recorded");

    OK(iso_event_record(start, other));
    for (int i = 0; i < 20; i++)
        OK(iso_powc(other, &a.view, &a.view, 2.5));
    OK(iso_cumsum(other, &a.view, &a.view, 0, 0));
    OK(iso_event_record(end, other));
    OK(iso_stream_wait(t->stream, end));
    EXPECT(array_read(&a)[count - 1] == (float)count);
    OK(iso_stream_wait(test_stream(cpu), end));
    OK(iso_event_elapsed(start, end, &seconds));
    EXPECT(seconds > 0);
    OK(iso_event_destroy(start));
    OK(iso_event_destroy(end));
}

TEST(runtime_queues_on_a_wrapped_stream_and_leaves_it_alive)
{
    array a = vector_of(t, 3, (float[]){1, 2, 3});
    iso_stream *wrapper = NULL;
    REFUSED(iso_stream_wrap(&wrapper, cpu, &a), ISO_ERR_ARGUMENT, "pass NULL");
    OK(iso_stream_wrap(&wrapper, t->device, iso_stream_native(t->stream)));
    OK(iso_cumsum(wrapper, &a.view, &a.view, 0, 0));
    OK(iso_stream_destroy(wrapper));
    EXPECT_BITS(array_read(&a), ((float[]){1, 3, 6}), 3);

    OK(iso_stream_wrap(&wrapper, t->device, NULL));
    OK(iso_cumsum(wrapper, &a.view, &a.view, 0, 0));
    OK(iso_stream_synchronize(wrapper));
    OK(iso_stream_destroy(wrapper));
    EXPECT_BITS(array_read(&a), ((float[]){1, 4, 10}), 3);
}
