// Builds kernels as it runs. With an argument, it launches one that overruns its buffer.
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>

#include <fstream>
#include <string>
#include <vector>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: not so: %s\n", __LINE__, #condition), exit(3)))

static hiprtcProgram created(const char *source, const char *name)
{
    const char *header = "#define STEP 3\n", *header_name = "lib/step.h";
    hiprtcProgram program;
    EXPECT(!hiprtcCreateProgram(&program, source, name, 1, &header, &header_name));
    return program;
}

static std::string log_of(hiprtcProgram program)
{
    size_t size;
    EXPECT(!hiprtcGetProgramLogSize(program, &size));
    std::string log(size, '?');
    EXPECT(!hiprtcGetProgramLog(program, log.data()));
    return log;
}

static int launched(hipModule_t module, const char *name, unsigned threads = 1)
{
    hipFunction_t kernel;
    int *out, value;
    void *arguments[] = {&out};
    EXPECT(!hipModuleGetFunction(&kernel, module, name) && !hipMalloc(&out, sizeof value));
    EXPECT(!hipModuleLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, 0, arguments, 0));
    EXPECT(!hipMemcpy(&value, out, sizeof value, hipMemcpyDeviceToHost));
    return value;
}

static void templates_and_variables(unsigned threads)
{
    hiprtcProgram program = created(
        "#include <lib/step.h>\n"
        "namespace n { __constant__ int base; }\n"
        "template <int times> __global__ void k(int *out) { out[threadIdx.x] = n::base + times * STEP + EXTRA; }\n",
        "steps.cu");
    const char *kernel, *variable, *options[] = {"-D EXTRA=1000", "--gpu-architecture=gfx906:xnack-", "-std=c++20"};
    EXPECT(!hiprtcAddNameExpression(program, "k<2 + 3>") && !hiprtcAddNameExpression(program, "&n::base"));
    EXPECT(!hiprtcCompileProgram(program, 3, options) && log_of(program).empty());
    EXPECT(!hiprtcGetLoweredName(program, "k<2 + 3>", &kernel) && !strcmp(kernel, "_Z1kILi5EEvPi"));
    EXPECT(!hiprtcGetLoweredName(program, "&n::base", &variable) && !strcmp(variable, "_ZN1n4baseE"));
    size_t size;
    EXPECT(!hiprtcGetCodeSize(program, &size));
    std::vector<char> code(size);
    hipModule_t module;
    hipDeviceptr_t base;
    int hundred = 100;
    EXPECT(!hiprtcGetCode(program, code.data()) && !hipModuleLoadData(&module, code.data()));
    EXPECT(!hipModuleGetGlobal(&base, &size, module, variable) && !hipMemcpyHtoD(base, &hundred, size));
    EXPECT(launched(module, kernel, threads) == 1115);
    EXPECT(!hiprtcDestroyProgram(&program));
}

static std::vector<char> bitcode_of(const char *source)
{
    hiprtcProgram program = created(source, nullptr);
    const char *option = "-fgpu-rdc";
    size_t size;
    EXPECT(!hiprtcCompileProgram(program, 1, &option) && !hiprtcGetBitcodeSize(program, &size));
    std::vector<char> code(size);
    EXPECT(!hiprtcGetBitcode(program, code.data()) && !hiprtcDestroyProgram(&program));
    return code;
}

static void linking()
{
    auto user = bitcode_of("__device__ int f(), g(); extern \"C\" __global__ void k(int *p) { *p = f() + g(); }");
    auto f = bitcode_of("#include \"lib/step.h\"\n__device__ int f() { return STEP; }");
    std::ofstream("f.bc").write(f.data(), f.size());
    hiprtcLinkState state;
    hipModule_t module;
    void *code;
    size_t size;
    const auto kind = HIPRTC_JIT_INPUT_LLVM_BITCODE;
    EXPECT(!hiprtcLinkCreate(0, 0, 0, &state) && !hiprtcLinkAddData(state, kind, user.data(), user.size(), 0, 0, 0, 0));
    EXPECT(!hiprtcLinkAddFile(state, kind, "f.bc", 0, 0, 0));
    EXPECT(hiprtcLinkComplete(state, &code, &size) == HIPRTC_ERROR_LINKING);
    EXPECT(hiprtcLinkAddFile(state, kind, "absent.bc", 0, 0, 0) == HIPRTC_ERROR_PROGRAM_CREATION_FAILURE);
    EXPECT(hiprtcLinkAddFile(state, HIPRTC_JIT_INPUT_PTX, "g.bc", 0, 0, 0) == HIPRTC_ERROR_INVALID_INPUT);
    EXPECT(!hiprtcLinkAddFile(state, kind, "g.bc", 0, 0, 0) && !hiprtcLinkComplete(state, &code, &size));
    EXPECT(!hipModuleLoadData(&module, code) && !hiprtcLinkDestroy(state) && launched(module, "k") == 43);
}

static void mistakes()
{
    hiprtcProgram program = created("__global__ void k() { nothing(); }", "bad.cu");
    const char *name;
    size_t size;
    EXPECT(hiprtcGetLoweredName(program, "k", &name) == HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
    EXPECT(hiprtcCompileProgram(program, 0, 0) == HIPRTC_ERROR_COMPILATION);
    EXPECT(strstr(log_of(program).c_str(), "bad.cu:1:23: error: use of undeclared identifier 'nothing'"));
    EXPECT(hiprtcGetCodeSize(program, &size) == HIPRTC_ERROR_INVALID_PROGRAM);
    EXPECT(hiprtcGetCodeSize(program, nullptr) == HIPRTC_ERROR_INVALID_INPUT);
    EXPECT(!strcmp(hiprtcGetErrorString(HIPRTC_ERROR_COMPILATION), "HIPRTC_ERROR_COMPILATION"));
    EXPECT(hipGetLastError() == hipSuccess);
}

int main(int count, char **)
{
    templates_and_variables(count);
    if (count == 1) linking(), mistakes();
    puts("done");
}
