// c = a x b for n x n matrices. Each work-group walks along a and down b, one tile at a time.
#define TILE 16

kernel void sgemm(global const float *a, global const float *b, global float *c, int n, global float *samples)
{
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);

    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;

    // Every 64th element of the diagonal, so that there is something short to print.
    if (row == column && row % 64 == 0)
        samples[row / 64] = sum;
}
