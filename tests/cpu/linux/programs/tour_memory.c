static void memory(void) {
  enum { PAGE = 4096, BOTH = PROT_READ | PROT_WRITE, FRESH = MAP_PRIVATE | MAP_ANONYMOUS };
  static char zeroed[1 << 20];
  SHOW(getauxval(AT_PAGESZ)), SHOW(strcmp((char *)getauxval(AT_EXECFN), program)), SHOW(zeroed[sizeof zeroed - 1]);

  char *pages = mmap(0, 3 * PAGE, BOTH, FRESH, -1, 0);
  pages[0] = 1, pages[PAGE] = 2, pages[2 * PAGE] = 3;
  SHOW(munmap(pages + PAGE, PAGE)), FAILS(mprotect(pages, 3 * PAGE, PROT_READ), ENOMEM);
  SHOW(mmap(pages + PAGE, PAGE, BOTH, FRESH | MAP_FIXED, -1, 0) == pages + PAGE), SHOW(pages[PAGE]);
  SHOW(madvise(pages + 2 * PAGE, PAGE, MADV_DONTNEED)), SHOW(pages[2 * PAGE]);
  FAILS(mremap(pages, PAGE, 2 * PAGE, 0), ENOMEM), FAILS(mmap(0, 0, BOTH, FRESH, -1, 0), EINVAL);
  char *moved = mremap(pages, PAGE, 1 << 24, MREMAP_MAYMOVE);
  SHOW(moved[0]), SHOW(moved[(1 << 24) - 1]);

  unsigned char *grown = 0;
  for (int size = 1 << 10; size <= 1 << 26; size *= 4) grown = realloc(grown, size), grown[size - 1] = size % 251;
  SHOW(grown[1023]), SHOW(grown[(1 << 20) - 1]), free(grown);
  for (int each = 0; each < 100; each++) *(volatile char *)malloc(10000) = 1;

  int file = open("mapped", O_RDWR | O_CREAT, 0600);
  char text[8] = "";
  SHOW(pwrite(file, "second", 6, PAGE));
  char *shared = mmap(0, PAGE, BOTH, MAP_SHARED, file, PAGE), *own = mmap(0, PAGE, BOTH, MAP_PRIVATE, file, PAGE);
  own[0] = 'x', shared[1] = 'E';
  SHOW(pread(file, text, 6, PAGE)), puts(text), puts(own);
  FAILS(mmap(0, PAGE, BOTH, MAP_SHARED, open("mapped", O_RDONLY), 0), EACCES);

  char *common = mmap(0, PAGE, BOTH, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t other = fork();
  if (!other) _exit(common[0] = own[0] = shared[0] = 'c');
  SHOW(status_of(other)), puts(common), puts(own), puts(shared), SHOW(unlink("mapped"));
}
