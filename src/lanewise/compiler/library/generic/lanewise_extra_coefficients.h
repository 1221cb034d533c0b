// Written by scripts/fit_polynomials.py.
#pragma once

#define HALF_ROOT_PI_float ((float2)(0x1.c5bf8ap-1f, -0x1.c96212p-26f))
#define HALF_ROOT_PI_double ((double2)(0x1.c5bf891b4ef6bp-1, -0x1.618f13eb7ca89p-55))

// erfinv x = x sqrt(pi) / 2 + x^3 P(x^2). P is within 3.8e-09 on [0, 0.391].
HELPER float erfinv_polynomial(float x)
{
    float p = 0x1.4ad7cap-3f;
    p = fma(p, x, -0x1.2438ccp-4f);
    p = fma(p, x, 0x1.55ae6ap-4f);
    p = fma(p, x, 0x1.662264p-5f);
    p = fma(p, x, 0x1.0d7ea8p-4f);
    p = fma(p, x, 0x1.62587ep-4f);
    p = fma(p, x, 0x1.053c96p-3f);
    p = fma(p, x, 0x1.db29fap-3f);
    return p;
}

// erfinv x = x sqrt(pi) / 2 + x^3 P(x^2). P is within 1.6e-19 on [0, 0.391].
HELPER double erfinv_polynomial(double x)
{
    double p = 0x1.a029c9b5e3b94p-1;
    p = fma(p, x, -0x1.157b3fa56d661p+1);
    p = fma(p, x, 0x1.72ae5ea881786p+1);
    p = fma(p, x, -0x1.2e9ea8d1faf42p+1);
    p = fma(p, x, 0x1.5f9db5b4577fap+0);
    p = fma(p, x, -0x1.1733ff1078a5fp-1);
    p = fma(p, x, 0x1.8bf98cfce4cefp-3);
    p = fma(p, x, -0x1.4e303d0719e5cp-6);
    p = fma(p, x, 0x1.eae4de5069b7fp-6);
    p = fma(p, x, 0x1.89850368a5f2p-6);
    p = fma(p, x, 0x1.cc214b20b2537p-6);
    p = fma(p, x, 0x1.038807d86b3cp-5);
    p = fma(p, x, 0x1.2abb855c44751p-5);
    p = fma(p, x, 0x1.5eeb1415a8ea4p-5);
    p = fma(p, x, 0x1.a7c85cc65a1c8p-5);
    p = fma(p, x, 0x1.0a13189bf572ap-4);
    p = fma(p, x, 0x1.62847c47dea54p-4);
    p = fma(p, x, 0x1.053c2c0ab91bep-3);
    p = fma(p, x, 0x1.db29fb2fee5e4p-3);
    return p;
}

// erfcinv e^(-s^2) = s + P(1 / sqrt s). P is within 4.7e-09 on [0.19, 1.01].
HELPER float erfcinv_polynomial(float x)
{
    float p = -0x1.c79efp-1f;
    x -= (float)0.625;
    p = fma(p, x, 0x1.4ccbecp-1f);
    p = fma(p, x, 0x1.e0a79ep-2f);
    p = fma(p, x, -0x1.cf4b04p-2f);
    p = fma(p, x, -0x1.241734p-1f);
    p = fma(p, x, 0x1.29f62ap-1f);
    p = fma(p, x, 0x1.19b804p-2f);
    p = fma(p, x, -0x1.f4a92p-4f);
    p = fma(p, x, -0x1.3aa568p-1f);
    p = fma(p, x, 0x1.090f38p-2f);
    p = fma(p, x, 0x1.2b6b0cp-1f);
    p = fma(p, x, -0x1.85533ep-2f);
    p = fma(p, x, -0x1.37f6b8p-2f);
    return p;
}

