// What the math headers share. They do without <type_traits>, which a program built at run time may not have.
#pragma once

#include <hip/host_defines.h>

#ifdef __cplusplus
extern "C++" {
namespace __lanewise_math {

template <bool, class T = int> struct only_if {};
template <class T> struct only_if<true, T> { typedef T type; };
template <bool holds, class T = int> using when = typename only_if<holds, T>::type;

template <class T> struct given { typedef T type; };
template <class T> using not_deduced = typename given<T>::type;

template <class T> T &&some();
template <class T> int takes(T);
template <class From, class To> using when_converts = decltype(takes<To>(some<From>()));

template <class T> __LANEWISE_HOST_DEVICE constexpr bool is_signed() { return T(-1) < T(0); }

template <class T> struct number { static constexpr bool is_integer = false, is_real = false; };
struct integer { static constexpr bool is_integer = true, is_real = false; };
struct real { static constexpr bool is_integer = false, is_real = true; };
template <> struct number<bool> : integer {};
template <> struct number<char> : integer {};
template <> struct number<signed char> : integer {};
template <> struct number<unsigned char> : integer {};
template <> struct number<short> : integer {};
template <> struct number<unsigned short> : integer {};
template <> struct number<int> : integer {};
template <> struct number<unsigned> : integer {};
template <> struct number<long> : integer {};
template <> struct number<unsigned long> : integer {};
template <> struct number<long long> : integer {};
template <> struct number<unsigned long long> : integer {};
template <> struct number<float> : real {};
template <> struct number<double> : real {};
template <> struct number<long double> : real {};
#ifdef __FLT16_MAX__
template <> struct number<_Float16> : real {};
#endif

template <class T> using when_integer = when<number<T>::is_integer>;
template <class T> using when_real = when<number<T>::is_real>;
template <class T> using when_number = when<number<T>::is_integer || number<T>::is_real>;

} // namespace __lanewise_math
}
#endif
