#include "tour.h"
#include "tour_files.c"
#include "tour_memory.c"
#include "tour_processes.c"
#include "tour_signals.c"
#include "tour_threads.c"

char *program;

int status_of(pid_t child) {
  int status;
  return waitpid(child, &status, 0) == child ? status : -1;
}

int main(int count, char **words) {
  static const struct { const char *name; void (*visit)(void); } topics[] = {
      {"files", files},         {"folders", folders}, {"pipes", pipes},   {"memory", memory},
      {"processes", processes}, {"signals", signals}, {"clocks", clocks}, {"threads", threads}};
  setvbuf(stdout, 0, _IOLBF, 0);
  program = words[0];
  if (count > 1 && !strcmp(words[1], "child")) return child(words);
  for (unsigned each = 0; each < sizeof topics / sizeof *topics; each++)
    if (count == 1 || !strcmp(words[1], topics[each].name)) topics[each].visit();
}
