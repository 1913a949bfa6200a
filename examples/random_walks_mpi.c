/* The walks of random_walks.c, shared among any number of ranks: the digest stays the same.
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
    const iso_tensor share = allocate(cpu, STEPS, 0);
    simulate(choose_device(argc > 1 ? argv[1] : "cpu", rank), first, &walks, &share);

    /* The digest passes from rank to rank, so no walk has to travel. */
    const int last = ranks - 1;
    uint64_t hash = empty_digest;
    if (rank > 0)
        MPI_Recv(&hash, 1, MPI_UINT64_T, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    hash = digest(hash, &walks);
    if (rank < last)
        MPI_Send(&hash, 1, MPI_UINT64_T, rank + 1, 0, MPI_COMM_WORLD);

    /* MPI adds in its own order, so the last bits of these depend on the ranks. */
    float mean[STEPS];
    MPI_Reduce(share.data, mean, STEPS, MPI_FLOAT, MPI_SUM, last, MPI_COMM_WORLD);
    if (rank == last) {
        printf("%d random walks of %d steps, on %d of MPI's ranks\n", WALKS, STEPS, ranks);
        printf("digest of walks: %016" PRIx64 "\n", hash);
        printf("mean square distance after 16, 256 and %d steps: %.1f %.1f %.1f\n", STEPS, mean[15],
               mean[255], mean[STEPS - 1]);
    }
    check(iso_free(walks.data, cpu, ISO_MEMORY_DEVICE));
    check(iso_free(share.data, cpu, ISO_MEMORY_DEVICE));
    return MPI_Finalize();
}
