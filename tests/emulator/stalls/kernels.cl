// Each kernel takes `m`, which starts as zeros, and `n`.
#define KERNEL(name) kernel void name(volatile global int *m, int n)
#define ID get_global_id(0)
#define LOCAL_ID get_local_id(0)
#define GROUP get_group_id(0)

// These never end.
KERNEL(own_lock) {
    while (atomic_xchg(&m[3], 1)) {}
    m[0] += 1;
    atomic_xchg(&m[3], 0);
}
KERNEL(local_lock) {
    volatile local int lock;
    lock = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (atomic_cmpxchg(&lock, 0, 1)) {}
    m[0] += 1;
    atomic_xchg(&lock, 0);
}
KERNEL(ticket_lock) {
    int ticket = atomic_inc(&m[1]);
    while (m[2] != ticket) {}
    m[0] += 1;
    atomic_inc(&m[2]);
}
KERNEL(never_released) {
    if (LOCAL_ID == 0)
        while (atomic_cmpxchg(&m[1], 0, 7)) {}
}
KERNEL(for_ever) {
    while (1) {}
}
KERNEL(wrapping) {
    for (uint i = 0; i != n + 300; i = (i + 1) % 7) m[1] = 5;
}
KERNEL(counted) {
    int tries = 0;
    while (!m[0]) tries++;
    m[1] = tries;
}
KERNEL(counted_in_memory) {
    while (!m[0]) atomic_inc(&m[1]);
}
KERNEL(counted_by_stores) {
    while (!m[0])
        if (ID == 0) m[1]++;
}
KERNEL(unsigned_byte) {
    int sum = 0;
    for (uchar i = 0; i < n + 300; i++) sum += m[i & 3];
    m[4] = sum;
}
KERNEL(signed_byte_of_each_lane) {
    int sum = 0;
    for (char i = ID; i < n + 300; i += 3) sum += m[0];
    m[4] = sum;
}
KERNEL(low_byte_and_the_rest) {
    uint count = 0;
    while (m[1 + (count & 3)] == 0 && (uchar)count != 300 + m[1] && count >> 8 != n) count++;
    m[0] = count >> 8;
}
KERNEL(backing_off) {
    for (int pause = 1; !m[0]; pause = min(2 * pause, 8 << n))
        for (volatile int i = 0; i < pause; i++) {}
}
KERNEL(before_barrier) {
    if (LOCAL_ID < 64)
        while (!m[0]) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    m[0] = 1;
}
KERNEL(never_converging) {
    local int changed;
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LOCAL_ID == 0) changed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (m[1] != LOCAL_ID) changed = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (changed);
}
KERNEL(second_lock) {
    m[1] = 1;
    if (ID == 0)
        while (atomic_xchg(&m[0], 1) || atomic_xchg(&m[1], 1)) m[0] = 0;
}

// These end with `n` in m[0], however long their registers stay the same.
KERNEL(slow_writer) {
    if (ID == get_global_size(0) - 1) {
        uint hash = 0;
        for (int i = 0; i < n; i++) hash = hash * hash + i;
        m[1] = hash;
        m[0] = n;
    }
    if (ID < get_global_size(0) - 64)
        while (!m[0]) {}
}
KERNEL(counting_in_memory) {
    if (ID == 0)
        while (m[0] < n) atomic_inc(m);
}
KERNEL(counting_for_another) {
    if (ID == 0)
        while (!m[0]) atomic_inc(&m[1]);
    if (ID == 64) {
        while (m[1] >> 10 == 0) {}
        m[0] = n;
    }
}
KERNEL(rarely_storing) {
    if (ID == 0)
        for (uint tries = 0; !m[0]; tries++) m[1] = tries >> 10;
    if (ID == 64) {
        while (!m[1]) {}
        m[0] = n;
    }
}
KERNEL(through_a_chain) {
    if (ID == 0)
        for (int a = 0, b = 0, c = 0, d = 0; !m[0]; d = c, c = b, b = a >> 10, a++)
            if (d) m[0] = n;
}
KERNEL(one_lane_counting) {
    for (int left = ID == 37 ? n : -1; !m[0]; left -= ID == 37)
        if (left == 0) m[0] = n;
}
KERNEL(taking_turns) {
    if (LOCAL_ID % 64 == 0)
        while (m[0] < n)
            if (m[1] == LOCAL_ID / 64) {
                m[0] += m[0] < n;
                m[1] ^= 1;
            }
}
KERNEL(converging) {
    local int rounds, changed;
    rounds = 0;
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LOCAL_ID == 0) changed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LOCAL_ID == 64 && ++rounds < n) changed = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (changed);
    m[0] = rounds;
}
KERNEL(released_together) {
    for (int round = 1; round <= n; round++) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (LOCAL_ID < 64)
            while (m[0] < round) {}
        else
            m[0] = round;
    }
}

// Work-groups wait for later ones here.
KERNEL(meeting) {
    if (LOCAL_ID == 0)
        for (int round = 1; round <= n; round++) {
            atomic_inc(m);
            while (m[0] < round * get_num_groups(0)) {}
        }
}
KERNEL(handing_down) {
    if (GROUP + 1 < get_num_groups(0))
        while (!m[GROUP + 1]) {}
    m[GROUP] = 1;
}
KERNEL(waiting_at_random) {
    if (GROUP == 0)
        for (uint seed = 1; !m[0]; seed = seed * 1664525 + 1013904223) m[1 + (seed >> 30)];
    m[0] = n;
}