// erfcinv e^(-s^2) = s + P(1 / sqrt s). P is within 2.5e-18 on [0.19, 1.01].
HELPER double erfcinv_polynomial(double x)
{
    double p = -0x1.e00f395d2e336p+13;
    x -= (double)0.625;
    p = fma(p, x, -0x1.5b312774dee53p+11);
    p = fma(p, x, 0x1.166dae345435bp+14);
    p = fma(p, x, 0x1.e4173bd48f085p+11);
    p = fma(p, x, -0x1.309d57f39671p+13);
    p = fma(p, x, -0x1.14caea7b42907p+11);
    p = fma(p, x, 0x1.9897a87b9f096p+11);
    p = fma(p, x, 0x1.7878c55d1f616p+9);
    p = fma(p, x, -0x1.8953e737d10a9p+9);
    p = fma(p, x, -0x1.1c780fee7df33p+7);
    p = fma(p, x, 0x1.1305c9a8b9c3dp+7);
    p = fma(p, x, 0x1.07126e9c81f62p+3);
    p = fma(p, x, -0x1.df5d8ae0d1111p+3);
    p = fma(p, x, 0x1.e084234dbbe6dp+2);
    p = fma(p, x, -0x1.6bc0e30a2798ap+2);
    p = fma(p, x, -0x1.7ab379ebaab0fp+0);
    p = fma(p, x, 0x1.d71eac96eaca3p+1);
    p = fma(p, x, 0x1.44b12a3d35973p-2);
    p = fma(p, x, -0x1.d56a733f69a71p+0);
    p = fma(p, x, 0x1.cca0fb3bf0d1p-3);
    p = fma(p, x, 0x1.98b72e9179c93p-7);
    p = fma(p, x, 0x1.dd8abb5ea383bp-2);
    p = fma(p, x, 0x1.d402142f99e98p-3);
    p = fma(p, x, -0x1.a10cda424ce19p-2);
    p = fma(p, x, -0x1.137c130ed7831p-1);
    p = fma(p, x, 0x1.27593ee35485bp-1);
    p = fma(p, x, 0x1.1778ca8b4d1cfp-2);
    p = fma(p, x, -0x1.f386761f4bf8ep-4);
    p = fma(p, x, -0x1.3a9c5f62737fdp-1);
    p = fma(p, x, 0x1.090d8769ebb4bp-2);
    p = fma(p, x, 0x1.2b6af214fd11bp-1);
    p = fma(p, x, -0x1.85533be663f87p-2);
    p = fma(p, x, -0x1.37f6b7f0bdc26p-2);
    return p;
}

// erfcx x = P(1 / x^2) / x. P is within 7.2e-11 on [0, 0.0013].
HELPER float far_erfcx_polynomial(float x)
{
    float p = 0x1.af322ep-2f;
    p = fma(p, x, -0x1.20dd32p-2f);
    p = fma(p, x, 0x1.20dd76p-1f);
    return p;
}

// erfcx x = P(1 / x^2) / x. P is within 2.1e-19 on [0, 0.0013].
HELPER double far_erfcx_polynomial(double x)
{
    double p = -0x1.04f362e15df1dp+4;
    p = fma(p, x, 0x1.d9da8ded41dd4p+1);
    p = fma(p, x, -0x1.0ecf97ed74817p+0);
    p = fma(p, x, 0x1.b14c2f8471df5p-2);
    p = fma(p, x, -0x1.20dd750429a9bp-2);
    p = fma(p, x, 0x1.20dd750429b6dp-1);
    return p;
}

// I0 x = 1 + x^2 P(x^2). P is within 2.6e-20 on [0, 64].
HELPER double i0_polynomial(double x)
{
    double p = 0x1.192af56e3fb42p-120;
    p = fma(p, x, 0x1.3958326cb099fp-111);
    p = fma(p, x, 0x1.44f6f6b62cb2ep-101);
    p = fma(p, x, 0x1.e5e1e29c5a679p-92);
    p = fma(p, x, 0x1.41ac98bb3887bp-82);
    p = fma(p, x, 0x1.69c8a8327233ep-73);
    p = fma(p, x, 0x1.5601aa949484bp-64);
    p = fma(p, x, 0x1.0b3130d34d86p-55);
    p = fma(p, x, 0x1.522a441639e1cp-47);
    p = fma(p, x, 0x1.522a43f4ad0f5p-39);
    p = fma(p, x, 0x1.02e85c08a7dfcp-31);
    p = fma(p, x, 0x1.23456789ab17bp-24);
    p = fma(p, x, 0x1.c71c71c71c7c2p-18);
    p = fma(p, x, 0x1.c71c71c71c718p-12);
    p = fma(p, x, 0x1.p-6);
    p = fma(p, x, 0x1.p-2);
    return p;
}

