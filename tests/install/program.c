/* A user's program, with a name that the library also has inside. */
#include <isobit/isobit.h>
#include <stdio.h>

const char *iso_begin = "%g %g %g\n";

int main(void)
{
    float values[] = {1, 2, 3};
    const iso_device cpu = {ISO_CPU, 0};
    const iso_tensor x = iso_tensor_dense(values, cpu, ISO_F32, 1, (int64_t[]){3});
    iso_stream *stream = NULL;
    if (iso_stream_create(&stream, cpu) || iso_cumsum(stream, &x, &x, 0, 0))
        return fprintf(stderr, "%s\n", iso_last_error()), 1;
    printf(iso_begin, values[0], values[1], values[2]);
    return iso_stream_destroy(stream);
}
