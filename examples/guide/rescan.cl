// Reads the whole of a table several times over, as an iterative solver reads its matrix.
kernel void rescan(global const int *table, int n, int passes, global int *totals)
{
    int total = 0;
    for (int pass = 0; pass < passes; pass++)
        for (int i = get_global_id(0); i < n; i += get_global_size(0))
            total += table[i] ^ pass;
    totals[get_global_id(0)] = total;
}