// J0 x = 1 + x^2 P(x^2). P is within 1.1e-20 on [0, 64].
HELPER double j0_polynomial(double x)
{
    double p = 0x1.cfc34630cae79p-122;
    x -= (double)32;
    p = fma(p, x, -0x1.c3d715edda189p-112);
    p = fma(p, x, 0x1.7fe25ec13c83bp-102);
    p = fma(p, x, -0x1.1bf716086bc1cp-92);
    p = fma(p, x, 0x1.68671f1fda956p-83);
    p = fma(p, x, -0x1.834b98c95de14p-74);
    p = fma(p, x, 0x1.5af149b6e4aedp-65);
    p = fma(p, x, -0x1.fc759ce9ba47cp-57);
    p = fma(p, x, 0x1.29ba9e59a27cdp-48);
    p = fma(p, x, -0x1.0e76f23396054p-40);
    p = fma(p, x, 0x1.6e99f01e53054p-33);
    p = fma(p, x, -0x1.5f795610f00f1p-26);
    p = fma(p, x, 0x1.b98fe78aeb544p-20);
    p = fma(p, x, -0x1.443768020fe59p-14);
    p = fma(p, x, 0x1.e26cbac8cdde6p-10);
    p = fma(p, x, -0x1.e88903a07b1d8p-6);
    return p;
}

// Y0 x = 2 / pi (ln x J0 x - 0 / x) + x^0 P(x^2). P is within 4.0e-19 on [0, 64].
HELPER double y0_polynomial(double x)
{
    double p = -0x1.f18fc0e5099b2p-121;
    x -= (double)32;
    p = fma(p, x, 0x1.d9b424d8e8b94p-111);
    p = fma(p, x, -0x1.88006a91193cfp-101);
    p = fma(p, x, 0x1.1997d4a7c8bcfp-91);
    p = fma(p, x, -0x1.5995ab70980ap-82);
    p = fma(p, x, 0x1.651b8fa0e7285p-73);
    p = fma(p, x, -0x1.31537c5ca2375p-64);
    p = fma(p, x, 0x1.a6a8c6c8b12e2p-56);
    p = fma(p, x, -0x1.cc7060123653ap-48);
    p = fma(p, x, 0x1.7bd6bf2cea1e1p-40);
    p = fma(p, x, -0x1.c06cc647f6aa1p-33);
    p = fma(p, x, 0x1.58279811359ffp-26);
    p = fma(p, x, -0x1.13da2b14a486ep-20);
    p = fma(p, x, 0x1.272bb3b608b4ep-18);
    p = fma(p, x, 0x1.a5a81d661f788p-10);
    p = fma(p, x, -0x1.a828bfbfdc936p-6);
    p = fma(p, x, -0x1.876cb72f1c7ebp-2);
    return p;
}

