static int child(char **words) {
  printf("given %s and %s\n", words[2], getenv("GIFT"));
  SHOW(fcntl(50, F_GETFD)), SHOW(fcntl(51, F_GETFD)), SHOW(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
  return 7;
}

static void processes(void) {
  char *words[] = {program, "child", "a word", 0}, *variables[] = {"GIFT=a value", 0};
  pid_t parent = getpid(), other = fork();
  if (!other) _exit(getppid() == parent && getpid() != parent ? 300 : 1);
  SHOW(status_of(other)), FAILS(wait(0), ECHILD);

  dup2(1, 50), dup3(1, 51, O_CLOEXEC), signal(SIGUSR1, SIG_IGN);
  FAILS(execve("absent", words, variables), ENOENT), FAILS(execve(".", words, variables), EACCES);
  if (!(other = vfork())) execve(program, words, variables), _exit(1);
  SHOW(status_of(other));
  SHOW(posix_spawn(&other, "absent", 0, 0, words, variables) == ENOENT);
  int failure = posix_spawn(&other, program, 0, 0, words, variables), status = status_of(other);
  SHOW(failure), SHOW(status), signal(SIGUSR1, SIG_DFL);

  siginfo_t info;
  if (!(other = fork()))
    for (;;) pause();
  SHOW(waitpid(other, 0, WNOHANG)), SHOW(setpgid(other, 0)), SHOW(getpgid(other) == other), SHOW(kill(-other, SIGUSR2));
  SHOW(waitid(P_PID, other, &info, WEXITED | WNOWAIT)), SHOW(info.si_code), SHOW(info.si_pid == other);
  SHOW(WTERMSIG(status_of(other)) == SIGUSR2), FAILS(kill(other, 0), ESRCH);

  struct rlimit limit = {100, 200};
  SHOW(setrlimit(RLIMIT_NOFILE, &limit)), SHOW(getrlimit(RLIMIT_NOFILE, memset(&limit, 0, sizeof limit))), SHOW(limit.rlim_max);
}
