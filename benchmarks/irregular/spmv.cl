// A sparse matrix times a vector, a row for each work-item. The benchmark gives a few rows most of the entries.
kernel void spmv(global const int *starts, global const int *columns, global const float *values,
                 global const float *x, global float *y)
{
    int row = get_global_id(0);
    float sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++)
        sum += values[at] * x[columns[at]];
    y[row] = sum;
}
