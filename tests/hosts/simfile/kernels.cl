// Kernels that do nothing, so that a dump shows what was read.
typedef float real;
typedef real real_again;
typedef uchar uint8_t;
typedef short2 point;
typedef struct { long key; int value; } pair;
typedef struct { float low, high; } interval;

kernel void none(void) {}
kernel void one(global int *a) {}
kernel void two(global int *a, global float *b) {}
kernel void four(global int *a, global int *b, global int *c, global int *d) {}
kernel void spaces(global int *g, constant int *c, local int *l, int v) {}
kernel void spelled(global char *a, global unsigned char *b, global unsigned *c, global const volatile long *d,
                    constant float4 *e, global void *f, global double2 *g, global interval *h, global uint8_t *i) {}
kernel void typedefs(global real *a, global real_again *b, global point *c, global size_t *d, real e) {}
kernel void pairs(global pair *a) {}
kernel void by_int(int v) {}
kernel void by_long(long v) {}
kernel void by_float3(float3 v) {}
kernel void by_pair(pair v) {}
kernel void two_locals(local int *a, local int *b) {}
kernel __attribute__((reqd_work_group_size(8, 1, 1))) void eight_wide(void) {}
