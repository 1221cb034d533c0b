// Correct code that is easy to take for wrong, or to rewrite wrongly.
#include "corpus.h"

typedef struct { char tag; short value; } Small;
typedef struct { char tag; float3 point; Small inner[2]; } Nested;
typedef struct { char tag; int values[80]; } Large;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef union { uchar bytes[4]; ushort half_word; uint word; } Bits;
typedef struct { global int *in_global; local int *in_local; constant int *in_constant; int *in_private; } Pointers;
constant int odds[] = {1, 3}, evens[] = {2, 4};
#ifndef OCLGRIND // It cannot load a program that has one.
constant int *constant rows[] = {odds, evens};
#endif

Small small(int x) { Small made; made.tag = 1; made.value = x; return made; }
Large large(int x) { Large made; made.tag = 1; for (int j = 0; j < 80; j++) made.values[j] = x + j; return made; }
int spoil(Large copy, int j) { return ++copy.values[j]; }
int gather(Pointers p) { return *p.in_global + *p.in_local + *p.in_constant + *p.in_private; }
void swap(int *x, int *y) { int kept = *x; *x = *y; *y = kept; }

CASES
{
    local int tile[2][GROUP];
    int x = a[i];
    switch (which) {
    case __LINE__: { // structs with padding
        Nested nested;
        nested.tag = nested.point.x = nested.point.y = nested.point.z = 2;
        nested.inner[0] = nested.inner[1] = small(x);
        if (i < 16)
            ((global Nested *)fresh)[i] = nested;
        b[i] = i < 16 ? ((global Nested *)fresh)[i].inner[1].value : ((global Packed *)a)[i / 2].value;
    } break;
    case __LINE__: { // large structs, returned and by value
        struct { int before; Large inner; } outer = {7, large(x)};
        b[i] = spoil(outer.inner, i % 80) + outer.inner.values[i % 80] + outer.before;
    } break;
    case __LINE__: { // union with half its bytes
        Bits bits, copy;
        bits.bytes[0] = bits.bytes[1] = x;
        copy = bits;
        b[i] = copy.half_word + copy.word % 256 + (copy.word << 16) + convert_uchar(copy.word);
    } break;
    case __LINE__: { // unused elements in builtins
        float4 part, whole;
        int4 exponent;
        ushort halves[4];
        part.xyz = x + 0.25f;
        vstore_half4_rtp(fract(part, &whole) + frexp(part, &exponent), 0, (half *)halves);
        b[i] = 64 * vload_half(1, (half *)halves) + whole.x + exponent.z + cross(part, part.yzxw).w;
        b[i] += select(part, (float4)1, (int4)(0, 0, 0, -1)).w + (exponent / (exponent + 2)).x;
    } break;
    case __LINE__: { // second results in each memory
        float cosine;
        b[i] = 100 * sincos((float)x, &cosine) + remquo((float)x, 3.0f, shared + t) + lgamma_r(x + 0.5f, fresh + i);
        b[i] += 100 * cosine + shared[t] + fresh[i] + modf(x + 0.5f, (local float *)&tile[1][t]);
    } break;
    case __LINE__: // vectors of three and of sixteen
        if (i < 64)
            vstore3(vload3(i, a).zyx, i, b);
        if (i == 64)
            ((global double16 *)b)[7] = convert_double16(vload16(1, table)) / 3;
        if (i < 8)
            ((global int3 *)b)[48 + i].yz = x;
        break;
    case __LINE__: { // goto, switch and scopes
        int sum = 0;
        if (x & 1)
            goto middle;
        while (sum < 9) {
            sum += 2;
        middle:
            sum++;
        }
        for (int j = 0; j < 8; j++) {
            int pair[2] = {j, x};
            if (j == x)
                continue;
            if (pair[j & 1] == 7)
                goto done;
            sum += pair[j & 1];
        }
    done:
        switch (x % 3) {
            int skipped;
        case 0:
            skipped = 5;
            sum += skipped;
        case 1:
            sum++;
        }
        b[i] = sum;
    } break;
    case __LINE__: { // pointers through integers and structs
        int own[2] = {x, 7};
        shared[t] = x;
        Pointers p = {(global int *)((ulong)a + 8), (local int *)((size_t)shared + 4 * t), table + 3, 0};
        p.in_private = (int *)((uintptr_t)own + 4);
        swap(own, p.in_private);
        b[i] = gather(p) + (p.in_private - own) + (absent ? *absent : 1);
    } break;
#ifndef OCLGRIND
    case __LINE__: // constant table of pointers
        b[i] = rows[i % 2][1] + (rows[i % 2] == odds) + (rows[1] - evens) + "text"[i % 5];
        break;
#endif
    case __LINE__: { // matrix as one row
        local int *flat = &tile[0][0], *end = tile[1] + GROUP;
        flat[t] = flat[t + GROUP] = x;
        barrier(LOCAL);
        b[i] = flat[255 - t] + end[-1] + vload4(40, tile[0]).x;
    } break;
    case __LINE__: { // struct as an array of words
        struct { int first[2], second[2]; } pairs = {{1, 2}, {3, x}};
        int *words = (int *)&pairs, *end = pairs.second + 2;
        b[i] = words[i % 4] + end[-1];
    } break;
    case __LINE__: { // moves of blocks
        int own[8];
        __builtin_memcpy(own, a + 1, 4 * a[7]);
        __builtin_memmove(own + 1, own, 4 * a[7]);
        __builtin_memmove(own, own + 2, 4 * a[3]);
        b[i] = own[i % 8];
    } break;
    case __LINE__: // barrier after divergent code
        for (int j = 0; j < a[3]; j++) {
            if (t % 2 && a[j] > 100)
                break;
            shared[t] = t % 3 ? j : x;
            barrier(LOCAL);
            b[i] += shared[GROUP - 1 - t];
            barrier(LOCAL);
        }
        break;
    case __LINE__: // atomics of all work-items
        prefetch(a, 256);
        atomic_add(b, x);
        atomic_max(b + 1, x);
        atom_add((global long *)b + 1, (long)x << 30);
        atomic_xchg((global float *)b + 4, 1.0f);
        atomic_cmpxchg(b + 5, 0, 7);
        break;
#if __clang_major__ > 14 || !defined(__AMDGCN__) // Older ones wait through a generic pointer, which is not supported.
    case __LINE__: { // double buffering
        event_t events[2];
        events[0] = async_work_group_copy(tile[0], a, 64, 0);
        for (int j = 0; j < 3; j++) {
            if (j < 2)
                events[~j & 1] = async_work_group_copy(tile[~j & 1], a + 64 * (j + 1), 64, 0);
            wait_group_events(1, events + (j & 1));
            b[i] += tile[j & 1][t % 64];
            barrier(LOCAL);
        }
    } break;
#endif
    }
}
