// The part of the C library that device code can call.
#pragma once

#include <hip/device/amd.h>

// The label keeps clang from expanding the call for AMD's runtime.
extern "C" __device__ int printf(const char *format, ...) __asm__("printf");

static __LANEWISE_DEVICE void *memcpy(void *to, const void *from, size_t bytes)
{
    return __builtin_memcpy(to, from, bytes);
}

static __LANEWISE_DEVICE void *memset(void *to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }
