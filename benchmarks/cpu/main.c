#include <stdio.h>
#include <stdlib.h>

// It uses nothing of the C library, so that bare Unicorn can call it.
unsigned work(int rounds);

int main(int argc, char **argv) {
    printf("%u\n", work(argc > 1 ? atoi(argv[1]) : 1));
    return 0;
}
