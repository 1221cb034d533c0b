// Each of 64 work-items fills one row of a table in local memory, and then reads its neighbour's row.
// Local memory has 32 banks of one word, and a bank serves one address at a time.
#define COLUMNS 32

kernel void row_checksums(global uint *checksums, local uint *table, int pitch)
{
    int row = get_local_id(0), neighbour = (row + 1) % 64;
    for (int column = 0; column < COLUMNS; column++)
        table[row * pitch + column] = get_global_id(0) + column;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint checksum = 0;
    for (int column = 0; column < COLUMNS; column++)
        checksum ^= table[neighbour * pitch + column];
    checksums[get_global_id(0)] = checksum;
}
