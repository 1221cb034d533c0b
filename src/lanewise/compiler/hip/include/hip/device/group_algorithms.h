// Reductions and scans over a tile or a coalesced group.
#pragma once

#include <hip/device/groups.h>

namespace cooperative_groups {

#define __LANEWISE_OPERATOR(name, result) \
    template <class T> struct name {      \
        __LANEWISE_DEVICE T operator()(const T &a, const T &b) const { return result; } \
    };
__LANEWISE_OPERATOR(plus, a + b)
__LANEWISE_OPERATOR(less, b < a ? b : a)
__LANEWISE_OPERATOR(greater, a < b ? b : a)
__LANEWISE_OPERATOR(bit_and, a & b)
__LANEWISE_OPERATOR(bit_or, a | b)
__LANEWISE_OPERATOR(bit_xor, a ^ b)
#undef __LANEWISE_OPERATOR

template <class Group, class T, class Join = plus<T>>
__LANEWISE_DEVICE T inclusive_scan(const __lanewise::PartOfWarp<Group> &part, T value, Join join = Join())
{
    const Group &group = static_cast<const Group &>(part);
    for (unsigned reach = 1; reach < group.size(); reach *= 2) {
        T earlier = group.shfl_up(value, reach);
        if (reach <= group.thread_rank())
            value = join(earlier, value);
    }
    return value;
}

// The first thread gets T().
template <class Group, class T, class Join = plus<T>>
__LANEWISE_DEVICE T exclusive_scan(const __lanewise::PartOfWarp<Group> &part, T value, Join join = Join())
{
    T earlier = part.shfl_up(inclusive_scan(part, value, join), 1);
    return static_cast<const Group &>(part).thread_rank() ? earlier : T();
}

template <class Group, class T, class Join>
__LANEWISE_DEVICE T reduce(const __lanewise::PartOfWarp<Group> &part, T value, Join join)
{
    return part.shfl(inclusive_scan(part, value, join), static_cast<const Group &>(part).size() - 1);
}

} // namespace cooperative_groups
