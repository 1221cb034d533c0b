// Each work-item loops over all those before it, so work grows steadily from the first work-group to the last.
kernel void triangular(global const float *x, global float *sums, int share)
{
    int i = get_global_id(0);
    float mine = x[i], sum = 0;
    for (int j = 0; j < i / share; j++)
        sum += fabs(x[j] - mine) * (x[j] + 1.0f);
    sums[i] = sum;
}
