// Math in device code: C's functions, C++'s overloads of them, HIP's additions, and the intrinsics.
#pragma once

#include <hip/hip_vector_types.h>

#ifdef __HIP__
#ifndef __HIPCC_RTC__
#include <cmath>
#include <cstdlib>
#include <limits.h>
#include <limits>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#endif

#include <hip/math/extremes.h>
#include <hip/math/standard.h>
#endif