// I0 x = e^(x - 8) P(1 / x) / sqrt x. P is within 8.3e-15 on [0, 0.125].
HELPER double far_i0_polynomial(double x)
{
    double p = -0x1.c485b149f4fcbp+73;
    x -= (double)0.0625;
    p = fma(p, x, -0x1.ec11a6c897618p+67);
    p = fma(p, x, 0x1.9ea7e9becedcap+68);
    p = fma(p, x, 0x1.d5a03b9096bf2p+62);
    p = fma(p, x, -0x1.63dfc7cd41f72p+62);
    p = fma(p, x, -0x1.bd15a31c41d02p+56);
    p = fma(p, x, 0x1.8435aaeeae951p+55);
    p = fma(p, x, 0x1.2ba62caa50597p+50);
    p = fma(p, x, -0x1.357d15171554bp+48);
    p = fma(p, x, -0x1.5ca9ec3b94f78p+43);
    p = fma(p, x, 0x1.7b1a76102fee3p+40);
    p = fma(p, x, 0x1.791f33c30fb58p+36);
    p = fma(p, x, -0x1.117f17e467aa9p+32);
    p = fma(p, x, -0x1.4f300a2985e64p+29);
    p = fma(p, x, -0x1.50917214337b9p+24);
    p = fma(p, x, 0x1.79c48e3d507ddp+20);
    p = fma(p, x, 0x1.0d615ba02f4fcp+18);
    p = fma(p, x, 0x1.ebb1ec956e6a9p+14);
    p = fma(p, x, 0x1.1553500dc529fp+12);
    p = fma(p, x, 0x1.d0bce71188818p+9);
    p = fma(p, x, 0x1.21e271db096b5p+8);
    p = fma(p, x, 0x1.101cebc2fec8dp+7);
    p = fma(p, x, 0x1.9fccb92a5ec5bp+6);
    p = fma(p, x, 0x1.4090b4ac477dep+7);
    p = fma(p, x, 0x1.2bb7c304edda1p+10);
    return p;
}

// Hankel's P0 = sqrt(pi) P(1 / x^2). P is within 2.4e-18 on [0, 0.015625].
HELPER double far_p0_polynomial(double x)
{
    double p = 0x1.4806502bc385fp+38;
    p = fma(p, x, -0x1.37116ca504706p+35);
    p = fma(p, x, 0x1.165356a72c3d6p+31);
    p = fma(p, x, -0x1.42487c2a31144p+26);
    p = fma(p, x, 0x1.1fc9796681297p+21);
    p = fma(p, x, -0x1.d4d9154c62852p+15);
    p = fma(p, x, 0x1.a498ce544a6fcp+10);
    p = fma(p, x, -0x1.efc19ff0dd02ap+5);
    p = fma(p, x, 0x1.b69e0170cfbb5p+1);
    p = fma(p, x, -0x1.4ac04409f3114p-2);
    p = fma(p, x, 0x1.032cb1e0167b8p-4);
    p = fma(p, x, -0x1.44f923a4ad17fp-5);
    p = fma(p, x, 0x1.20dd750429b6dp-1);
    return p;
}

// Hankel's Q0 = sqrt(pi) P(1 / x^2) / x. P is within 2.1e-17 on [0, 0.015625].
HELPER double far_q0_polynomial(double x)
{
    double p = -0x1.4e6eb097e5672p+41;
    p = fma(p, x, 0x1.399688c230e9dp+38);
    p = fma(p, x, -0x1.13b37d7ddbb33p+34);
    p = fma(p, x, 0x1.363481b90f073p+29);
    p = fma(p, x, -0x1.07d2fa240f0d2p+24);
    p = fma(p, x, 0x1.8c03f78c210b3p+18);
    p = fma(p, x, -0x1.38f9dc74dba9cp+13);
    p = fma(p, x, 0x1.3627e9bfa504ap+8);
    p = fma(p, x, -0x1.b81b59a5f5dbp+3);
    p = fma(p, x, 0x1.f314306f07651p-1);
    p = fma(p, x, -0x1.066a0d8671b0cp-3);
    p = fma(p, x, 0x1.52838520d0b9bp-5);
    p = fma(p, x, -0x1.20dd750429b6cp-4);
    return p;
}

