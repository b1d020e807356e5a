/* Each rank smooths its own strip, and passes one edge on through a buffer. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define N 400000
#define EDGE 2000
#define STEPS 300

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double *strip = calloc(N, sizeof *strip);
    double *sent = calloc(EDGE, sizeof *sent);
    double *received = calloc(EDGE, sizeof *received);
    for (int step = 0; step < STEPS; step++) { /* @steps */
        for (int i = 0; i < EDGE; i++)
            sent[i] = 0.5 * strip[N - EDGE + i];
        MPI_Sendrecv(sent, EDGE, MPI_DOUBLE, (rank + 1) % ranks, 0, received, EDGE, MPI_DOUBLE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < EDGE; i++)
            strip[i] = 0.9 * strip[i] + received[i];
        for (int i = 0; i < N; i++) /* @smooth */
            strip[i] = 1 / (1.5 + strip[i] * strip[i]);
    }
    printf("%f\n", strip[5]);
    MPI_Finalize();
    return 0;
}
