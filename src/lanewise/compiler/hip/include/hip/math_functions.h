// The math of device code, which hip_runtime.h has as well.
#pragma once

#include <hip/hip_runtime.h>
