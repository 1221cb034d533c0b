typedef struct { int n; float w[2]; union { char c; uchar u; }; } Record;
enum Colour { RED, GREEN = 5 };
constant int table[3] = {10, 20, 30};
int twice(int v) {
    int r = v * 2;
    return r;
}
kernel void tour(global int *a, local int *shared, int n) {
    int i = get_global_id(0), at = get_local_id(0);
    local float tile[2][2];
    float3 v = (float3)(i, 1.5f, 0.1f);
    int list[3] = {1, 2, i};
    Record record = {7, {0.5f, 0.25f}, {-1}}, *p = &record;
    int sum = 0;
    for (int j = 0; j < 2; j++)
        sum += twice(list[j]) + table[j];

    if (i & 1)
        sum += 100;
    else
        sum -= 1;
    shared[at] = sum;
    if (at == 66) tile[1][0] = v.y;
    barrier(CLK_LOCAL_MEM_FENCE);
    enum Colour colour = GREEN;
    n = a[i + n];
    a[i] = shared[67 - at] + p->n + colour + n;
}
kernel void spin(volatile global int *flag) {
    for (ulong tries = 1; tries && !*flag; tries++)
        if (get_local_id(0) == 64) *flag = 1;
    *flag;
}
