// Votes, shuffles, matches and reductions among the threads of a warp.
#pragma once

#include <hip/device/indices.h>
#include <hip/device/libc.h>

namespace __lanewise {

constexpr Lanes whole_warp = ~Lanes(0) >> (64 - warp_size);

__LANEWISE_DEVICE Lanes lanes_below(unsigned lane) { return (Lanes(1) << lane) - 1; }

// A value of any type that can be copied as bytes, in the words that move between lanes.
template <class T> struct Words {
    static constexpr unsigned count = (sizeof(T) + 3) / 4;
    unsigned at[count];

    __LANEWISE_DEVICE explicit Words(const T &value)
    {
        at[count - 1] = 0;
        __builtin_memcpy(at, &value, sizeof(T));
    }
};

template <class T> __LANEWISE_DEVICE T value_of_lane(T value, unsigned lane)
{
    if constexpr (sizeof(T) == 4) {
        return __builtin_bit_cast(T, word_of_any_lane(__builtin_bit_cast(unsigned, value), lane));
    } else if constexpr (sizeof(T) == 8) {
        unsigned long long bits = __builtin_bit_cast(unsigned long long, value);
        unsigned long long low = word_of_any_lane(bits, lane), high = word_of_any_lane(bits >> 32, lane);
        return __builtin_bit_cast(T, high << 32 | low);
    } else {
        Words<T> words(value);
#pragma unroll
        for (unsigned i = 0; i < words.count; i++)
            words.at[i] = word_of_any_lane(words.at[i], lane);
        __builtin_memcpy((void *)&value, words.at, sizeof(T));
        return value;
    }
}

// The lane that each kind of shuffle reads, where a warp is divided into segments of `width`.
__LANEWISE_DEVICE unsigned lane_at(int index, int width) { return (lane() & -width) | (index & (width - 1)); }
__LANEWISE_DEVICE unsigned lane_up(unsigned by, int width) { return lane() - (by <= (lane() & (width - 1)) ? by : 0); }
__LANEWISE_DEVICE unsigned lane_down(unsigned by, int width) { return lane() + (by <= (~lane() & (width - 1)) ? by : 0); }
__LANEWISE_DEVICE unsigned lane_xor(int bits, int width)
{
    return (lane() ^ bits) <= (lane() | (width - 1)) ? lane() ^ bits : lane();
}

// Calls `visit` together in the threads whose keys have the same bits, and gives it their lanes. The loop is uniform,
// because the compiler may join threads that leave a loop at different times before it runs their last statements.
template <class Key, class Visit> __LANEWISE_DEVICE void for_each_alike(const Key &key, Visit visit)
{
    Words<Key> words(key);
    for (Lanes left = ballot(true); left;) {
        bool is_alike = true;
#pragma unroll
        for (unsigned i = 0; i < words.count; i++)
            is_alike &= words.at[i] == word_of_one_lane(words.at[i], __builtin_ctzll(left));
        Lanes alike = ballot(is_alike);
        if (is_alike)
            visit(alike);
        left &= ~alike;
    }
}

template <class T> __LANEWISE_DEVICE Lanes lanes_alike(const T &value)
{
    Lanes found = 0;
    for_each_alike(value, [&](Lanes alike) { found = alike; });
    return found;
}

// As AMD's headers do, it stops a kernel whose mask is wrong, unless NDEBUG is defined.
template <class Mask> __LANEWISE_DEVICE Lanes members(Mask mask)
{
    static_assert(__is_integral(Mask) && sizeof(Mask) == 8,
                  "A warp has up to 64 threads, so its mask must be a 64-bit integer, such as ~0ull.");
    Lanes lanes = mask & whole_warp;
#ifndef NDEBUG
    if (ballot((lanes & ~ballot(true)) || !(lanes >> lane() & 1)))
        __LANEWISE_FAIL("a mask names the calling thread, and only threads that make the same call");
#endif
    return lanes;
}

template <class T, class Reduce> __LANEWISE_DEVICE T reduce_among(Lanes lanes, T value, Reduce reduce)
{
    if (!ballot(lanes != ballot(true)))
        return reduce(value);
    for_each_alike(lanes, [&](Lanes) { value = reduce(value); });
    return value;
}

} // namespace __lanewise

__LANEWISE_DEVICE unsigned __lane_id() { return __lanewise::lane(); }
__LANEWISE_DEVICE unsigned long long __ballot(int predicate) { return __lanewise::ballot(predicate); }
__LANEWISE_DEVICE unsigned long long __ballot64(int predicate) { return __ballot(predicate); }
__LANEWISE_DEVICE int __any(int predicate) { return __ballot(predicate) != 0; }
__LANEWISE_DEVICE int __all(int predicate) { return __ballot(!predicate) == 0; }

// On AMD's GPUs the last two leave out the threads that are not active.
__LANEWISE_DEVICE unsigned long __lanemask_eq() { return 1ul << __lane_id(); }
__LANEWISE_DEVICE unsigned long __lanemask_lt() { return __ballot(1) & __lanewise::lanes_below(__lane_id()); }
__LANEWISE_DEVICE unsigned long __lanemask_gt() { return __ballot(1) & ~1ul << __lane_id(); }

