#include "deploy/cuda/runtime.h"

#include <string>
#include <utility>

#include "deploy/cuda/backend.h"

namespace annflim::cuda {
namespace {

/// A destructor cannot throw, so the next call reports what went wrong there.
thread_local cudaError_t late_status = cudaSuccess;

void check_later(cudaError_t status) {
  if (status != cudaSuccess) late_status = status;
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  const cudaError_t late = std::exchange(late_status, cudaSuccess);
  if (status == cudaErrorMemoryAllocation)
    throw Fault(std::string("the GPU ran out of memory while ") + doing + "; close other programs that use it");
  if (status != cudaSuccess)
    throw Fault(std::string("the GPU failed while ") + doing + ": " + cudaGetErrorString(status));
  if (late != cudaSuccess) throw Fault(std::string("the GPU failed while cleaning up: ") + cudaGetErrorString(late));
}

bool is_built_in() { return true; }

std::optional<std::string> find_gpu() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "asking for its driver");
  if (driver == 0) return std::nullopt;
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice || status == cudaErrorStubLibrary) return std::nullopt;
  if (status == cudaErrorInsufficientDriver) {
    throw Fault("the NVIDIA driver is for CUDA " + version_text(driver) + ", but this annflim needs " +
                version_text(CUDART_VERSION / 1000 * 1000) + "; update the driver");
  }
  check(status, "starting");
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, 0), "describing itself");
  if (10 * card.major + card.minor < 75) {
    throw Fault(std::string("the ") + card.name + " has compute capability " + std::to_string(card.major) + "." +
                std::to_string(card.minor) + ", but annflim needs 7.5");
  }
  return card.name;
}

size_t free_device_bytes() {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "starting");
  return free;
}

void Memory::grow(size_t bytes) {
  if (bytes <= bytes_) return;
  release();
  void* data = nullptr;
  check(place_ == Place::kDevice ? cudaMalloc(&data, bytes) : cudaMallocHost(&data, bytes), "reserving buffers");
  data_ = data;
  bytes_ = bytes;
}

void Memory::release() {
  if (data_ != nullptr) check_later(place_ == Place::kDevice ? cudaFree(data_) : cudaFreeHost(data_));
  data_ = nullptr;
  bytes_ = 0;
}

void copy_now(void* target, const void* source, size_t bytes) {
  if (bytes > 0) check(cudaMemcpy(target, source, bytes, cudaMemcpyDefault), "copying tables");
}

// A blocking stream, which waits for the tables that copy_now has sent.
Stream::Stream() { check(cudaStreamCreate(&stream_), "starting"); }

Stream::~Stream() {
  check_later(cudaStreamSynchronize(stream_));
  check_later(cudaStreamDestroy(stream_));
}

void Stream::copy(void* target, const void* source, size_t bytes) const {
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_), "copying a tile");
}

void Stream::wait() const { check(cudaStreamSynchronize(stream_), "computing"); }

}  // namespace annflim::cuda
