#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <deque>
#include <span>

// The few calls of the CUDA runtime that are used, each checked. The tests put the host behind them.

namespace annflim::cuda {

/// Threads in a block, for every kernel.
constexpr int kThreads = 128;

constexpr unsigned blocks_for(size_t count, size_t per_block = kThreads) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

/// Throws a Fault that says what was being done.
void check(cudaError_t status, const char* doing);

size_t free_device_bytes();

/// Memory that only grows, and forgets its contents when it does.
class Memory {
 public:
  enum class Place { kDevice, kPinned };

  explicit Memory(Place place = Place::kDevice) : place_(place) {}
  ~Memory() { release(); }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  template <class Value = std::byte>
  Value* reserve(size_t count) {
    grow(count * sizeof(Value));
    return static_cast<Value*>(data_);
  }

 private:
  void grow(size_t bytes);
  void release();

  Place place_;
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

/// Copies between any two places, and waits for it.
void copy_now(void* target, const void* source, size_t bytes);

/// Owns tables on the card.
class DeviceTables {
 public:
  template <class Value>
  const Value* upload(const Value* values, size_t count) {
    auto* target = pieces_.emplace_back().reserve<Value>(count);
    copy_now(target, values, count * sizeof(Value));
    return target;
  }
  const float* upload(std::span<const float> values) { return upload(values.data(), values.size()); }

 private:
  std::deque<Memory> pieces_;
};

/// A queue of work. Its end waits for that work, so declare it after the memory that the work uses.
class Stream {
 public:
  Stream();
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void copy(void* target, const void* source, size_t bytes) const;
  void wait() const;

  template <class Arguments>
  void launch(void (*kernel)(Arguments), dim3 blocks, const Arguments& arguments) const {
    cudaLaunchConfig_t config{};
    config.gridDim = blocks;
    config.blockDim = dim3(kThreads);
    config.stream = stream_;
    check(cudaLaunchKernelEx(&config, kernel, arguments), "starting a kernel");
  }

  cudaStream_t handle() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace annflim::cuda
