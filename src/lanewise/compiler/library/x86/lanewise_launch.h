// What the launcher, in C, and the work-item functions, in OpenCL C, both know.

// system/cpu/memory.py writes this, and the kernel's arguments after it.
typedef struct {
    unsigned long global_size[3], enqueued_size[3], offset[3], groups[3];
    unsigned long dimensions, printf_buffer;
} Launch;

// compiler/x86/kernels.py knows its size.
typedef struct {
    Launch launch;
    unsigned long group[3], local_size[3], local_id[3];
} WorkItem;
