// Written by scripts/fit_polynomials.py.
#pragma once

// Each constant is the sum of its elements.
#define HALF_PI_float ((float3)(0x1.921fb6p+0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f))
#define PI_float ((float2)(0x1.921fb6p+1f, -0x1.777a5cp-24f))
#define ONE_OVER_PI_float ((float2)(0x1.45f306p-2f, 0x1.b9391p-27f))
#define THIRD_float ((float2)(0x1.555556p-2f, -0x1.555556p-27f))
#define LN2_float ((float2)(0x1.62e43p-1f, -0x1.05c61p-29f))
#define LOG2E_float ((float2)(0x1.715476p+0f, 0x1.4ae0cp-26f))
#define LOG2_OF_10_float ((float2)(0x1.a934fp+1f, 0x1.2f346ep-24f))
#define LOG10_OF_2_float ((float2)(0x1.344136p-2f, -0x1.ec10cp-27f))
#define HALF_PI_double ((double3)(0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110))
#define PI_double ((double2)(0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53))
#define ONE_OVER_PI_double ((double2)(0x1.45f306dc9c883p-2, -0x1.6b01ec5417056p-56))
#define THIRD_double ((double2)(0x1.5555555555555p-2, 0x1.5555555555555p-56))
#define LN2_double ((double2)(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56))
#define LOG2E_double ((double2)(0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56))
#define LOG2_OF_10_double ((double2)(0x1.a934f0979a371p+1, 0x1.7f2495fb7fa6dp-53))
#define LOG10_OF_2_double ((double2)(0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59))

// 2/pi, from its integer part on.
static constant uint TWO_OVER_PI_float[] = {
    0x0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab
};
static constant ulong TWO_OVER_PI_double[] = {
    0x0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x6492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab
};

// sin x = x + x^3 P(x^2). P is within 2.2e-08 on [0, 0.64].
HELPER float sin_polynomial(float x)
{
    float p = -0x1.9a96f8p-13f;
    p = fma(p, x, 0x1.110bc8p-7f);
    p = fma(p, x, -0x1.555552p-3f);
    return p;
}

