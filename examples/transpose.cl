// Two ways to transpose an n x n matrix.
#define TILE 16

// Neighbouring lanes read neighbouring words, but write words that are a whole row apart.
kernel void naive(global const int *in, global int *out, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    out[x * n + y] = in[y * n + x];
}

// The tile is turned in local memory, so that both the reads and the writes run along rows.
kernel void tiled(global const int *in, global int *out, int n)
{
    local int tile[TILE][TILE + 1];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * n + top + x] = tile[x][y];
}
