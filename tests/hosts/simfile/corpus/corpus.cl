typedef struct { char tag; int count; float weight; } record;

kernel void by_value(char a, ushort b, long c, float d, double e, int4 f, record g, global double *out)
{
    double values[] = {a, b, c, d, e, f.x - f.w, g.tag + g.count, g.weight};
    out[get_global_id(0)] = values[get_global_id(0)];
}

kernel void ids(global uint *out)
{
    size_t i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    uint packed = get_work_dim();
    for (int axis = 0; axis < 3; axis++)
        packed = packed << 8 | get_group_id(axis) << 4 | get_local_id(axis);
    out[i] = packed;
}

kernel void local_sizes(global uint *out)
{
    out[get_global_id(0)] = 1000 * get_num_groups(0) + get_local_size(0);
}

kernel void scan(global int *values, local int *now, local int *next)
{
    size_t i = get_local_id(0);
    now[i] = values[get_global_id(0)];
    for (size_t distance = 1; distance < get_local_size(0); distance *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        next[i] = now[i] + (i >= distance ? now[i - distance] : 0);
        local int *swap = now;
        now = next;
        next = swap;
    }
    values[get_global_id(0)] = now[i];
}

kernel void narrow(global char *a, global ushort *b, constant uchar *table, global long *c)
{
    size_t i = get_global_id(0);
    c[i] = c[i] * a[i] / (b[i] + 1);
    a[i] = add_sat(a[i], (char)100);
    b[i] = b[i] * table[i % 4];
}

kernel void specials(global float4 *x, global double *y)
{
    size_t i = get_global_id(0);
    x[i] = (float4)(1 / x[i].x, x[i].y * 1e30f, -x[i].z, as_float(as_uint(x[i].w) | 0x7fc00000));
    y[i] = sqrt(y[i]) / 3;
}

kernel void records(global record *items, global const int *optional, global int *total)
{
    global record *item = items + get_global_id(0);
    item->count += optional ? *optional : item->tag;
    atomic_add(total, item->count);
}
