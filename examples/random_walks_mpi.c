/* The walks of random_walks.c, shared among any number of ranks. The digest, the means and the
 * variances stay the same, bit for bit.
 *
 *     mpirun -n 3 ./random_walks_mpi [cpu|cuda|hip]
 *
 * Every rank has the same seed, and draws its own rows as a shard of the whole. */
#include "walks.h"

#include <mpi.h>

/* Neighbouring ranks take different usable devices of the kind that is named. */
static iso_device choose_device(const char *kind, int rank)
{
    iso_device device = cpu;
    int count = 0;
    check(iso_device_parse(kind, &device));
    check(iso_device_count(device.kind, &count));
    device.index = -1;
    for (int taken = 0; taken <= rank; taken += is_usable(device))
        device.index = (device.index + 1) % count;
    return device;
}

/* MPI's user operation. Each element of the datatype is one partial sum. */
// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
static void merge_partials(void *from, void *into, int *count, MPI_Datatype *type)
{
    int bytes = 0;
    MPI_Type_size(*type, &bytes);
    const size_t size = (size_t)bytes;
    for (size_t i = 0; i < (size_t)*count; i++)
        check(iso_partial_merge((char *)into + i * size, size, (char *)from + i * size, size));
}

/* The mean of each column over all ranks' rows, as iso_mean gives it for the whole. This rank has
 * the rows from `first` on. */
static void column_means(iso_stream *stream, const iso_tensor *means, const iso_tensor *rows,
                         int64_t first)
{
    size_t size = 0;
    void *partial = NULL;
    check(iso_partial_size(ISO_F32, WALKS, STEPS, &size));
    check(iso_malloc(&partial, cpu, ISO_MEMORY_DEVICE, size));
    check(iso_partial_sum(stream, partial, size, ISO_F32, rows, 0, first));

    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Op merge = MPI_OP_NULL;
    MPI_Type_contiguous((int)size, MPI_BYTE, &type); /* so that MPI never cuts a partial up */
    MPI_Type_commit(&type);
    MPI_Op_create(merge_partials, 0, &merge); /* not commutative, so it merges only neighbours */
    MPI_Allreduce(MPI_IN_PLACE, partial, 1, type, merge, MPI_COMM_WORLD);
    MPI_Op_free(&merge);
    MPI_Type_free(&type);

    check(iso_partial_finish(stream, means, partial, size, WALKS));
    check(
        iso_divide(stream, means, means, &(iso_tensor){.data = &(float){WALKS}, .dtype = ISO_F32}));
    check(iso_free(partial, cpu, ISO_MEMORY_DEVICE));
}

static void print_steps(const char *name, const iso_tensor *values)
{
    const float *at = values->data;
    printf("%s after 16, 256 and %d steps: %.9g %.9g %.9g\n", name, STEPS, at[15], at[255],
           at[STEPS - 1]);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int ranks = 0;
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const int64_t first = (int64_t)WALKS * rank / ranks;
    const int64_t end = (int64_t)WALKS * (rank + 1) / ranks;
    const iso_tensor walks = allocate(cpu, end - first, STEPS);
    const iso_tensor means = allocate(cpu, STEPS, 0);
    const iso_tensor variances = allocate(cpu, STEPS, 0);
    simulate(choose_device(argc > 1 ? argv[1] : "cpu", rank), first, &walks, &means);

    /* The digest passes from rank to rank, so no walk has to travel. */
    const int last = ranks - 1;
    uint64_t hash = empty_digest;
    if (rank > 0)
        MPI_Recv(&hash, 1, MPI_UINT64_T, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    hash = digest(hash, &walks);
    if (rank < last)
        MPI_Send(&hash, 1, MPI_UINT64_T, rank + 1, 0, MPI_COMM_WORLD);

    iso_stream *stream = NULL;
    check(iso_stream_create(&stream, cpu));
    column_means(stream, &means, &walks, first);
    check(iso_subtract(stream, &walks, &walks, &means));
    check(iso_multiply(stream, &walks, &walks, &walks));
    column_means(stream, &variances, &walks, first);
    if (rank == last) {
        printf("%d random walks of %d steps, on %d of MPI's ranks\n", WALKS, STEPS, ranks);
        printf("digest of walks: %016" PRIx64 "\n", hash);
        print_steps("mean", &means);
        print_steps("variance", &variances);
    }
    check(iso_stream_destroy(stream));
    check(iso_free(walks.data, cpu, ISO_MEMORY_DEVICE));
    check(iso_free(means.data, cpu, ISO_MEMORY_DEVICE));
    check(iso_free(variances.data, cpu, ISO_MEMORY_DEVICE));
    return MPI_Finalize();
}
