#include "corpus.h"

void synchronize(void)
{
    barrier(LOCAL);
}

CASES
{
    global int *from = a + i - t, *to = b + i - t;
    event_t event = 0;
    switch (which) {
    case __LINE__: // barrier that lanes skip
        if (t < 100 || !faulty)
            barrier(LOCAL); // <- missed-barrier
        break;
    case __LINE__: // barrier after a wavefront has returned
        if (t >= 64 && faulty)
            return;
        synchronize(); // <- missed-barrier
        break;
    case __LINE__: // barrier in a loop of uneven length
        for (int j = t; j < 2 * GROUP + faulty; j += GROUP)
            barrier(LOCAL); // <- missed-barrier
        break;
    case __LINE__: // wavefronts at different barriers
        if (t < 64 || !faulty)
            barrier(LOCAL); // <- different-barriers
        else
            barrier(LOCAL); // <- other side
        break;
    case __LINE__: // lanes at different barriers
        if (t % 2 == 0 || !faulty)
            barrier(LOCAL); // <- different-barriers
        else
            barrier(LOCAL); // <- other side
        break;
    case __LINE__: // different flags
        barrier(t == 9 && faulty ? GLOBAL : LOCAL); // <- different-barriers
        break;
    case __LINE__: // copy with different arguments
        event = async_work_group_copy(shared, from + (t == 9 && faulty), GROUP, 0); // <- divergent-copy
        wait_group_events(1, &event);
        break;
    case __LINE__: // copy that some skip
        event = async_work_group_copy(shared, from, 8, 0);
        if (t < 100 || !faulty)
            async_work_group_copy(shared + 8, from, 8, event); // <- divergent-copy
        wait_group_events(1, &event);
        break;
    case __LINE__: // copy that nobody waits for
        event = async_work_group_copy(shared, from, GROUP, 0); // <- unawaited-copy
        if (!faulty)
            wait_group_events(1, &event);
        break;
    case __LINE__: // event of no copy
        if (!faulty)
            event = async_work_group_copy(shared, from, GROUP, 0);
        wait_group_events(1, &event); // <- invalid-event
        break;
    case __LINE__: // second wait
        event = async_work_group_copy(shared, from, GROUP, 0);
        for (int j = 0; j <= faulty; j++)
            wait_group_events(1, &event); // <- invalid-event
        break;
    case __LINE__: // read before the wait
        event = async_work_group_copy(shared, from, GROUP, 0); // <- read-write
        if (!faulty)
            wait_group_events(1, &event);
        if (i == 9)
            b[i] = shared[9]; // <- other side
        if (faulty)
            wait_group_events(1, &event);
        break;
    case __LINE__: // copy without a barrier before it
        if (t == 9)
            shared[0] = 7; // <- other side
        if (!faulty)
            barrier(LOCAL);
        event = async_work_group_copy(to, shared, 1, 0); // <- read-write
        wait_group_events(1, &event);
        break;
    case __LINE__: { // copies that overlap
        event_t events[2];
        events[0] = async_work_group_copy(shared, from, 8, 0); // <- other side
        events[1] = async_work_group_strided_copy(shared + 8 - faulty, from, 8, 2, 0); // <- write-write
        wait_group_events(2, events);
    } break;
    case __LINE__: { // copies of different types that overlap
        event = async_work_group_copy(shared, from, 8, 0); // <- other side
        async_work_group_copy((local char *)shared + 32 - faulty, (global char *)from, 4, event); // <- write-write
        wait_group_events(1, &event);
    } break;
    case __LINE__: // copy past a buffer
        shared[t] = 7;
        barrier(LOCAL);
        event = async_work_group_copy(to + faulty, shared, GROUP, 0); // <- outside
        wait_group_events(1, &event);
        break;
    }
}
