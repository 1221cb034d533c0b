// Written by scripts/fit_polynomials.py.
#pragma once

// Constants as sums of floats.
#define HALF_PI_1 (0x1.921fb6p+0f)
#define HALF_PI_2 (-0x1.777a5cp-25f)
#define HALF_PI_3 (-0x1.ee59dap-50f)
#define PI_1 (0x1.921fb6p+1f)
#define PI_2 (-0x1.777a5cp-24f)
#define ONE_OVER_PI_1 (0x1.45f306p-2f)
#define ONE_OVER_PI_2 (0x1.b9391p-27f)
#define LN2_1 (0x1.62e43p-1f)
#define LN2_2 (-0x1.05c61p-29f)
#define LOG2E_1 (0x1.715476p+0f)
#define LOG2E_2 (0x1.4ae0cp-26f)

// 2/pi, from its integer part on.
static constant uint TWO_OVER_PI[] = {0x0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};

// sin x = x + x^3 P(x^2). P is within 2.2e-08 on [0, 0.64].
HELPER float sin_polynomial(float x)
{
    float p = -0x1.9a96f8p-13f;
    p = fma(p, x, 0x1.110bc8p-7f);
    p = fma(p, x, -0x1.555552p-3f);
    return p;
}

// cos x = 1 + x^2 P(x^2). P is within 3.6e-10 on [0, 0.64].
HELPER float cos_polynomial(float x)
{
    float p = 0x1.9a3916p-16f;
    p = fma(p, x, -0x1.6c0d5ep-10f);
    p = fma(p, x, 0x1.55554cp-5f);
    p = fma(p, x, -0x1.p-1f);
    return p;
}

// tan x = x + x^3 P(x^2). P is within 1.2e-08 on [0, 0.64].
HELPER float tan_polynomial(float x)
{
    float p = 0x1.065c1cp-8f;
    p = fma(p, x, 0x1.dd49a4p-11f);
    p = fma(p, x, 0x1.4c2fa2p-7f);
    p = fma(p, x, 0x1.6167dcp-6f);
    p = fma(p, x, 0x1.ba606ep-5f);
    p = fma(p, x, 0x1.11105ep-3f);
    p = fma(p, x, 0x1.555556p-2f);
    return p;
}

// asin x = x + x^3 P(x^2). P is within 7.2e-08 on [0, 0.25].
HELPER float asin_polynomial(float x)
{
    float p = 0x1.37fe16p-5f;
    p = fma(p, x, 0x1.b311d2p-6f);
    p = fma(p, x, 0x1.70a6bcp-5f);
    p = fma(p, x, 0x1.332732p-4f);
    p = fma(p, x, 0x1.55555ep-3f);
    return p;
}

// atan x = x + x^3 P(x^2). P is within 1.6e-08 on [0, 1].
HELPER float atan_polynomial(float x)
{
    float p = -0x1.38de56p-9f;
    p = fma(p, x, 0x1.ba9f66p-7f);
    p = fma(p, x, -0x1.25dc12p-5f);
    p = fma(p, x, 0x1.0001c6p-4f);
    p = fma(p, x, -0x1.6295f8p-4f);
    p = fma(p, x, 0x1.c3f168p-4f);
    p = fma(p, x, -0x1.246cd2p-3f);
    p = fma(p, x, 0x1.99983cp-3f);
    p = fma(p, x, -0x1.555554p-2f);
    return p;
}

// sinh x = x + x^3 P(x^2). P is within 2.0e-10 on [0, 1].
HELPER float sinh_polynomial(float x)
{
    float p = 0x1.78a70ep-19f;
    p = fma(p, x, 0x1.a009p-13f);
    p = fma(p, x, 0x1.11111ep-7f);
    p = fma(p, x, 0x1.555556p-3f);
    return p;
}

// tanh x = x + x^3 P(x^2). P is within 4.3e-08 on [0, 0.391].
HELPER float tanh_polynomial(float x)
{
    float p = -0x1.8f6b1ep-8f;
    p = fma(p, x, 0x1.57fe94p-6f);
    p = fma(p, x, -0x1.b924eap-5f);
    p = fma(p, x, 0x1.110e1ap-3f);
    p = fma(p, x, -0x1.555552p-2f);
    return p;
}

// atanh x = x + x^3 P(x^2). P is within 5.8e-10 on [0, 0.0295].
HELPER float atanh_polynomial(float x)
{
    float p = 0x1.dddbaap-4f;
    p = fma(p, x, 0x1.245c08p-3f);
    p = fma(p, x, 0x1.9999ecp-3f);
    p = fma(p, x, 0x1.555556p-2f);
    return p;
}

// e^x - 1 = x + x^2 P(x). P is within 1.5e-09 on [-0.35, 0.35].
HELPER float expm1_polynomial(float x)
{
    float p = 0x1.a12a34p-13f;
    p = fma(p, x, 0x1.6d491p-10f);
    p = fma(p, x, 0x1.1110ep-7f);
    p = fma(p, x, 0x1.5554e4p-5f);
    p = fma(p, x, 0x1.555556p-3f);
    p = fma(p, x, 0x1.p-1f);
    return p;
}

// erf x = x P(x^2). P is within 1.2e-09 on [0, 1].
HELPER float erf_polynomial(float x)
{
    float p = 0x1.4a569p-14f;
    p = fma(p, x, -0x1.a45088p-11f);
    p = fma(p, x, 0x1.54127p-8f);
    p = fma(p, x, -0x1.b7fabap-6f);
    p = fma(p, x, 0x1.ce2d1p-4f);
    p = fma(p, x, -0x1.81273ep-2f);
    p = fma(p, x, 0x1.20dd74p+0f);
    return p;
}

// erfc x = e^(-x^2) P((x - 2) / (x + 2)) / (x + 2). P is within 4.4e-09 on [-1, 0.67].
HELPER float erfc_polynomial(float x)
{
    float p = 0x1.0ba858p-14f;
    p = fma(p, x, 0x1.44ecaep-15f);
    p = fma(p, x, -0x1.344516p-11f);
    p = fma(p, x, -0x1.af63dap-11f);
    p = fma(p, x, 0x1.914b2cp-9f);
    p = fma(p, x, 0x1.a82b1cp-8f);
    p = fma(p, x, -0x1.60596cp-6f);
    p = fma(p, x, -0x1.2a86dap-5f);
    p = fma(p, x, 0x1.1e2ddap-2f);
    p = fma(p, x, -0x1.5fd388p-1f);
    p = fma(p, x, 0x1.058672p+0f);
    return p;
}
