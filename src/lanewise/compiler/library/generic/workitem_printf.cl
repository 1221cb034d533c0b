// Room in the printf buffer. The compiler turns each call of printf into stores between these two functions, and the
// host makes the text. system/printf.py has the layout.

typedef global struct {
    ulong asked_for, refused, room;
} *PrintfBuffer;

#define RECORD_HEADER_WORDS 5

// Costs no instruction, but keeps the stores in order, so that a launch can stop between any two.
#define IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define COUNT(counter, amount) __scoped_atomic_fetch_add(&counter, amount, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)

// Where the arguments go, or null if the buffer is full.
__attribute__((always_inline)) global uint *__printf_begin(uint argument_bytes)
{
    PrintfBuffer buffer = (PrintfBuffer)PRINTF_BUFFER;
    uint bytes = 4 * RECORD_HEADER_WORDS + argument_bytes;
    ulong start = COUNT(buffer->asked_for, bytes);
    if (start + bytes > buffer->room) {
        COUNT(buffer->refused, 1);
        return NULL;
    }
    global uint *record = (global uint *)((global uchar *)(buffer + 1) + start);
    record[0] = bytes;
    IN_ORDER();
    ulong group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    record[2] = group;
    record[3] = group >> 32;
    record[4] = get_local_id(2) << 20 | get_local_id(1) << 10 | get_local_id(0);
    return record + RECORD_HEADER_WORDS;
}

__attribute__((always_inline)) void __printf_end(global uint *arguments)
{
    IN_ORDER();
    arguments[1 - RECORD_HEADER_WORDS] = 1;
}
