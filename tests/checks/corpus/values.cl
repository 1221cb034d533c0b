#include "corpus.h"

typedef struct { char tag; int value; } Padded;
typedef struct { char name[4]; int value; } Dense;

int sign_of(int x)
{
    if (x > 0)
        return 1;
    if (x == 0)
        return 0;
}

CASES
{
    local int total;
    switch (which) {
    case __LINE__: { // branch
        int unset;
        if (!faulty || i != 9)
            unset = i;
        if (unset * 2 + 1 > 20) // <- uninitialized-branch
            b[i] = 7;
    } break;
    case __LINE__: { // switch
        int unset;
        if (!faulty)
            unset = i;
        switch (unset) { // <- uninitialized-branch
        case 3:
            b[i] = 7;
        }
    } break;
    case __LINE__: { // address of a write
        int unset;
        if (!faulty)
            unset = i;
        b[unset] = 7; // <- uninitialized-address
    } break;
    case __LINE__: // address of a read
        b[i] = a[(faulty ? fresh : a)[i]]; // <- uninitialized-address
        break;
    case __LINE__: { // index of an element
        uint2 unset;
        if (!faulty)
            unset = 1;
        shuffle((int2)(1, 2), unset); // <- uninitialized-index
    } break;
    case __LINE__: // buffer
        if (!faulty || i != 9)
            fresh[i] = i;
        b[i] = fresh[i] + 1; // <- uninitialized-store
        break;
    case __LINE__: // local buffer that only the first work-group sets
        if (!faulty || i < GROUP)
            shared[t] = i;
        b[i] = shared[t]; // <- uninitialized-store
        break;
    case __LINE__: // local counter
        if (t == 0 && !faulty)
            total = 0;
        barrier(LOCAL);
        atomic_inc(&total);
        barrier(LOCAL);
        b[i] = total; // <- uninitialized-store
        break;
    case __LINE__: { // through private and local memory
        float source[4], copy[4];
        for (int j = faulty; j < 4; j++)
            source[j] = j;
        for (int j = 0; j < 4; j++)
            copy[j] = sqrt(source[j]);
        shared[t] = copy[t % 4];
        barrier(LOCAL);
        b[i] = shared[t ^ 1]; // <- uninitialized-store
    } break;
    case __LINE__: // variable of a loop's body
        for (int j = 0; j < 2; j++) {
            int inner;
            if (j == 0 || !faulty)
                inner = j;
            b[i] = inner; // <- uninitialized-store
        }
        break;
    case __LINE__: // missing return
        b[i] = sign_of(i - faulty); // <- uninitialized-store
        break;
    case __LINE__: { // bytes that are masked away
        int word;
        *(char *)&word = i;
        b[i] = word & (faulty ? 0x1ff : 0xff); // <- uninitialized-store
    } break;
    case __LINE__: // element that a variable index sets
        if (i < 32) {
            ((global int4 *)fresh)[i][i & 3] = i;
            b[i] = fresh[4 * i + (i + faulty & 3)]; // <- uninitialized-store
        }
        break;
    case __LINE__: { // unused element
        float4 part;
        part.xy = i;
        float4 doubled = 2 * fabs(part);
        b[i] = faulty ? doubled.z : doubled.y; // <- uninitialized-store
    } break;
    case __LINE__: { // member, but not padding
        Padded padded;
        padded.tag = 1;
        if (!faulty)
            padded.value = 2;
        if (i < 128)
            ((global Padded *)b)[i] = padded; // <- uninitialized-store
    } break;
    case __LINE__: { // member where another struct has padding
        Dense dense;
        dense.value = dense.name[0] = dense.name[1] = dense.name[2] = 1;
        if (!faulty)
            dense.name[3] = 2;
        if (i < 128)
            ((global Dense *)b)[i] = dense; // <- uninitialized-store
    } break;
    case __LINE__: { // printed
        int unset;
        if (!faulty)
            unset = 1;
        if (i == 9)
            printf("%d\n", unset); // <- uninitialized-branch
    } break;
    }
}