// sin x = x + x^3 P(x^2). P is within 2.5e-17 on [0, 0.64].
HELPER double sin_polynomial(double x)
{
    double p = 0x1.5ded7634bacb2p-33;
    p = fma(p, x, -0x1.ae5fb72fd005ap-26);
    p = fma(p, x, 0x1.71de374494dfep-19);
    p = fma(p, x, -0x1.a01a019e43442p-13);
    p = fma(p, x, 0x1.1111111110a9dp-7);
    p = fma(p, x, -0x1.5555555555554p-3);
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

// cos x = 1 + x^2 P(x^2). P is within 2.5e-19 on [0, 0.64].
HELPER double cos_polynomial(double x)
{
    double p = -0x1.8fd740673ab74p-37;
    p = fma(p, x, 0x1.1eea4363761b1p-29);
    p = fma(p, x, -0x1.27e4f897cf216p-22);
    p = fma(p, x, 0x1.a01a019d870bap-16);
    p = fma(p, x, -0x1.6c16c16c15a85p-10);
    p = fma(p, x, 0x1.555555555555p-5);
    p = fma(p, x, -0x1.p-1);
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

// tan x = x + x^3 P(x^2). P is within 1.2e-17 on [0, 0.64].
HELPER double tan_polynomial(double x)
{
    double p = 0x1.36adf195752fbp-17;
    p = fma(p, x, -0x1.6a58650f7a17bp-16);
    p = fma(p, x, 0x1.66416e964ab2dp-15);
    p = fma(p, x, -0x1.2bf648812d068p-16);
    p = fma(p, x, 0x1.fbfdcc60b5effp-15);
    p = fma(p, x, 0x1.6f1607016fa0dp-14);
    p = fma(p, x, 0x1.fbaf0093adda5p-13);
    p = fma(p, x, 0x1.34ff7645fc35p-11);
    p = fma(p, x, 0x1.7daa5b21ea634p-10);
    p = fma(p, x, 0x1.d6d3715b4fccfp-9);
    p = fma(p, x, 0x1.226e370850b6fp-7);
    p = fma(p, x, 0x1.664f4879d993fp-6);
    p = fma(p, x, 0x1.ba1ba1ba3484dp-5);
    p = fma(p, x, 0x1.1111111111036p-3);
    p = fma(p, x, 0x1.5555555555555p-2);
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

// asin x = x + x^3 P(x^2). P is within 1.5e-17 on [0, 0.25].
HELPER double asin_polynomial(double x)
{
    double p = 0x1.d72b2bc8155f8p-6;
    p = fma(p, x, -0x1.e6aaa8a0a04ccp-7);
    p = fma(p, x, 0x1.1d189408314eep-6);
    p = fma(p, x, 0x1.65a9c4dfcf8b2p-8);
    p = fma(p, x, 0x1.52420b04b37bep-7);
    p = fma(p, x, 0x1.782651caa6547p-7);
    p = fma(p, x, 0x1.c9cf07674736ap-7);
    p = fma(p, x, 0x1.1c4d35cf95421p-6);
    p = fma(p, x, 0x1.6e8bb1c8209a2p-6);
    p = fma(p, x, 0x1.f1c71c1db0623p-6);
    p = fma(p, x, 0x1.6db6db6e31f13p-5);
    p = fma(p, x, 0x1.3333333332ecap-4);
    p = fma(p, x, 0x1.5555555555556p-3);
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

// atan x = x + x^3 P(x^2). P is within 5.0e-18 on [0, 1].
HELPER double atan_polynomial(double x)
{
    double p = -0x1.8d087295ab9f4p-17;
    p = fma(p, x, 0x1.1f0adb240a1fbp-13);
    p = fma(p, x, -0x1.8a2f3ae537bb1p-11);
    p = fma(p, x, 0x1.57cc888719aap-9);
    p = fma(p, x, -0x1.aef1a8e977bf8p-8);
    p = fma(p, x, 0x1.a1fe88baf72d4p-7);
    p = fma(p, x, -0x1.4b974a27ac39fp-6);
    p = fma(p, x, 0x1.c3ac54a572735p-6);
    p = fma(p, x, -0x1.147b2825d82f6p-5);
    p = fma(p, x, 0x1.3d3f26d5ea7ffp-5);
    p = fma(p, x, -0x1.60ebd1489b946p-5);
    p = fma(p, x, 0x1.854a7b99af61dp-5);
    p = fma(p, x, -0x1.af00bd568a3d2p-5);
    p = fma(p, x, 0x1.e1dc0d7679adcp-5);
    p = fma(p, x, -0x1.1110bfea8ed5ep-4);
    p = fma(p, x, 0x1.3b13aaf4aba4ap-4);
    p = fma(p, x, -0x1.745d16f26d0a3p-4);
    p = fma(p, x, 0x1.c71c71c472843p-4);
    p = fma(p, x, -0x1.249249248c7dap-3);
    p = fma(p, x, 0x1.99999999998f9p-3);
    p = fma(p, x, -0x1.5555555555555p-2);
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

// sinh x = x + x^3 P(x^2). P is within 3.5e-19 on [0, 1].
HELPER double sinh_polynomial(double x)
{
    double p = 0x1.b41232cf9950fp-41;
    p = fma(p, x, 0x1.611cb330c1fe8p-33);
    p = fma(p, x, 0x1.ae6460fae3728p-26);
    p = fma(p, x, 0x1.71de3a4e14f4p-19);
    p = fma(p, x, 0x1.a01a01a01ee7p-13);
    p = fma(p, x, 0x1.11111111110fdp-7);
    p = fma(p, x, 0x1.5555555555555p-3);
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

// tanh x = x + x^3 P(x^2). P is within 1.1e-16 on [0, 0.391].
HELPER double tanh_polynomial(double x)
{
    double p = -0x1.211ac853206bp-16;
    p = fma(p, x, 0x1.4dc39e5694cc5p-14);
    p = fma(p, x, -0x1.e3eedaf95cd79p-13);
    p = fma(p, x, 0x1.33fb64985f13fp-11);
    p = fma(p, x, -0x1.7d800244f706bp-10);
    p = fma(p, x, 0x1.d6d17cab2cbdap-9);
    p = fma(p, x, -0x1.226e290e8fa1cp-7);
    p = fma(p, x, 0x1.664f483678b17p-6);
    p = fma(p, x, -0x1.ba1ba1b928696p-5);
    p = fma(p, x, 0x1.1111111110797p-3);
    p = fma(p, x, -0x1.5555555555553p-2);
    return p;
}

// atanh x = x + x^3 / 3 + x^5 P(x^2). P is within 7.8e-08 on [0, 0.0295].
HELPER float atanh_polynomial(float x)
{
    float p = 0x1.d81032p-4f;
    p = fma(p, x, 0x1.247a16p-3f);
    p = fma(p, x, 0x1.9999a4p-3f);
    return p;
}

// atanh x = x + x^3 / 3 + x^5 P(x^2). P is within 1.4e-16 on [0, 0.0295].
HELPER double atanh_polynomial(double x)
{
    double p = 0x1.0885808c8172dp-4;
    p = fma(p, x, 0x1.1017a19d7aa3cp-4);
    p = fma(p, x, 0x1.3b18c1056557bp-4);
    p = fma(p, x, 0x1.745d09d3f8fdfp-4);
    p = fma(p, x, 0x1.c71c71d814a8ap-4);
    p = fma(p, x, 0x1.249249248e468p-3);
    p = fma(p, x, 0x1.999999999999fp-3);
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

// e^x - 1 = x + x^2 P(x). P is within 1.6e-18 on [-0.35, 0.35].
HELPER double expm1_polynomial(double x)
{
    double p = 0x1.1f75a3caadff5p-29;
    p = fma(p, x, 0x1.af5282aacdb2ep-26);
    p = fma(p, x, 0x1.27e4da1e12fb1p-22);
    p = fma(p, x, 0x1.71ddfff6573d6p-19);
    p = fma(p, x, 0x1.a01a01a74077ap-16);
    p = fma(p, x, 0x1.a01a01ac9de9ep-13);
    p = fma(p, x, 0x1.6c16c16c16214p-10);
    p = fma(p, x, 0x1.111111110ff8bp-7);
    p = fma(p, x, 0x1.5555555555556p-5);
    p = fma(p, x, 0x1.5555555555557p-3);
    p = fma(p, x, 0x1.p-1);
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

// erf x = x P(x^2). P is within 7.4e-18 on [0, 1].
HELPER double erf_polynomial(double x)
{
    double p = -0x1.ac9585a44fe29p-31;
    p = fma(p, x, 0x1.d76af6ca49787p-27);
    p = fma(p, x, -0x1.5c131500d3f88p-23);
    p = fma(p, x, 0x1.b981d78881a5dp-20);
    p = fma(p, x, -0x1.f4ca838adb73bp-17);
    p = fma(p, x, 0x1.f9a2be4f731a1p-14);
    p = fma(p, x, -0x1.c02db0665e53dp-11);
    p = fma(p, x, 0x1.565bccfa44156p-8);
    p = fma(p, x, -0x1.b82ce31203772p-6);
    p = fma(p, x, 0x1.ce2f21a040f66p-4);
    p = fma(p, x, -0x1.812746b0379c1p-2);
    p = fma(p, x, 0x1.20dd750429b6dp+0);
    return p;
}

// erfc x = e^(-x^2) P((x - 2) / (x + 2)) / (x + 2). P is within 4.1e-09 on [-1, 0.87].
HELPER float erfc_polynomial(float x)
{
    float p = 0x1.303d98p-16f;
    p = fma(p, x, 0x1.96d7e8p-14f);
    p = fma(p, x, 0x1.14a91p-15f);
    p = fma(p, x, -0x1.46f50cp-11f);
    p = fma(p, x, -0x1.b26e06p-11f);
    p = fma(p, x, 0x1.93151p-9f);
    p = fma(p, x, 0x1.a85ac2p-8f);
    p = fma(p, x, -0x1.6062cep-6f);
    p = fma(p, x, -0x1.2a879p-5f);
    p = fma(p, x, 0x1.1e2de2p-2f);
    p = fma(p, x, -0x1.5fd388p-1f);
    p = fma(p, x, 0x1.058672p+0f);
    return p;
}

// erfc x = e^(-x^2) P((x - 2) / (x + 2)) / (x + 2). P is within 3.1e-18 on [-1, 0.87].
HELPER double erfc_polynomial(double x)
{
    double p = 0x1.a2cd4edba5556p-31;
    p = fma(p, x, -0x1.403918c10d75p-32);
    p = fma(p, x, -0x1.8f00f6e96201dp-27);
    p = fma(p, x, -0x1.eb972aa5f463dp-27);
    p = fma(p, x, 0x1.64e1754fb7a3bp-25);
    p = fma(p, x, 0x1.e287e3947e4edp-24);
    p = fma(p, x, 0x1.1e081c97f36cp-26);
    p = fma(p, x, -0x1.5a4512da70463p-22);
    p = fma(p, x, -0x1.3aed4f8f0e466p-21);
    p = fma(p, x, -0x1.8c536304caa37p-30);
    p = fma(p, x, 0x1.0dc098e2afaa1p-19);
    p = fma(p, x, 0x1.e962b1b1c4aa5p-19);
    p = fma(p, x, -0x1.2ee6b06534899p-20);
    p = fma(p, x, -0x1.0e7ae52bf697p-16);
    p = fma(p, x, -0x1.6bfd5e3a83f14p-16);
    p = fma(p, x, 0x1.1e76b0ed1d2edp-15);
    p = fma(p, x, 0x1.2efa110101fc8p-13);
    p = fma(p, x, 0x1.205405be76b7bp-15);
    p = fma(p, x, -0x1.5ba437868c1f1p-11);
    p = fma(p, x, -0x1.b6fbf9887a9acp-11);
    p = fma(p, x, 0x1.9517bb6ccfbe2p-9);
    p = fma(p, x, 0x1.a89eaff84e817p-8);
    p = fma(p, x, -0x1.606e415525356p-6);
    p = fma(p, x, -0x1.2a88e6107d3dcp-5);
    p = fma(p, x, 0x1.1e2deea6b1162p-2);
    p = fma(p, x, -0x1.5fd386754eff9p-1);
    p = fma(p, x, 0x1.058671b52c776p+0);
    return p;
}

// ln gamma(2 + x) = x P(x). P is within 9.5e-09 on [-0.5, 0.5].
HELPER float lgamma_polynomial(float x)
{
    float p = 0x1.2741f2p-11f;
    p = fma(p, x, -0x1.581492p-10f);
    p = fma(p, x, 0x1.79beb8p-9f);
    p = fma(p, x, -0x1.e2c40cp-8f);
    p = fma(p, x, 0x1.5133fap-6f);
    p = fma(p, x, -0x1.13e104p-4f);
    p = fma(p, x, 0x1.4a34ccp-2f);
    p = fma(p, x, 0x1.b0ee6p-2f);
    return p;
}

// ln gamma(2 + x) = x P(x). P is within 5.0e-18 on [-0.5, 0.5].
HELPER double lgamma_polynomial(double x)
{
    double p = 0x1.2703c6effc4ebp-22;
    p = fma(p, x, -0x1.37fd97eeee99dp-21);
    p = fma(p, x, 0x1.f038cb2f6a913p-21);
    p = fma(p, x, -0x1.08fccc794a9c7p-19);
    p = fma(p, x, 0x1.2620de1c78d97p-18);
    p = fma(p, x, -0x1.3d4ce65b1d70bp-17);
    p = fma(p, x, 0x1.5808af19fa483p-16);
    p = fma(p, x, -0x1.78d8f868f383fp-15);
    p = fma(p, x, 0x1.a127cd91ac95bp-14);
    p = fma(p, x, -0x1.d3fd6a9087d23p-13);
    p = fma(p, x, 0x1.0b36af5972ed1p-11);
    p = fma(p, x, -0x1.38ac5bfce42c1p-10);
    p = fma(p, x, 0x1.7add6eadfcc7bp-9);
    p = fma(p, x, -0x1.e404fc21d8fe7p-8);
    p = fma(p, x, 0x1.51322ac7d8333p-6);
    p = fma(p, x, -0x1.13e001a557555p-4);
    p = fma(p, x, 0x1.4a34cc4a60fa6p-2);
    p = fma(p, x, 0x1.b0ee6072093cep-2);
    return p;
}

// gamma(x) = (x / e)^(x - 1/2) P(1 / x). P is within 1.8e-10 on [0, 0.125].
HELPER float stirling_polynomial(float x)
{
    float p = -0x1.0d86c4p-8f;
    p = fma(p, x, 0x1.5a1154p-8f);
    p = fma(p, x, 0x1.0378f4p-3f);
    p = fma(p, x, 0x1.853574p+0f);
    return p;
}

// gamma(x) = (x / e)^(x - 1/2) P(1 / x). P is within 2.4e-18 on [0, 0.125].
HELPER double stirling_polynomial(double x)
{
    double p = 0x1.a013aa146ef4dp-11;
    p = fma(p, x, 0x1.7d8405ef2cd38p-14);
    p = fma(p, x, -0x1.e678edb48d355p-11);
    p = fma(p, x, 0x1.c77013e536702p-14);
    p = fma(p, x, 0x1.3870c6b1b1c6p-10);
    p = fma(p, x, -0x1.6dd1ad0a48845p-12);
    p = fma(p, x, -0x1.0b291e5886539p-8);
    p = fma(p, x, 0x1.59f6a0519f8bap-8);
    p = fma(p, x, 0x1.0378f83c6fb0dp-3);
    p = fma(p, x, 0x1.8535745aa7957p+0);
    return p;
}
