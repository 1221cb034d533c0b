// Work-item functions, from the record that the launcher hands to each work-item.
#include <lanewise_launch.h>

// The compiler turns each call into that record.
__attribute__((const)) constant WorkItem *__work_item(void);

#define PRINTF_BUFFER __work_item()->launch.printf_buffer

// Indices stay constant, so that the record can live in registers.
#define FIELD(name, beyond) \
    (d == 0 ? __work_item()->name[0] : d == 1 ? __work_item()->name[1] : d == 2 ? __work_item()->name[2] : (beyond))

BUILTIN uint get_work_dim(void) { return __work_item()->launch.dimensions; }
BUILTIN size_t get_local_id(uint d) { return FIELD(local_id, 0); }
BUILTIN size_t get_group_id(uint d) { return FIELD(group, 0); }
BUILTIN size_t get_local_size(uint d) { return FIELD(local_size, 1); }
BUILTIN size_t get_enqueued_local_size(uint d) { return FIELD(launch.enqueued_size, 1); }
BUILTIN size_t get_num_groups(uint d) { return FIELD(launch.groups, 1); }
BUILTIN size_t get_global_size(uint d) { return FIELD(launch.global_size, 1); }
BUILTIN size_t get_global_offset(uint d) { return FIELD(launch.offset, 0); }
BUILTIN size_t get_global_id(uint d)
{
    return get_group_id(d) * get_enqueued_local_size(d) + get_global_offset(d) + get_local_id(d);
}
