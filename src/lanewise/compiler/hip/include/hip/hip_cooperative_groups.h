// Cooperative groups: the grid, a block, and parts of a warp.
#pragma once

#include <hip/hip_runtime.h>

#ifdef __HIP__

#include <hip/device/groups.h>
#include <hip/device/group_algorithms.h>

#endif
