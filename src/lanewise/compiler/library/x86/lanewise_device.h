#include_next <lanewise_device.h>

#define WORK_ITEMS_TAKE_TURNS true
