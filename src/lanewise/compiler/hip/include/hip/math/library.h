// The way into the builtin library, whose functions go by their mangled OpenCL names.
#pragma once

#include <hip/math/traits.h>

#define __LANEWISE_MATH static __LANEWISE_ON_DEVICE

// Declares the library's function `name`, which has `length` letters, as __lanewise_math::`called`.
#define __LANEWISE_IMPORT_AS(Result, called, length, name, mangled, ...)                                              \
    namespace __lanewise_math {                                                                                       \
    __attribute__((device)) Result called(__VA_ARGS__) noexcept __asm__("_Z" #length #name mangled);                  \
    }
#define __LANEWISE_IMPORT(Result, length, name, mangled, ...)                                                         \
    __LANEWISE_IMPORT_AS(Result, name, length, name, mangled, __VA_ARGS__)

// A second result comes back through a pointer to private memory.
#define __LANEWISE_PRIVATE __attribute__((address_space(5)))
#define __LANEWISE_MANGLED_PRIVATE "PU3AS5"
