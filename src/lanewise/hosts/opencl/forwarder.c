/* The library that an OpenCL program loads. library.py generates most of its entry points. */

#include "forwarding.h"
#include "status.h"

extern const void *const dispatch_table[];
static word root_handles[ROOT_HANDLES];

static struct call introduction(void) {
  return (struct call){NEW_PROCESS, {(word)root_handles, (word)dispatch_table, API}};
}

static void forget_runtime(void) {}

/* The arguments are not checked yet, so this keeps to the page that the pointer is in. */
static struct enclosure enclose(word address, word size) {
  struct enclosure enclosure = {0};
  if (address >= PAGE && size <= ENCLOSURE_BYTES && address % PAGE + size <= PAGE) {
    enclosure.address = address;
    __builtin_memcpy(enclosure.content, (void *)address, enclosure.size = size);
  }
  return enclosure;
}

static word status_of(const struct call *call) {
  word status = (word)OUT_OF_RESOURCES;
  forward(call, &status);
  return status;
}

static word created_by(const struct call *call, word status) {
  word created = 0;
  if (!forward(call, &created) && status) *(int *)status = OUT_OF_RESOURCES;
  return created;
}

word clGetPlatformIDs(word, word, word), clGetPlatformInfo(word, word, word, word, word);
word clGetKernelSubGroupInfoKHR(word, word, word, word, word, word, word, word);

word clIcdGetPlatformIDsKHR(word room, word platforms, word count) { return clGetPlatformIDs(room, platforms, count); }

/* Loaders ask for the last two. */
void *clGetExtensionFunctionAddress(const char *name) {
  if (name && !strcmp(name, "clGetKernelSubGroupInfoKHR")) return clGetKernelSubGroupInfoKHR;
  if (name && !strcmp(name, "clIcdGetPlatformIDsKHR")) return clIcdGetPlatformIDsKHR;
  return name && !strcmp(name, "clGetPlatformInfo") ? clGetPlatformInfo : 0;
}

void *clGetExtensionFunctionAddressForPlatform(word platform, const char *name) {
  return platform == (word)root_handles ? clGetExtensionFunctionAddress(name) : 0;
}

#include "entry_points.h"
