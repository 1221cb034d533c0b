// What the compiler calls to multiply and divide complex numbers. Infinities follow annex G of the C standard.
#pragma once

#include <hip/math/standard.h>

namespace __lanewise_math {

// Of a complex infinity, only the direction is kept. Elsewhere a NaN becomes 0.
template <class T> __LANEWISE_DEVICE bool reduce_infinity(T &real, T &imaginary)
{
    bool is_infinite = ::isinf(real) || ::isinf(imaginary);
    real = is_infinite || ::isnan(real) ? ::copysign(T(::isinf(real)), real) : real;
    imaginary = is_infinite || ::isnan(imaginary) ? ::copysign(T(::isinf(imaginary)), imaginary) : imaginary;
    return is_infinite;
}

template <class Complex, class T> __LANEWISE_DEVICE Complex complex_product(T a, T b, T c, T d)
{
    T real = a * c - b * d, imaginary = a * d + b * c;
    if (::isnan(real) && ::isnan(imaginary)) {
        bool overflows = ::isinf(a * c) || ::isinf(b * d) || ::isinf(a * d) || ::isinf(b * c);
        if (int(reduce_infinity(a, b)) | int(reduce_infinity(c, d)) | overflows)
            real = __builtin_inff() * (a * c - b * d), imaginary = __builtin_inff() * (a * d + b * c);
    }
    return Complex{real, imaginary};
}

// The divisor is scaled, so that its square stays in range.
template <class Complex, class T> __LANEWISE_DEVICE Complex complex_quotient(T a, T b, T c, T d)
{
    int exponent;
    ::frexp(::fmax(::fabs(c), ::fabs(d)), &exponent);
    c = ::ldexp(c, -exponent), d = ::ldexp(d, -exponent);
    T square = c * c + d * d;
    T real = ::ldexp((a * c + b * d) / square, -exponent), imaginary = ::ldexp((b * c - a * d) / square, -exponent);
    if (::isnan(real) && ::isnan(imaginary)) {
        bool is_dividend_finite = ::isfinite(a) && ::isfinite(b);
        if (square == 0)
            real = ::copysign(T(__builtin_inff()), c) * a, imaginary = ::copysign(T(__builtin_inff()), c) * b;
        else if (::isfinite(square) ? reduce_infinity(a, b) : is_dividend_finite && reduce_infinity(c, d)) {
            T size = is_dividend_finite ? 0 : __builtin_inff();
            real = size * (a * c + b * d), imaginary = size * (b * c - a * d);
        }
    }
    return Complex{real, imaginary};
}

} // namespace __lanewise_math

#define __LANEWISE_COMPLEX_HELPER(T, name, operation)                                                                  \
    extern "C" __LANEWISE_DEVICE _Complex T name(T a, T b, T c, T d)                                                   \
    {                                                                                                                  \
        return __lanewise_math::operation<_Complex T>(a, b, c, d);                                                     \
    }
__LANEWISE_COMPLEX_HELPER(float, __mulsc3, complex_product)
__LANEWISE_COMPLEX_HELPER(double, __muldc3, complex_product)
__LANEWISE_COMPLEX_HELPER(float, __divsc3, complex_quotient)
__LANEWISE_COMPLEX_HELPER(double, __divdc3, complex_quotient)
