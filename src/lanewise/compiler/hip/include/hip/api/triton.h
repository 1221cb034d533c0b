/* The one call by which a Triton script reaches the simulator. Only the runtime reads this file. */

hipError_t lanewiseServeTriton(const void* request, size_t size, void* reply);
