/* Rank N works N + 1 times as long as rank 0. With an argument, rank 1 crashes afterwards. */
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) double orbit(long trips, double x) {
  for (long trip = 0; trip < trips; trip++)
    x = 3.7 * x * (1 - x);
  return x;
}

int main(int count, char **arguments) {
  int rank;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double own = orbit(30000000 * (rank + 1), 0.3), sum;
  if (count > 1 && rank == 1)
    *(volatile int *)0 = 0;
  MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    printf("sum %.6f\n", sum);
  return MPI_Finalize();
}
