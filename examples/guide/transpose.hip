// Transposes a matrix through shared memory, times that with events, and checks the result. It has two bugs.
#include <hip/hip_runtime.h>

#include <cstdio>

#ifndef PADDING
#define PADDING 0
#endif
constexpr int SIZE = 256, TILE = 32;

template <class T> __global__ void transpose(T* out, const T* in) {
  __shared__ T tile[TILE][TILE + PADDING];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[(blockIdx.y * TILE + y) * SIZE + blockIdx.x * TILE + x];
#ifdef MENDED
  __syncthreads();
#endif
  out[(blockIdx.x * TILE + y) * SIZE + blockIdx.y * TILE + x] = tile[x][y];
}

int main() {
  size_t bytes = SIZE * SIZE * sizeof(float);
  float *host, *in, *out, milliseconds;
  hipEvent_t start, stop;
  hipHostMalloc(&host, bytes);
  hipMalloc(&in, bytes);
  hipMalloc(&out, bytes);
  hipEventCreate(&start);
  hipEventCreate(&stop);
  for (int i = 0; i < SIZE * SIZE; i++) host[i] = i;
  hipMemcpy(in, host, bytes, hipMemcpyHostToDevice);

  hipEventRecord(start);
  transpose<<<dim3(SIZE / TILE, SIZE / TILE), dim3(TILE, TILE)>>>(out, in);
  hipEventRecord(stop);
  hipMemcpyAsync(host, out, bytes, hipMemcpyDeviceToHost);
#ifdef MENDED
  hipStreamSynchronize(0);
#endif
  int wrong = 0;
  for (int i = 0; i < SIZE * SIZE; i++) wrong += host[i] != i % SIZE * SIZE + i / SIZE;

  hipEventSynchronize(stop);
  hipEventElapsedTime(&milliseconds, start, stop);
  printf("%d wrong, in %.2f us\n", wrong, 1000 * milliseconds);
  hipHostFree(host);
  hipFree(in);
  hipFree(out);
}
