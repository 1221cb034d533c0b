// Sorts in several processes while the GPU multiplies matrices: beside_gpu PROCESSES ROUNDS LAUNCHES sgemm.cl
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIDE = 256, TILE = 16 };

unsigned work(int rounds);

static char text[4096];
static int seed[SIDE * SIDE];

int main(int argc, char **argv) {
    int processes = atoi(argv[1]), rounds = atoi(argv[2]), launches = atoi(argv[3]), side = SIDE;
    const char *source = text;
    if (!fread(text, 1, sizeof text - 1, fopen(argv[4], "r"))) return 1;
    for (int i = 0; i < SIDE * SIDE; i += SIDE + 1) seed[i] = i;

    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "sgemm", NULL);
    float probe[SIDE / TILE] = {0};
    cl_mem product = clCreateBuffer(context, 0, sizeof seed, NULL, NULL);
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof seed, seed, NULL);
    cl_mem probed = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof probe, probe, NULL);
    clSetKernelArg(kernel, 0, sizeof product, &product);
    clSetKernelArg(kernel, 1, sizeof input, &input);
    clSetKernelArg(kernel, 2, sizeof side, &side);
    clSetKernelArg(kernel, 3, sizeof probed, &probed);
    for (int i = 0; i < launches; i++)
        clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){SIDE, SIDE}, (size_t[]){TILE, TILE}, 0, NULL, NULL);

    for (int i = 1; i < processes; i++)
        if (!fork()) _exit(work(rounds) % 256);
    unsigned sorted = work(rounds);
    for (int status; wait(&status) > 0;) sorted += WEXITSTATUS(status);

    if (clEnqueueReadBuffer(queue, probed, CL_TRUE, 0, sizeof probe, probe, 0, NULL, NULL)) return 1;
    float sum = 0;
    for (int i = 0; i < SIDE / TILE; i++) sum += probe[i];
    printf("%u %.0f\n", sorted, sum);
}
