// AMD's launch that records events around its kernel. The calls themselves are in hip_runtime_api.h.
#pragma once

#include <hip/hip_runtime.h>

#if defined(__cplusplus) && !defined(__HIPCC_RTC__)

namespace __lanewise {

// The arguments take the types of the kernel's parameters.
template <class... Parameters> struct Launcher {
    static void launch(const void *kernel, dim3 grid, dim3 block, unsigned shared_bytes, hipStream_t stream,
                       hipEvent_t start, hipEvent_t stop, unsigned flags, Parameters... arguments)
    {
        void *places[] = {(void *)__builtin_addressof(arguments)..., nullptr};
        (void)hipExtLaunchKernel(kernel, grid, block, places, shared_bytes, stream, start, stop, flags);
    }
};

template <class... Parameters> Launcher<Parameters...> launcher_of(void (*)(Parameters...));

} // namespace __lanewise

// The default lets the arguments choose among a kernel's overloads, or give its template's parameters.
template <class... Arguments, class Kernel = void (*)(Arguments...)>
void hipExtLaunchKernelGGL(Kernel kernel, const dim3 &grid, const dim3 &block, unsigned shared_bytes, hipStream_t stream,
                           hipEvent_t start, hipEvent_t stop, unsigned flags, Arguments... arguments)
{
    typedef decltype(__lanewise::launcher_of(kernel)) Launcher;
    Launcher::launch((const void *)kernel, grid, block, shared_bytes, stream, start, stop, flags, arguments...);
}

#endif
