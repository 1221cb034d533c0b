// Runs work-groups on one thread. It is inlined into the entry point of each kernel, and the kernel into it.
#include "lanewise_launch.h"

#define INLINED __attribute__((always_inline))
#define MAX_GROUP_SIZE 1024

typedef unsigned long size_t;
typedef void Kernel(const WorkItem *item, const Launch *launch, char *local);

// A kernel with barriers is a coroutine. It returns at each, with the function that goes on from there, or with null.
typedef void *Continuation(void **frame);
typedef Continuation *Coroutine(const WorkItem *item, const Launch *launch, char *local, void **frame);

static __thread char *next_frame;

// Frames are all of one size, which LLVM does not round up to their alignment.
INLINED void *__allocate_frame(size_t size, size_t alignment)
{
    size += -size % alignment;
    return (next_frame += size) - size;
}
INLINED void __free_frame(void *frame) {}

static INLINED inline void enter_group(WorkItem *item, size_t group)
{
    const Launch *launch = &item->launch;
    _Pragma("unroll") for (int d = 0; d < 3; d++) {
        item->group[d] = group % launch->groups[d];
        group /= launch->groups[d];
        size_t left = launch->global_size[d] - item->group[d] * launch->enqueued_size[d];
        item->local_size[d] = left < launch->enqueued_size[d] ? left : launch->enqueued_size[d];
    }
}

#define ALONG(item, d) for (item.local_id[d] = 0; item.local_id[d] < item.local_size[d]; item.local_id[d]++)
#define EACH_WORK_ITEM(item) ALONG(item, 2) ALONG(item, 1) ALONG(item, 0)

INLINED void __run_groups(Kernel *kernel, const Launch *launch, size_t first, size_t end, char *local, char *frames)
{
    WorkItem item = {*launch};
    for (size_t group = first; group < end; group++) {
        enter_group(&item, group);
        EACH_WORK_ITEM(item) kernel(&item, launch, local);
    }
}

// A work-item that has ended is no longer waited for, as on the GPU.
INLINED void __run_groups_in_turns(Coroutine *kernel, const Launch *launch, size_t first, size_t end, char *local,
                                   char *frames)
{
    struct { Continuation *next; void *frame; } turns[MAX_GROUP_SIZE], *turn;
    WorkItem item = {*launch};
    for (size_t group = first; group < end; group++) {
        enter_group(&item, group);
        next_frame = frames;
        turn = turns;
        EACH_WORK_ITEM(item) {
            turn->next = kernel(&item, launch, local, &turn->frame);
            turn++;
        }
        __auto_type last = turn;
        for (size_t any_left = 1; any_left;) {
            any_left = 0;
            for (turn = turns; turn < last; turn++)
                if (turn->next)
                    any_left |= (size_t)(turn->next = turn->next(&turn->frame));
        }
    }
}
