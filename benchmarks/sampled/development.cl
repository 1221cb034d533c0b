// Kernels on which the method of sampling was developed.

kernel void product(global float *left, global float *right, global float *out, float gain, float decay,
                    int rows, int columns, int depth)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row < rows && column < columns) {
        out[row * columns + column] *= decay;
        for (int step = 0; step < depth; step++)
            out[row * columns + column] += gain * left[row * depth + step] * right[step * columns + column];
    }
}

kernel void dots(global const float *left, global const float *right, global float *out, int depth)
{
    int column = get_global_id(0), row = get_global_id(1), columns = get_global_size(0);
    float sum = 0;
    for (int step = 0; step < depth; step++)
        sum += left[row * depth + step] * right[step * columns + column];
    out[row * columns + column] = sum;
}

kernel void by_rows(global const float *matrix, global const float *x, global float *y, int columns)
{
    int row = get_global_id(0);
    float sum = 0;
    for (int column = 0; column < columns; column++)
        sum += matrix[row * columns + column] * x[column];
    y[row] = sum;
}

kernel void blur(global const float *in, global const float *weights, global float *out, int side)
{
    int x = get_global_id(0), y = get_global_id(1), pitch = get_global_size(0) + side;
    float sum = 0;
    for (int down = 0; down < side; down++)
        for (int across = 0; across < side; across++)
            sum += in[(y + down) * pitch + x + across] * weights[down * side + across];
    out[y * get_global_size(0) + x] = sum;
}

kernel void look_up(global const int *indices, global const int *table, global int *out)
{
    out[get_global_id(0)] = table[indices[get_global_id(0)]];
}

kernel void stride_over(global float *data, int count)
{
    for (int at = get_global_id(0); at < count; at += get_global_size(0))
        data[at] = data[at] * 3 + 1;
}

kernel void gemm(global const float *a, global const float *b, global float *c, int depth)
{
    int j = get_global_id(0), i = get_global_id(1), n = get_global_size(0);
    for (int k = 0; k < depth; k++)
        c[i * n + j] += a[i * depth + k] * b[k * n + j];
}

kernel void gemm_scaled(global const float *a, global const float *b, global float *c, int depth)
{
    int j = get_global_id(0), i = get_global_id(1), n = get_global_size(0);
    float sum = 0;
    for (int k = 0; k < depth; k++)
        sum = fma(a[i * depth + k], b[k * n + j], sum);
    c[i * n + j] = 2 * sum + 3 * c[i * n + j];
}

kernel void gemm_columns(global const float *a, global const float *b, global float *c, int depth)
{
    int i = get_global_id(0), j = get_global_id(1), m = get_global_size(0);
    float sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[k * m + i] * b[j * depth + k];
    c[j * m + i] = sum;
}

kernel void syrk(global const float *a, global const float *unused, global float *c, int depth)
{
    int j = get_global_id(0), i = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[i * depth + k] * a[j * depth + k];
    c[i * get_global_size(0) + j] = sum;
}

kernel void mandelbrot(global int *out, int most)
{
    float x = 3.0f * get_global_id(0) / get_global_size(0) - 2, y = 2.4f * get_global_id(1) / get_global_size(1) - 1.2f;
    float2 z = 0;
    int steps = 0;
    for (; steps < most && dot(z, z) < 4; steps++)
        z = (float2)(z.x * z.x - z.y * z.y + x, 2 * z.x * z.y + y);
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = steps;
}

kernel void options(global const float *prices, global float *calls)
{
    float price = prices[get_global_id(0)] + 1, d = log(price) / sqrt(price);
    calls[get_global_id(0)] = price / (1 + exp(-1.7f * d)) - exp(-0.02f * price) / (1 + exp(1 - d));
}

kernel void nearest(global const float *points, global const float *centres, global int *out, int count, int axes)
{
    int point = get_global_id(0), best = 0;
    float least = INFINITY;
    for (int centre = 0; centre < count; centre++) {
        float distance = 0;
        for (int axis = 0; axis < axes; axis++) {
            float d = points[axis * get_global_size(0) + point] - centres[centre * axes + axis];
            distance += d * d;
        }
        if (distance < least)
            least = distance, best = centre;
    }
    out[point] = best;
}

kernel void heat(global const float *in, global float *out)
{
    int row = get_global_size(0), plane = row * get_global_size(1);
    int at = (get_global_id(2) + 1) * plane + get_global_id(1) * row + get_global_id(0);
    out[at] = in[at - 1] + in[at + 1] + in[at - row] + in[at + row] + in[at - plane] + in[at + plane] - 5 * in[at];
}

kernel void scan(global int *data)
{
    local int part[256];
    int i = get_local_id(0);
    part[i] = data[get_global_id(0)];
    for (int step = 1; step < 256; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int earlier = i >= step ? part[i - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        part[i] += earlier;
    }
    data[get_global_id(0)] = part[i];
}

kernel void exchange(global int *keys, int distance)
{
    int i = get_global_id(0), low = 2 * i - (i & (distance - 1)), a = keys[low], b = keys[low + distance];
    if (a > b)
        keys[low] = b, keys[low + distance] = a;
}

kernel void bisect(global const int *sorted, global int *keys, int count)
{
    int key = keys[get_global_id(0)], at = 0;
    for (int step = count >> 1; step; step >>= 1)
        at += sorted[at + step] <= key ? step : 0;
    keys[get_global_id(0)] = at;
}

kernel void flip_tiles(global const float *in, global float *out)
{
    local float tile[16][16];
    int x = get_local_id(0), y = get_local_id(1), n = get_global_size(0);
    tile[y][x] = in[get_global_id(1) * n + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 16 + y) * n + get_group_id(1) * 16 + x] = tile[x][y];
}

kernel void filter(global const float *signal, global const float *taps, global float *out, int count)
{
    float sum = 0;
    for (int tap = 0; tap < count; tap++)
        sum += signal[get_global_id(0) + tap] * taps[tap];
    out[get_global_id(0)] = sum;
}

kernel void spread(global const int *starts, global const int *targets, global int *votes)
{
    for (int edge = starts[get_global_id(0)]; edge < starts[get_global_id(0) + 1]; edge++)
        atomic_inc(&votes[targets[edge]]);
}

kernel void column_means(global const float *matrix, global float *means, int rows)
{
    float sum = 0;
    for (int row = 0; row < rows; row++)
        sum += matrix[row * get_global_size(0) + get_global_id(0)];
    means[get_global_id(0)] = sum / rows;
}

kernel void triad(global const double *a, global const double *b, global double *c)
{
    c[get_global_id(0)] = a[get_global_id(0)] + 3 * b[get_global_id(0)];
}
