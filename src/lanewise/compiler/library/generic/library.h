// What the library's own source sees.
#include "opencl-c-base.h"

// Always inlined, so that its instructions are charged to the line that calls it.
#define BUILTIN __attribute__((overloadable, always_inline))
#define ELEMENTWISE BUILTIN
#define HELPER static BUILTIN

#include "primitives.h"
