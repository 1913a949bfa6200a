/* Cards and installations that cannot be used, and what rocBLAS's statuses become. */
#include "trial.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REFUSED(call, status, words) EXPECT((call) == (status) && strstr(iso_last_error(), words))

static iso_stream *stream;
static iso_tensor a, x, y;

/* A stand-in's memory is the heap, so the values can be set and read in place. */
static float *begin(void)
{
    float *data = NULL;
    EXPECT(!iso_stream_create(&stream, device));
    EXPECT(!iso_malloc((void **)&data, device, ISO_MEMORY_DEVICE, 12));
    memcpy(data, (float[]){2, 3, 7}, 12);
    a = iso_tensor_dense(data, device, ISO_F32, 2, (int64_t[]){1, 1});
    x = iso_tensor_dense(data + 1, device, ISO_F32, 1, a.shape);
    y = iso_tensor_dense(data + 2, device, ISO_F32, 1, a.shape);
    return data + 2;
}

static int unknown_card(void)
{
    int count = 0;
    void *data = NULL;
    setenv("STANDIN_TARGET", "gfx942,gfx803", 1);
    EXPECT(!iso_device_count(ISO_HIP, &count) && count == 1);
    REFUSED(iso_stream_create(&stream, device), ISO_ERR_UNAVAILABLE,
            "hip:1 is gfx803, for which this libisobit has no kernels; add it to the build option "
            "ISOBIT_AMD_TARGETS");
    REFUSED(iso_malloc(&data, device, ISO_MEMORY_DEVICE, 4), ISO_ERR_UNAVAILABLE, "gfx803");
    return SURVIVED;
}

static int old_runtime(void)
{
    int count = 0;
    setenv("STANDIN_HIP_VERSION", "60140093", 1);
    REFUSED(iso_device_count(ISO_HIP, &count), ISO_ERR_UNAVAILABLE, "HIP 6.1; install ROCm 6.2");
    return SURVIVED;
}

static int no_runtime(void)
{
    const char *name = NULL;
    setenv("ISOBIT_HIP_DRIVER", "libabsent.so", 1);
    standin_fail("rocblas_get_version_string", 1, 6);
    REFUSED(iso_blas_library(ISO_HIP, &name), ISO_ERR_UNAVAILABLE, "hip is unavailable");
    EXPECT(!standin_has_failed()); /* so rocBLAS was not opened */
    return SURVIVED;
}

static int no_rocblas(void)
{
    setenv("ISOBIT_ROCBLAS", "libabsent.so", 1);
    const float *result = begin();
    REFUSED(iso_blas_trmv(stream, &y, &a, &x, 0), ISO_ERR_UNAVAILABLE, "ROCm's rocblas package");
    EXPECT(!iso_powc(stream, &y, &x, 2) && !iso_stream_synchronize(stream) && *result == 9);
    const char *standin = getenv("ISOBIT_HIP_DRIVER");
    EXPECT(standin && !setenv("ISOBIT_ROCBLAS", standin, 1)); /* as if it were installed now */
    EXPECT(!iso_blas_trmv(stream, &y, &a, &x, 0) && !iso_stream_synchronize(stream));
    EXPECT(*result == 6);
    return SURVIVED;
}

static int no_handle(void)
{
    begin();
    standin_fail("rocblas_create_handle", 1, 6);
    EXPECT(!iso_stream_prepare(stream) && standin_has_failed());
    EXPECT(!iso_blas_trmv(stream, &y, &a, &x, 0));
    return SURVIVED;
}

static void create_in(const char *folder, const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    EXPECT(close(creat(path, 0600)) == 0);
}

static int rocblas_for_other_cards(void)
{
    char folder[] = "kernels-XXXXXX";
    char paths[2][PATH_MAX];
    EXPECT(mkdtemp(folder));
    setenv("ROCBLAS_TENSILE_LIBPATH", folder, 1);
    create_in(folder, "TensileLibrary_lazy_gfx90a.dat", paths[0]);
    const float *result = begin();
    EXPECT(!iso_stream_prepare(stream));
    REFUSED(iso_blas_trmv(stream, &y, &a, &x, 0), ISO_ERR_UNAVAILABLE,
            "hip:1 is gfx942, for which rocBLAS has no kernels in kernels-");
    EXPECT(!iso_stream_synchronize(stream) && *result == 7);
    create_in(folder, "TensileLibrary_lazy_gfx942.dat", paths[1]);
    EXPECT(!iso_blas_trmv(stream, &y, &a, &x, 0) && !iso_stream_synchronize(stream));
    EXPECT(*result == 6 && !remove(paths[0]) && !remove(paths[1]) && !remove(folder));
    return SURVIVED;
}

static int rocblas_statuses(void)
{
    static const iso_status kinds[16] = {[2] = ISO_ERR_UNSUPPORTED,
                                         [5] = ISO_ERR_MEMORY,
                                         [14] = ISO_ERR_UNSUPPORTED,
                                         [15] = ISO_ERR_UNSUPPORTED};
    begin();
    for (int code = 1; code < 16; code++) {
        standin_fail("rocblas_saxpy", 1, code);
        const iso_status status = iso_blas_axpy(stream, &y, &x, iso_real(1));
        if (code == 7)
            EXPECT(status == ISO_OK);
        else
            REFUSED(status, kinds[code] ? kinds[code] : ISO_ERR_DEVICE,
                    "iso_blas_axpy: rocblas_saxpy failed: rocblas_status_");
    }
    return SURVIVED;
}

void try_unfit_installations(void)
{
    int (*const trials[])(void) = {unknown_card,    old_runtime, no_runtime,
                                   no_rocblas,      no_handle,   rocblas_for_other_cards,
                                   rocblas_statuses};
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        in_child(trials[i]);
}