// I1 x = x / 2 + x^3 P(x^2). P is within 7.2e-22 on [0, 64].
HELPER double i1_polynomial(double x)
{
    double p = 0x1.025406838da14p-125;
    p = fma(p, x, 0x1.3f689b5999531p-116);
    p = fma(p, x, 0x1.594fec537ef43p-106);
    p = fma(p, x, 0x1.15d14c79c80fcp-96);
    p = fma(p, x, 0x1.8be09d48fa82cp-87);
    p = fma(p, x, 0x1.e261c74784a78p-78);
    p = fma(p, x, 0x1.f176b5a1a74d4p-69);
    p = fma(p, x, 0x1.ab81e8f7e5567p-60);
    p = fma(p, x, 0x1.2c9758e8db15dp-51);
    p = fma(p, x, 0x1.522a43f59c117p-43);
    p = fma(p, x, 0x1.27e4fb77909p-35);
    p = fma(p, x, 0x1.845c8a0ce4c34p-28);
    p = fma(p, x, 0x1.6c16c16c16c3bp-21);
    p = fma(p, x, 0x1.c71c71c71c71bp-15);
    p = fma(p, x, 0x1.5555555555555p-9);
    p = fma(p, x, 0x1.p-4);
    return p;
}

// J1 x = x / 2 + x^3 P(x^2). P is within 3.2e-22 on [0, 64].
HELPER double j1_polynomial(double x)
{
    double p = 0x1.bf9890a4c8684p-127;
    x -= (double)32;
    p = fma(p, x, -0x1.d0c56327a8edep-117);
    p = fma(p, x, 0x1.a6fd4158d5177p-107);
    p = fma(p, x, -0x1.50ce79449a69bp-97);
    p = fma(p, x, 0x1.cf0104f1c8d2bp-88);
    p = fma(p, x, -0x1.0f75c28a6b9c6p-78);
    p = fma(p, x, 0x1.0bbee677b9021p-69);
    p = fma(p, x, -0x1.b4e3910f09f66p-61);
    p = fma(p, x, 0x1.20eb6a25db7ebp-52);
    p = fma(p, x, -0x1.2e10b1cfb9e0ep-44);
    p = fma(p, x, 0x1.e3b381aa98f8ap-37);
    p = fma(p, x, -0x1.1cb396e2654eep-29);
    p = fma(p, x, 0x1.d3215bfce4c96p-23);
    p = fma(p, x, -0x1.f363ea80e5b12p-17);
    p = fma(p, x, 0x1.47458c6de6852p-11);
    p = fma(p, x, -0x1.1dc5071f1209fp-6);
    return p;
}

// Y1 x = 2 / pi (ln x J1 x - 1 / x) + x^1 P(x^2). P is within 1.1e-20 on [0, 64].
HELPER double y1_polynomial(double x)
{
    double p = -0x1.e56ece69c7e9p-126;
    x -= (double)32;
    p = fma(p, x, 0x1.ed24eaf166feap-116);
    p = fma(p, x, -0x1.b5d375e75f876p-106);
    p = fma(p, x, 0x1.532ea3c52e1f1p-96);
    p = fma(p, x, -0x1.c3f1d9346c784p-87);
    p = fma(p, x, 0x1.ff34fd2db52ecp-78);
    p = fma(p, x, -0x1.e35169de36f5fp-69);
    p = fma(p, x, 0x1.76c164b7f48cbp-60);
    p = fma(p, x, -0x1.d1604f9ccae5cp-52);
    p = fma(p, x, 0x1.c097bb98fe302p-44);
    p = fma(p, x, -0x1.4198f92a31f2ap-36);
    p = fma(p, x, 0x1.41bb6917b15d2p-29);
    p = fma(p, x, -0x1.923952d7c42a6p-23);
    p = fma(p, x, 0x1.e16d7a1d07b7p-18);
    p = fma(p, x, 0x1.7edab31507d03p-16);
    p = fma(p, x, -0x1.f26fddceafd0ep-8);
    p = fma(p, x, 0x1.21d516f81acf6p-4);
    return p;
}

