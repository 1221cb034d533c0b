// The tiled transpose, with a quarter of the work-items: each moves four elements of its tile.
#define TILE 16
#define ROWS 4

kernel void coarse(global const int *in, global int *out, int n)
{
    local int tile[TILE][TILE + 1];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (int row = 0; row < TILE; row += ROWS)
        tile[y + row][x] = in[(top + y + row) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 0; row < TILE; row += ROWS)
        out[(left + y + row) * n + top + x] = tile[x][y + row];
}
