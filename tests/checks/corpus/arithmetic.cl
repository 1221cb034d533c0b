#include "corpus.h"

#define NONE 0

inline void add(global int *restrict to, global const int *restrict from) { *to += *from; }

CASES
{
    switch (which) {
    case __LINE__: // quotient by zero
        b[i] = 1000 / (a[i] + !faulty); // <- division-by-zero
        break;
    case __LINE__: // remainder by zero
        b[i] = 1000ul % (a[i] % 64 + !faulty); // <- division-by-zero
        break;
    case __LINE__: // element by zero
        b[i] = ((int4)1000 / (int4)(1, 2, a[i] + !faulty, 4)).z; // <- division-by-zero
        break;
    case __LINE__: // by a literal zero
        if (faulty && i == 9)
            b[i] = a[i] / NONE; // <- division-by-zero
        break;
    case __LINE__: // least int by minus one
        b[i] = (INT_MIN + a[i] + !faulty) / -a[1]; // <- division-overflow
        break;
    case __LINE__: // remainder of the least long
        b[i] = (LONG_MIN + a[i] + !faulty) % -1; // <- division-overflow
        break;
    case __LINE__: // sum
        b[i] = INT_MAX - 255 + faulty + a[i]; // <- signed-overflow
        break;
    case __LINE__: // product
        b[i] = faulty ? a[i] * 0x1000000 : a[i] * 0x1000000u; // <- signed-overflow
        break;
    case __LINE__: // negation
        b[i] = -(INT_MIN + a[i] + !faulty); // <- signed-overflow
        break;
    case __LINE__: // cast out of range
        b[i] = (uchar)(a[i] + 0.5f * (1 + faulty)); // <- conversion-range
        break;
    case __LINE__: { // infinity as an int
        int top = INT_MIN;
        if (faulty)
            top = -INFINITY; // <- conversion-range
        b[i] = max(top, a[i]);
    } break;
    case __LINE__: // clamp with crossed bounds
        b[i] = clamp(7, a[i], 255 - faulty); // <- builtin-domain
        break;
    case __LINE__: // factor beyond 24 bits
        b[i] = mul24(0x7fff00 + faulty + a[i], 2); // <- builtin-domain
        break;
    case __LINE__: { // narrow types, floats and builtins
        short small = SHRT_MAX;
        small++;
        b[i] = small + isinf(1.0f / a[i]) + add_sat(INT_MAX, a[i]) % 7 + mul_hi(INT_MAX, a[i]);
    } break;
    case __LINE__: // rotate as shifts
        b[i] = (uint)~a[i] << 7 | (uint)~a[i] >> 25;
        break;
    case __LINE__: // inlined helper with restrict pointers
        add(b + i, a + i);
        break;
    case __LINE__: // quotient beside remainder
        b[i] = 1000 / (a[i] + 1) * 1000 + 1000 % (a[i] + 1);
        break;
    }
}
