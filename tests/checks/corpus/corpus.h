// Each file is one kernel, and `which` picks a case by its line. With `faulty` 0, a case is its own corrected twin.
// A comment that starts with an arrow marks the line of the finding, with its cause, or that of its other side.
//
// There are 256 work-items in two work-groups. Each buffer has an int for each of them, and `shared` one for each in
// a work-group. `a` and `table` count from 0, `b` holds zeros, and `fresh` has never been written.
#define CASES                                                                                                         \
    kernel void k(int which, int faulty, global int *a, global int *b, global int *input, global int *output,         \
                  global int *fresh, global int *absent, constant int *table, local int *shared)

#define GROUP 128
#define i ((int)get_global_id(0))
#define t ((int)get_local_id(0))
#define LOCAL CLK_LOCAL_MEM_FENCE
#define GLOBAL CLK_GLOBAL_MEM_FENCE