// I1 x = e^(x - 8) P(1 / x) / sqrt x. P is within 8.4e-15 on [0, 0.125].
HELPER double far_i1_polynomial(double x)
{
    double p = 0x1.d662d35439fafp+73;
    x -= (double)0.0625;
    p = fma(p, x, 0x1.c02c4d65a1ed6p+67);
    p = fma(p, x, -0x1.af2af8602eb06p+68);
    p = fma(p, x, -0x1.ada13bee2775ep+62);
    p = fma(p, x, 0x1.725d5028b4907p+62);
    p = fma(p, x, 0x1.9bd1f68e968ep+56);
    p = fma(p, x, -0x1.94e08a6effa83p+55);
    p = fma(p, x, -0x1.1b80c37495p+50);
    p = fma(p, x, 0x1.446e122bfbd7dp+48);
    p = fma(p, x, 0x1.54bf1f5214422p+43);
    p = fma(p, x, -0x1.924f3c17192ap+40);
    p = fma(p, x, -0x1.7da169280e33p+36);
    p = fma(p, x, 0x1.2e1e0f4e3cd8fp+32);
    p = fma(p, x, 0x1.5ed3e79b04b61p+29);
    p = fma(p, x, 0x1.4fdf1c78433acp+24);
    p = fma(p, x, -0x1.a56f09de761a4p+20);
    p = fma(p, x, -0x1.24341eb7570a1p+18);
    p = fma(p, x, -0x1.0d9fc5426e685p+15);
    p = fma(p, x, -0x1.389e1269974fep+12);
    p = fma(p, x, -0x1.103e147ae24f9p+10);
    p = fma(p, x, -0x1.6677d8fc945b5p+8);
    p = fma(p, x, -0x1.6f3dcf09c783ap+7);
    p = fma(p, x, -0x1.4e9bd33a73acap+7);
    p = fma(p, x, -0x1.d102602dc2b73p+8);
    p = fma(p, x, 0x1.2231f2d630e25p+10);
    return p;
}

// Hankel's P1 = sqrt(pi) P(1 / x^2). P is within 2.5e-18 on [0, 0.015625].
HELPER double far_p1_polynomial(double x)
{
    double p = -0x1.5c56d56775a2fp+38;
    p = fma(p, x, 0x1.4a917e6cfed57p+35);
    p = fma(p, x, -0x1.281c66dcd532bp+31);
    p = fma(p, x, 0x1.578ae59975287p+26);
    p = fma(p, x, -0x1.33d4bcc88c2c7p+21);
    p = fma(p, x, 0x1.f89b635533f99p+15);
    p = fma(p, x, -0x1.c96a38bb0f422p+10);
    p = fma(p, x, 0x1.11fd82b4b4ad7p+6);
    p = fma(p, x, -0x1.f11a02779c187p+1);
    p = fma(p, x, 0x1.86e33b75933d9p-2);
    p = fma(p, x, -0x1.4d3976fe87d92p-4);
    p = fma(p, x, 0x1.0ecf9db3e6231p-4);
    p = fma(p, x, 0x1.20dd750429b6dp-1);
    return p;
}

// Hankel's Q1 = sqrt(pi) P(1 / x^2) / x. P is within 2.2e-17 on [0, 0.015625].
HELPER double far_q1_polynomial(double x)
{
    double p = 0x1.625a254f9aa9fp+41;
    p = fma(p, x, -0x1.4c78ce89aab0fp+38);
    p = fma(p, x, 0x1.2496aa84d6a03p+34);
    p = fma(p, x, -0x1.49be106500fa9p+29);
    p = fma(p, x, 0x1.193e3a27970b4p+24);
    p = fma(p, x, -0x1.a850a97b6199bp+18);
    p = fma(p, x, 0x1.523efdc297bfep+13);
    p = fma(p, x, -0x1.53bb36eb66409p+8);
    p = fma(p, x, 0x1.ebe34fadb7e7dp+3);
    p = fma(p, x, -0x1.1fee20025e9ecp+0);
    p = fma(p, x, 0x1.40ba82589f849p-3);
    p = fma(p, x, -0x1.d9eb53fac362cp-5);
    p = fma(p, x, 0x1.b14c2f863e923p-3);
    return p;
}
