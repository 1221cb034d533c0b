kernel void scale(global int *a, global int *found, int n)
{
    int i = get_global_id(0);
    a[i] = (int)(a[i] * 1.5f) / n;
    *found = i;
}
