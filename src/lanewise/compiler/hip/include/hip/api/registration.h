/* What clang's constructors call, to tell the runtime of a file's device code. Only the runtime reads this file. The
 * parameters that it has no use for are left off the ends. */

void __hipRegisterFatBinary(const void* wrapper);
void __hipUnregisterFatBinary(void* handle);
void __hipRegisterFunction(void* handle, const void* stub, const char* name);
void __hipRegisterVar(void* handle, const void* twin, const char* name);
void __hipRegisterManagedVar(void* handle, void** pointer, const void* initial, const char* name, size_t size);
