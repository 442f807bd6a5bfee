#pragma once

// Stands in for CUDA's header, so that the kernels' own source runs on the host: each thread of a block is a host
// thread, __syncthreads a barrier, and __shared__ one buffer. Sanitizers then see missing barriers and bounds checks.
// A stream does nothing until it is waited for, and new memory holds NaN, so that a missing wait shows too.
// The card's memory is apart: the host cannot touch it, and a kernel is refused a pointer to the host's.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.
#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(threads)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define CUDART_VERSION 13000

void __syncthreads();
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
// NOLINTEND(bugprone-reserved-identifier)

struct dim3 {
  // NOLINTNEXTLINE(google-explicit-constructor): as CUDA's is.
  constexpr dim3(unsigned width = 1, unsigned height = 1) : x(width), y(height) {}
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

inline thread_local dim3 threadIdx, blockIdx;

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorNoDevice,
  cudaErrorStubLibrary,
  cudaErrorInsufficientDriver,
  cudaErrorInvalidValue,
  cudaErrorLaunchFailure,
  cudaErrorIllegalAddress,
};
enum cudaMemcpyKind { cudaMemcpyDefault };

using cudaStream_t = std::vector<std::function<void()>>*;

struct cudaDeviceProp {
  char name[256];
  int major, minor;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index);
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);
cudaError_t cudaMalloc(void** data, size_t bytes);
cudaError_t cudaFree(void* data);
cudaError_t cudaMallocHost(void** data, size_t bytes);
cudaError_t cudaFreeHost(void* data);
cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t cudaStreamCreate(cudaStream_t* stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);

namespace emulation {

/// What a test can change.
struct Card {
  bool is_present = true;
  int driver_version = CUDART_VERSION;
  int capability = 90;
  size_t bytes = size_t{1} << 30U;
  size_t launches_until_fault = ~size_t{0};
  bool skips_kernels = false;  ///< As a broken card might, without a word.
  size_t launches = 0;
  size_t bytes_copied = 0;  ///< Either way.
};
inline Card card;

cudaError_t launch(const cudaLaunchConfig_t& config, std::span<const uintptr_t> arguments,
                   std::function<void()> thread);

}  // namespace emulation

template <class Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Arguments),
                               const Arguments& arguments) {
  static_assert(sizeof(Arguments) <= 4096, "the limit on a kernel's parameters");
  Arguments copy = arguments;
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&copy);
#endif
  std::array<uintptr_t, sizeof(Arguments) / sizeof(uintptr_t)> words{};
  std::memcpy(words.data(), &copy, sizeof(words));
  return emulation::launch(*config, words, [=] { kernel(arguments); });
}
