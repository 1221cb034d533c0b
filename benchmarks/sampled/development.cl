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
