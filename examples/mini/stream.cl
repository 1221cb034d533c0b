// Mini's stream kernel in OpenCL: each work-item adds its index to four words.
kernel void stream(global int *data)
{
    int i = get_global_id(0), n = get_global_size(0);
    for (int address = i; address < 4 * n; address += n)
        data[address] += i;
}
