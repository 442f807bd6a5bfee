#include <cufft.h>
#include <dlfcn.h>

#include <string>

#include "deploy/cuda/backend.h"
#include "imaging/gpu/volume_fft.h"

namespace annflim::imaging {
namespace {

/// Loaded at its first use, so that the programs start on a PC without it.
void* cufft_symbol(const char* name) {
  static const std::string file = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
  static void* const library = [] {
    void* found = dlopen(file.c_str(), RTLD_NOW);
    return found != nullptr ? found : dlopen((ANNFLIM_CUDA_LIBRARY_DIR "/" + file).c_str(), RTLD_NOW);
  }();
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw cuda::Fault("this PC lacks " + file + ", NVIDIA's cuFFT");
  return symbol;
}

#define CUFFT(function) reinterpret_cast<decltype(&function)>(cufft_symbol(#function))

void check(cufftResult status) {
  if (status == CUFFT_ALLOC_FAILED) cuda::check(cudaErrorMemoryAllocation, "planning a Fourier transform");
  if (status != CUFFT_SUCCESS) throw cuda::Fault("cuFFT failed with the status " + std::to_string(status));
}

class Plan {
 public:
  Plan() { check(CUFFT(cufftCreate)(&handle_)); }
  ~Plan() { CUFFT(cufftDestroy)(handle_); }
  Plan(const Plan&) = delete;

  void make(Extent extent, cufftType type, const cuda::Stream& stream) const {
    int sizes[]{static_cast<int>(extent.depth), static_cast<int>(extent.height), static_cast<int>(extent.width)};
    const int flat = extent.depth == 1 ? 1 : 0;
    size_t work_bytes = 0;
    check(
        CUFFT(cufftMakePlanMany)(handle_, 3 - flat, sizes + flat, nullptr, 1, 0, nullptr, 1, 0, type, 1, &work_bytes));
    check(CUFFT(cufftSetStream)(handle_, stream.handle()));
  }
  cufftHandle handle() const { return handle_; }

 private:
  cufftHandle handle_ = 0;
};

}  // namespace

struct VolumeFft::Plans {
  Plan forward, backward;
};

VolumeFft::VolumeFft(Extent extent, const cuda::Stream& stream) : plans_(std::make_unique<Plans>()) {
  plans_->forward.make(extent, CUFFT_R2C, stream);
  plans_->backward.make(extent, CUFFT_C2R, stream);
}

VolumeFft::~VolumeFft() = default;

void VolumeFft::forward(float* values, float* spectrum) const {
  check(CUFFT(cufftExecR2C)(plans_->forward.handle(), values, reinterpret_cast<cufftComplex*>(spectrum)));
}

void VolumeFft::backward(float* spectrum, float* values) const {
  check(CUFFT(cufftExecC2R)(plans_->backward.handle(), reinterpret_cast<cufftComplex*>(spectrum), values));
}

}  // namespace annflim::imaging
