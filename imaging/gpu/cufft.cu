#include <cufft.h>

#include <string>

#include "deploy/cuda/backend.h"
#include "imaging/gpu/volume_fft.h"

namespace annflim::imaging {
namespace {

void check(cufftResult status) {
  if (status == CUFFT_ALLOC_FAILED) cuda::check(cudaErrorMemoryAllocation, "planning a Fourier transform");
  if (status != CUFFT_SUCCESS) throw cuda::Fault("cuFFT failed with the status " + std::to_string(status));
}

class Plan {
 public:
  Plan() { check(cufftCreate(&handle_)); }
  ~Plan() { cufftDestroy(handle_); }
  Plan(const Plan&) = delete;

  void make(Extent extent, cufftType type, const cuda::Stream& stream) const {
    int sizes[]{static_cast<int>(extent.depth), static_cast<int>(extent.height), static_cast<int>(extent.width)};
    const int flat = extent.depth == 1 ? 1 : 0;
    size_t work_bytes = 0;
    check(cufftMakePlanMany(handle_, 3 - flat, sizes + flat, nullptr, 1, 0, nullptr, 1, 0, type, 1, &work_bytes));
    check(cufftSetStream(handle_, stream.handle()));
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
  check(cufftExecR2C(plans_->forward.handle(), values, reinterpret_cast<cufftComplex*>(spectrum)));
}

void VolumeFft::backward(float* spectrum, float* values) const {
  check(cufftExecC2R(plans_->backward.handle(), reinterpret_cast<cufftComplex*>(spectrum), values));
}

}  // namespace annflim::imaging
