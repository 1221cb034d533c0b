// Kernels that played no part in choosing the method of sampling.

kernel void multiply(global const float *a, global const float *b, global float *c, int depth)
{
    size_t column = get_global_id(0), row = get_global_id(1), width = get_global_size(0);
    float sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * width + column];
    c[row * width + column] = sum;
}

kernel void multiply_in_place(global const float *a, global const float *b, global float *c, int depth)
{
    int column = get_global_id(0), row = get_global_id(1), width = get_global_size(0);
    c[row * width + column] *= 0.5f;
    for (int k = 0; k < depth; k++)
        c[row * width + column] += 1.5f * a[row * depth + k] * b[k * width + column];
}

kernel void shortest_paths(global const float *a, global const float *b, global float *c, int depth)
{
    int column = get_global_id(0), row = get_global_id(1), width = get_global_size(0);
    float best = INFINITY;
    for (int k = 0; k < depth; k++)
        best = fmin(best, a[row * depth + k] + b[k * width + column]);
    c[row * width + column] = best;
}

kernel void edges(global const float *in, global float *out)
{
    int width = get_global_size(0), at = (get_global_id(1) + 1) * width + get_global_id(0) + 1;
    float across = in[at + 1 - width] + 2 * in[at + 1] + in[at + 1 + width] - in[at - 1 - width] - 2 * in[at - 1];
    float down = in[at + width - 1] + 2 * in[at + width] - 2 * in[at - width];
    out[at] = hypot(across, down);
}

kernel void activate(global const float *in, global float *out)
{
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = 0.5f * x * (1 + tanh(0.8f * (x + 0.045f * x * x * x)));
}

kernel void butterfly(global float2 *data, int span)
{
    int i = get_global_id(0), low = 2 * i - (i & (span - 1));
    float angle = M_PI_F * (i & (span - 1)) / span, c = native_cos(angle), s = native_sin(angle);
    float2 a = data[low], b = data[low + span], turned = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
    data[low] = a + turned, data[low + span] = a - turned;
}

kernel void row_maxima(global const float *in, global float *out, int count)
{
    local float best[64];
    int lane = get_local_id(0);
    float most = 0;
    for (int at = lane; at < count; at += 64)
        most = fmax(most, in[get_group_id(0) * count + at]);
    best[lane] = most;
    for (int step = 32; step; step >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < step)
            best[lane] = fmax(best[lane], best[lane + step]);
    }
    if (!lane)
        out[get_group_id(0)] = best[0];
}

kernel void permute(global const int *places, global const float *in, global float *out)
{
    out[places[get_global_id(0)]] = in[get_global_id(0)];
}

kernel void divisors(global int *out)
{
    int n = get_global_id(0) + 2, found = 0;
    for (int d = 1; d * d <= n; d++)
        found += n % d == 0;
    out[get_global_id(0)] = found;
}

kernel void springs(global const float4 *points, global const int *neighbours, global float4 *forces, int count)
{
    float4 here = points[get_global_id(0)], sum = 0;
    for (int nth = 0; nth < count; nth++)
        sum += normalize(points[neighbours[nth * get_global_size(0) + get_global_id(0)]] - here);
    forces[get_global_id(0)] = sum;
}

kernel void halve(global const float *in, global float *out)
{
    int width = 2 * get_global_size(0), at = 2 * (get_global_id(1) * width + get_global_id(0));
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = in[at] + in[at + 1] + in[at + width] + in[at + width + 1];
}
