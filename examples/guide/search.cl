// Finds a position of `wanted`. Matches race to store theirs, which is harmless because any of them will do.
kernel void search(global const int *values, int wanted, global int *found)
{
    int i = get_global_id(0);
    if (values[i] % 100 == wanted)
        *found = i;
}
