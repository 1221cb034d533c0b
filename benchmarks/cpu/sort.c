// Quicksort of random numbers: short blocks, and branches that cannot be predicted.
enum { COUNT = 1 << 15 };

static unsigned values[COUNT];

static void sort(unsigned *first, unsigned *last) {
    while (first < last) {
        unsigned pivot = first[(last - first) / 2], *low = first, *high = last;
        while (low <= high) {
            while (*low < pivot) low++;
            while (*high > pivot) high--;
            if (low <= high) {
                unsigned held = *low;
                *low++ = *high;
                *high-- = held;
            }
        }
        sort(first, high);
        first = low;
    }
}

unsigned work(int rounds) {
    unsigned seed = 1, sum = 0;
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < COUNT; i++) values[i] = seed = seed * 1664525 + 1013904223;
        sort(values, values + COUNT - 1);
        for (int i = 0; i < COUNT; i++) sum = sum * 31 + values[i];
    }
    return sum;
}
