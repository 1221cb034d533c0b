// The macros that describe a device. A target with more to say overrides this file.
#define __OPENCL_VERSION__ 120
