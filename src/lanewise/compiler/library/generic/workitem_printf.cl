// Room in the printf buffer. The compiler turns each call of printf into stores between these two functions, and the
// host makes the text. system/printf.py has the layout.

typedef global struct {
    ulong asked_for, refused, room, question;
} *PrintfBuffer;

#define RECORD_HEADER_WORDS 5
#define COMPLETE 1
#define ANSWERED 2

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
    arguments[1 - RECORD_HEADER_WORDS] = COMPLETE;
}

#ifdef INTERRUPT_HOST
// The length of a complete record's text. Others may ask at the same time, so it asks until it has its answer.
__attribute__((always_inline)) int __printf_length(global uint *arguments)
{
    PrintfBuffer buffer = (PrintfBuffer)PRINTF_BUFFER;
    volatile global uint *state = arguments + 1 - RECORD_HEADER_WORDS;
    while (*state == COMPLETE) {
        *(volatile global ulong *)&buffer->question = (ulong)(state - 1);
        INTERRUPT_HOST();
    }
    return *state - ANSWERED;
}

// A place for a copy of a string, in a record that is never complete, or 0. These take no pointers, so that a build
// for checking leaves them alone.
BUILTIN ulong __printf_room(uint characters) { return (ulong)__printf_begin(characters + 4 & ~3); }
BUILTIN void __printf_put(ulong place, uint character) { *(global uchar *)place = character; }
#endif
