#include <cuda_runtime.h>

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>
#include <algorithm>
#include <barrier>
#include <cstring>
#include <map>
#include <new>
#include <thread>
#include <utility>

namespace {

using emulation::card;

constexpr std::align_val_t kAlignment{256};

std::barrier<>* block_barrier = nullptr;
std::map<void*, size_t> on_card;

size_t free_bytes() {
  size_t used = 0;
  for (const auto& [data, bytes] : on_card) used += bytes;
  return card.bytes - std::min(card.bytes, used);
}

/// Null unless it lies in the card's memory, or right after a piece of that.
const std::pair<void* const, size_t>* piece_at(const void* address) {
  const auto after = on_card.upper_bound(const_cast<void*>(address));
  if (after == on_card.begin()) return nullptr;
  const auto& piece = *std::prev(after);
  return address <= static_cast<const std::byte*>(piece.first) + piece.second ? &piece : nullptr;
}

/// Lets the host's threads reach some pieces of the card's memory, or all, while they act for the card.
class CardAccess {
 public:
  CardAccess() : pieces_(on_card.begin(), on_card.end()) { open(); }
  CardAccess(const void* first, const void* second) {
    for (const auto* piece : {piece_at(first), piece_at(second)}) {
      if (piece != nullptr) pieces_.emplace_back(*piece);
    }
    open();
  }
  CardAccess(const CardAccess&) = delete;
  CardAccess& operator=(const CardAccess&) = delete;
  ~CardAccess() {
    for (const auto& [data, bytes] : pieces_) ASAN_POISON_MEMORY_REGION(data, bytes);
  }

 private:
  void open() const {
    for (const auto& [data, bytes] : pieces_) ASAN_UNPOISON_MEMORY_REGION(data, bytes);
  }

  std::vector<std::pair<void*, size_t>> pieces_;
};

/// Arguments have no types here, so a word is a pointer if it names memory that this process has. Heaps, stacks and
/// programs lie high, where no pair of small numbers reaches.
bool points_to_host(uintptr_t word) {
  constexpr uintptr_t kLowestAddress = uintptr_t{0x5000} << 32U;
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  return word >= kLowestAddress && piece_at(std::bit_cast<void*>(word)) == nullptr &&
         msync(std::bit_cast<void*>(word / page * page), 1, MS_ASYNC) == 0;
}

/// Blocks run one after another, since they have one buffer for their shared memory.
void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& body) {
  const CardAccess access;
  std::barrier within_block(config.blockDim.x);
  std::barrier between_blocks(config.blockDim.x);
  block_barrier = &within_block;
  std::vector<std::jthread> threads;
  threads.reserve(config.blockDim.x);
  for (unsigned thread = 0; thread < config.blockDim.x; ++thread) {
    threads.emplace_back([&, thread] {
      threadIdx = dim3(thread);
      for (unsigned block = 0; block < config.gridDim.x * config.gridDim.y; ++block) {
        if (block > 0) between_blocks.arrive_and_wait();
        blockIdx = dim3(block % config.gridDim.x, block / config.gridDim.x);
        body();
      }
    });
  }
}

}  // namespace

void __syncthreads() { block_barrier->arrive_and_wait(); }  // NOLINT(bugprone-reserved-identifier)

cudaError_t emulation::launch(const cudaLaunchConfig_t& config, std::span<const uintptr_t> arguments,
                              std::function<void()> thread) {
  if (std::ranges::any_of(arguments, points_to_host)) return cudaErrorIllegalAddress;
  if (config.gridDim.x == 0 || config.gridDim.y == 0) return cudaErrorInvalidValue;
  if (card.launches++ >= card.launches_until_fault) return cudaErrorLaunchFailure;
  if (!card.skips_kernels) config.stream->emplace_back([config, body = std::move(thread)] { run_grid(config, body); });
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorIllegalAddress) return "a pointer to the host's memory";
  return status == cudaErrorLaunchFailure ? "launch failure" : "invalid call";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = card.driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = card.is_present ? 1 : 0;
  return card.driver_version < CUDART_VERSION ? cudaErrorInsufficientDriver
         : card.is_present                    ? cudaSuccess
                                              : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*index*/) {
  *properties = {"emulated GPU", card.capability / 10, card.capability % 10};
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = free_bytes();
  *total = card.bytes;
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** data, size_t bytes) {
  *data = std::memset(::operator new(bytes, kAlignment), 0xFF, bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* data) {
  ::operator delete(data, kAlignment);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** data, size_t bytes) {
  if (bytes > free_bytes()) return cudaErrorMemoryAllocation;
  cudaMallocHost(data, bytes);
  on_card[*data] = bytes;
  ASAN_POISON_MEMORY_REGION(*data, bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* data) { return on_card.erase(data) == 1 ? cudaFreeHost(data) : cudaErrorInvalidValue; }

cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind /*kind*/) {
  const CardAccess access(target, source);
  std::memcpy(target, source, bytes);
  emulation::card.bytes_copied += bytes;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  stream->emplace_back([=] { cudaMemcpy(target, source, bytes, kind); });
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  *stream = new std::vector<std::function<void()>>;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  for (const auto& work : std::exchange(*stream, {})) work();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}