#define __LANEWISE_SHUFFLE(T, name, Which, source)                     \
    __LANEWISE_DEVICE T name(T value, Which which, int width = warpSize) \
    {                                                                  \
        return __lanewise::value_of_lane(value, __lanewise::source(which, width)); \
    }
#define __LANEWISE_SHUFFLES(T)                              \
    __LANEWISE_SHUFFLE(T, __shfl, int, lane_at)             \
    __LANEWISE_SHUFFLE(T, __shfl_up, unsigned, lane_up)     \
    __LANEWISE_SHUFFLE(T, __shfl_down, unsigned, lane_down) \
    __LANEWISE_SHUFFLE(T, __shfl_xor, int, lane_xor)
__LANEWISE_SHUFFLES(int)
__LANEWISE_SHUFFLES(unsigned)
__LANEWISE_SHUFFLES(long)
__LANEWISE_SHUFFLES(unsigned long)
__LANEWISE_SHUFFLES(long long)
__LANEWISE_SHUFFLES(unsigned long long)
__LANEWISE_SHUFFLES(float)
__LANEWISE_SHUFFLES(double)

// A program that has its own functions of these names defines this.
#ifndef HIP_DISABLE_WARP_SYNC_BUILTINS

__LANEWISE_DEVICE unsigned long long __activemask() { return __ballot(1); }

__LANEWISE_DEVICE void __syncwarp() { __lanewise::warp_barrier(); }
template <class Mask> __LANEWISE_DEVICE void __syncwarp(Mask mask)
{
    __lanewise::members(mask);
    __syncwarp();
}

template <class Mask> __LANEWISE_DEVICE unsigned long long __ballot_sync(Mask mask, int predicate)
{
    return __lanewise::members(mask) & __ballot(predicate);
}
template <class Mask> __LANEWISE_DEVICE int __any_sync(Mask mask, int holds) { return __ballot_sync(mask, holds) != 0; }
template <class Mask> __LANEWISE_DEVICE int __all_sync(Mask mask, int holds) { return !__ballot_sync(mask, !holds); }

template <class T> __LANEWISE_DEVICE unsigned long long __match_any(T value) { return __lanewise::lanes_alike(value); }
template <class Mask, class T> __LANEWISE_DEVICE unsigned long long __match_any_sync(Mask mask, T value)
{
    return __lanewise::members(mask) & __match_any(value);
}

template <class Mask, class T> __LANEWISE_DEVICE unsigned long long __match_all_sync(Mask mask, T value, int *matched)
{
    __lanewise::Lanes alike = __match_any_sync(mask, value);
    *matched = alike == (mask & __lanewise::whole_warp);
    return *matched ? alike : 0;
}
template <class T> __LANEWISE_DEVICE unsigned long long __match_all(T value, int *matched)
{
    return __match_all_sync(__activemask(), value, matched);
}

#define __LANEWISE_SHUFFLE_AMONG(name, Which)                                                                  \
    template <class Mask, class T> __LANEWISE_DEVICE T name##_sync(Mask mask, T value, Which which, int width = warpSize) \
    {                                                                                                          \
        __lanewise::members(mask);                                                                             \
        return name(value, which, width);                                                                      \
    }
__LANEWISE_SHUFFLE_AMONG(__shfl, int)
__LANEWISE_SHUFFLE_AMONG(__shfl_up, unsigned)
__LANEWISE_SHUFFLE_AMONG(__shfl_down, unsigned)
__LANEWISE_SHUFFLE_AMONG(__shfl_xor, int)

#define __LANEWISE_REDUCTION(T, operation)                                                     \
    template <class Mask> __LANEWISE_DEVICE T __reduce##operation##_sync(Mask mask, T value)   \
    {                                                                                          \
        auto reduce = [](T own) { return __lanewise::warp##operation(own); };                  \
        return __lanewise::reduce_among(__lanewise::members(mask), value, reduce);             \
    }
#define __LANEWISE_OF_NUMBERS(T) __LANEWISE_REDUCTION(T, _add) __LANEWISE_REDUCTION(T, _min) __LANEWISE_REDUCTION(T, _max)
#define __LANEWISE_OF_INTEGERS(T) \
    __LANEWISE_OF_NUMBERS(T) __LANEWISE_REDUCTION(T, _and) __LANEWISE_REDUCTION(T, _or) __LANEWISE_REDUCTION(T, _xor)
__LANEWISE_OF_INTEGERS(int)
__LANEWISE_OF_INTEGERS(unsigned)
__LANEWISE_OF_INTEGERS(long long)
__LANEWISE_OF_INTEGERS(unsigned long long)
__LANEWISE_OF_NUMBERS(float)
__LANEWISE_OF_NUMBERS(double)
#undef __LANEWISE_REDUCTION
#undef __LANEWISE_OF_NUMBERS
#undef __LANEWISE_OF_INTEGERS

#endif
