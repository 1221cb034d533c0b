#include "corpus.h"

typedef struct { int items[3], guard; } Bag;
constant int primes[] = {2, 3, 5, 7}, squares[] = {1, 4, 9};
#ifndef OCLGRIND // It cannot load a program that has one.
constant int *constant series[] = {primes, squares};
#endif

void put(int *array, int index)
{
    array[index] = -1;
}

void put_last(int *array, int length)
{
    put(array, length - 1);
}

int *point_into(int *outer, int faulty)
{
    int own[2] = {7, 7};
    return faulty ? own : outer;
}

Bag *bag_of(Bag *outer, int faulty)
{
    Bag own = {{7, 7, 7}, 7};
    return faulty ? &own : outer;
}

void leak(int **pointer)
{
    int kept = 7;
    *pointer = &kept;
}

CASES
{
    local int first[GROUP], second[GROUP], matrix[2][GROUP];
    switch (which) {
    case __LINE__: // past a buffer
        b[i + faulty] = 7; // <- outside
        break;
    case __LINE__: // before a buffer
        b[i] = a[i - faulty]; // <- outside
        break;
    case __LINE__: // far past a buffer
        b[i + faulty * 500000000] = 7; // <- outside
        break;
    case __LINE__: // partly past a buffer
        if (i == 9)
            vstore4((int4)7, 0, b + 252 + faulty); // <- outside
        break;
    case __LINE__: // atomic past a buffer
        atomic_inc(b + i + faulty); // <- outside
        break;
    case __LINE__: // past a constant buffer
        b[i] = table[i + faulty]; // <- outside
        break;
    case __LINE__: // past a constant array
        b[i] = primes[i % 4 + faulty]; // <- outside
        break;
#ifndef OCLGRIND
    case __LINE__: // through a table of pointers
        b[i] = series[i % 2][2 + faulty]; // <- outside
        break;
#endif
    case __LINE__: // past a local buffer
        shared[t + faulty] = 7; // <- outside
        break;
    case __LINE__: // one local array into the next
        second[t] = 7;
        barrier(LOCAL);
        first[t + faulty * GROUP] = -1; // <- outside
        barrier(LOCAL);
        b[i] = second[t];
        break;
    case __LINE__: { // one private array into the next
        int before[2] = {7, 7}, small[2], after[2] = {7, 7};
        put_last(small, 2 + faulty); // <- outside
        b[i] = before[i % 2] & after[i % 2];
    } break;
    case __LINE__: { // array in a private struct
        Bag bag = {{0}, 7};
        bag.items[2 + faulty] = -1; // <- array-index
        b[i] = bag.guard;
    } break;
    case __LINE__: { // array in a struct, through a helper
        Bag bag = {{0}, 7};
        put(bag.items, 2 + faulty); // <- array-index
        b[i] = bag.guard;
    } break;
    case __LINE__: // array in a global struct
        if (i < 64)
            ((global Bag *)b)[i].items[2 + faulty] = 7; // <- array-index
        break;
    case __LINE__: // row of a local matrix
        matrix[0][t + faulty] = 7; // <- array-index
        break;
    case __LINE__: { // array of a helper that has returned
        int outer[2] = {7, 7};
        b[i] = point_into(outer, faulty)[1]; // <- released
    } break;
    case __LINE__: { // variable of a helper that has returned
        int *pointer;
        leak(&pointer);
        b[i] = faulty ? *pointer : 7; // <- released
    } break;
    case __LINE__: { // struct of a helper that has returned
        Bag outer = {{7, 7, 7}, 7};
        b[i] = bag_of(&outer, faulty)->guard; // <- released
    } break;
    case __LINE__: { // element past a vector
        int4 vector = a[i];
        b[i] = vector[i % 4 + faulty]; // <- array-index
    } break;
    case __LINE__: // null buffer
        b[i] = (faulty ? absent : a)[i]; // <- null
        break;
    case __LINE__: // null local pointer
        (faulty ? 0 : shared)[t] = 7; // <- null
        break;
    case __LINE__: { // null private pointer
        int x = 7, *p = faulty ? 0 : &x;
        b[i] = *p; // <- null
    } break;
    case __LINE__: // write to a read-only buffer
        (faulty ? input : output)[i] = 7; // <- read-only
        break;
    case __LINE__: // read from a write-only buffer
        b[i] = (faulty ? output : input)[i]; // <- write-only
        break;
    case __LINE__: // element of a write-only vector
        if (i < 64 && faulty)
            ((global int4 *)output)[i].y += 7; // <- write-only
        else if (i < 64)
            ((global int4 *)output)[i].y = 7;
        break;
    case __LINE__: // element of a write-only vector, by a variable index
        if (i < 64 && faulty)
            ((global int4 *)output)[i][i & 3] += 7; // <- write-only
        else if (i < 64)
            ((global int4 *)output)[i][i & 3] = 7;
        break;
    case __LINE__: // every element of a write-only vector, through a swizzle
        if (i < 32) {
            ((global int4 *)output)[2 * i].yxwz = vload4(i, a);
            ((global int3 *)output)[2 * i + 1].zyx = 7;
        }
        break;
    case __LINE__: // misaligned vector
        if (i == 9)
            *(global int4 *)(b + 4 + faulty) = 7; // <- misaligned
        break;
    case __LINE__: { // misaligned private word
        int words[2] = {7, 7};
        char *bytes = (char *)words;
        b[i] = *(int *)(bytes + 2 * faulty); // <- misaligned
    } break;
    case __LINE__: // misaligned atomic
        atomic_inc((global int *)((global char *)b + 2 * faulty)); // <- misaligned
        break;
    case __LINE__: // second result past a buffer
        frexp(100.0f, b + i + faulty); // <- outside
        break;
    case __LINE__: // halves past a buffer
        vstore_half2((float2)1, i + faulty, (global half *)b); // <- outside
        break;
    }
}
