#include <omp.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  long sum = 0, team = 0;
#pragma omp parallel reduction(+ : sum, team)
  {
    team++;
#pragma omp for schedule(dynamic, 100)
    for (long each = 1; each <= 100000; each++) sum += each;
  }
  printf("%ld %ld %d %ld %ld\n", sum, team, omp_get_num_procs(), sysconf(_SC_NPROCESSORS_ONLN), sysconf(_SC_NPROCESSORS_CONF));
}
