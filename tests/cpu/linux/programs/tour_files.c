static void files(void) {
  char text[64] = "";
  struct stat status;
  umask(027);
  int file = open("data", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  FAILS(open("data", O_RDWR | O_CREAT | O_EXCL, 0666), EEXIST);
  FAILS(open("data", O_RDONLY | O_DIRECTORY), ENOTDIR);
  FAILS(open("absent", O_RDONLY), ENOENT);
  FAILS(read(99, text, 1), EBADF);
  FAILS(write(file, (void *)16, 1), EFAULT);
  SHOW(writev(file, (struct iovec[]){{"one ", 4}, {"two", 3}}, 2));
  SHOW(pwrite(file, "far", 3, 5LL << 30));
  SHOW(lseek(file, 0, SEEK_END));
  SHOW(pread(file, text, 9, (5LL << 30) + 1)), puts(text);
  SHOW(fstat(file, &status)), SHOW(status.st_size), SHOW(status.st_mode), SHOW(status.st_nlink);
  SHOW(ftruncate(file, 6)), SHOW(lseek(file, 1, SEEK_SET));
  SHOW(readv(file, (struct iovec[]){{text, 2}, {text + 2, 9}}, 2)), puts(text);
  SHOW(fcntl(file, F_GETFD)), SHOW(dup2(file, 40)), SHOW(fcntl(40, F_GETFD)), SHOW(lseek(40, 0, SEEK_CUR));
  SHOW(fcntl(file, F_DUPFD, 40));
  SHOW(fcntl(file, F_SETFL, O_APPEND)), SHOW((fcntl(40, F_GETFL) & (O_APPEND | O_ACCMODE)) == (O_APPEND | O_RDWR));
  SHOW(lseek(file, 0, SEEK_SET)), SHOW(write(file, "!", 1)), SHOW(lseek(file, 0, SEEK_CUR));
  SHOW(futimens(file, (struct timespec[]){{0, UTIME_OMIT}, {1234567, 89}}));
  SHOW(stat("data", &status)), SHOW(status.st_mtim.tv_sec), SHOW(status.st_mtim.tv_nsec);
  SHOW(isatty(file)), SHOW(access("data", R_OK)), FAILS(access("data", X_OK), EACCES);

  struct flock lock = {.l_type = F_WRLCK, .l_start = 2, .l_len = 3};
  SHOW(fcntl(file, F_SETLK, &lock));
  pid_t other = fork();
  if (!other) {
    FAILS(fcntl(file, F_SETLK, &lock), EAGAIN);
    lock.l_start = lock.l_len = 0;
    SHOW(fcntl(file, F_GETLK, &lock)), SHOW(lock.l_start), SHOW(lock.l_len);
    _exit(0);
  }
  SHOW(status_of(other));
  SHOW(flock(file, LOCK_EX)), FAILS(flock(open("data", O_RDONLY), LOCK_SH | LOCK_NB), EAGAIN);
  SHOW(unlink("data")), SHOW(close(file));
}

static void folders(void) {
  char text[4096] = "";
  struct stat status;
  struct statvfs disk;
  struct dirent **entries;
  SHOW(mkdir("top", 0700)), SHOW(chdir("top")), puts(strrchr(getcwd(text, sizeof text), '/'));
  int folder = open(".", O_RDONLY | O_DIRECTORY);
  SHOW(close(openat(folder, "a", O_CREAT | O_WRONLY, 0600))), SHOW(mkdirat(folder, "b", 0700));
  SHOW(symlink("a", "c")), SHOW(link("a", "d")), SHOW(rename("d", "e")), SHOW(chmod("e", 0640));
  SHOW(readlink("c", text, sizeof text)), SHOW(text[0]), FAILS(open("c", O_RDONLY | O_NOFOLLOW), ELOOP);
  SHOW(lstat("c", &status)), SHOW(S_ISLNK(status.st_mode));
  SHOW(fstatat(folder, "c", &status, 0)), SHOW(status.st_mode), SHOW(status.st_nlink);
  SHOW(statvfs(".", &disk)), SHOW(disk.f_namemax), SHOW(disk.f_blocks);
  SHOW(rename("../top", "../moved"));
  for (int each = 0, count = scandir(".", &entries, 0, alphasort); each < count; each++)
    printf("%s is of kind %d\n", entries[each]->d_name, entries[each]->d_type);
  SHOW(chdir("..")), FAILS(rmdir("moved"), ENOTEMPTY);
  SHOW(unlinkat(folder, "b", AT_REMOVEDIR) | unlink("moved/a") | unlink("moved/c") | unlink("moved/e") | rmdir("moved"));
  SHOW(readlink("/proc/self/exe", memset(text, 0, sizeof text), sizeof text) > 0), SHOW(strcmp(text, program));
}

static void pipes(void) {
  static char large[200000];
  int ends[2], unread;
  SHOW(pipe(ends));
  struct pollfd asked[] = {{ends[0], POLLIN}, {ends[1], POLLOUT}, {99, POLLIN}, {-1, POLLIN}};
  SHOW(poll(asked, 1, 2)), SHOW(poll(asked, 4, -1)), SHOW(asked[1].revents), SHOW(asked[2].revents);
  pid_t writer = fork();
  if (!writer) _exit(write(ends[1], large, sizeof large) != sizeof large);
  close(ends[1]);
  fd_set set;
  FD_ZERO(&set);
  FD_SET(ends[0], &set);
  SHOW(select(ends[0] + 1, &set, 0, 0, 0)), SHOW(FD_ISSET(ends[0], &set) != 0);
  long total = 0;
  for (long count; (count = read(ends[0], large, 30000)) > 0;) total += count;
  SHOW(total), SHOW(status_of(writer)), SHOW(poll(asked, 1, -1)), SHOW(asked[0].revents);

  SHOW(pipe2(ends, O_NONBLOCK)), FAILS(read(ends[0], large, 1), EAGAIN), FAILS(lseek(ends[0], 0, SEEK_SET), ESPIPE);
  SHOW(write(ends[1], large, 5)), SHOW(ioctl(ends[0], FIONREAD, &unread)), SHOW(unread);
  signal(SIGPIPE, SIG_IGN), close(ends[0]), FAILS(write(ends[1], "x", 1), EPIPE), signal(SIGPIPE, SIG_DFL);
  if (!(writer = fork())) _exit(write(ends[1], "x", 1));
  SHOW(WTERMSIG(status_of(writer)) == SIGPIPE);

  SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends)), SHOW(write(ends[0], "ping", 4)), SHOW(read(ends[1], large, 9));
  SHOW(write(ends[1], "po", 2)), SHOW(close(ends[1])), SHOW(read(ends[0], large, 9)), SHOW(read(ends[0], large, 9));

  int counter = eventfd(0, 0), interests = epoll_create1(0);
  struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = 1ULL << 40}};
  eventfd_t value;
  SHOW(epoll_ctl(interests, EPOLL_CTL_ADD, counter, &event)), SHOW(epoll_wait(interests, &event, 1, 1));
  SHOW(eventfd_write(counter, 3)), SHOW(epoll_wait(interests, memset(&event, 0, sizeof event), 1, -1));
  SHOW(event.data.u64), SHOW(epoll_wait(interests, &event, 1, 0)), SHOW(eventfd_read(counter, &value)), SHOW(value);

  SHOW(mkfifo("named", 0600));
  if (!(writer = fork())) _exit(write(open("named", O_WRONLY), "abc", 3));
  SHOW(read(open("named", O_RDONLY), large, 9)), SHOW(status_of(writer)), SHOW(unlink("named"));
}
