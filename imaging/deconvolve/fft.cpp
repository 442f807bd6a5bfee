#include "imaging/deconvolve/fft.h"

#include <mkl_dfti.h>

#include <array>
#include <stdexcept>
#include <string>

namespace annflim::imaging {
namespace {

void check(MKL_LONG status) {
  if (status != DFTI_NO_ERROR)
    throw std::runtime_error(std::string("a Fourier transform failed: ") + DftiErrorMessage(status));
}

}  // namespace

size_t smooth_size(size_t size) {
  for (;; ++size) {
    size_t rest = size;
    for (const size_t factor : {2, 3, 5}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) return size;
  }
}

Fft::Fft(DFTI_DESCRIPTOR* descriptor)
    : descriptor_(descriptor, [](DFTI_DESCRIPTOR* owned) { DftiFreeDescriptor(&owned); }) {}

Fft Fft::of_plane(size_t height, size_t width, bool is_forward) {
  std::array sizes{static_cast<MKL_LONG>(height), static_cast<MKL_LONG>(width)};
  const std::array<MKL_LONG, 3> real{0, sizes[1], 1};
  const std::array<MKL_LONG, 3> complex{0, sizes[1] / 2 + 1, 1};
  DFTI_DESCRIPTOR* made = nullptr;
  check(DftiCreateDescriptor(&made, DFTI_SINGLE, DFTI_REAL, 2, sizes.data()));
  Fft fft(made);
  check(DftiSetValue(made, DFTI_PLACEMENT, DFTI_NOT_INPLACE));
  check(DftiSetValue(made, DFTI_CONJUGATE_EVEN_STORAGE, DFTI_COMPLEX_COMPLEX));
  check(DftiSetValue(made, DFTI_INPUT_STRIDES, (is_forward ? real : complex).data()));
  check(DftiSetValue(made, DFTI_OUTPUT_STRIDES, (is_forward ? complex : real).data()));
  check(DftiCommitDescriptor(made));
  return fft;
}

Fft Fft::of_columns(size_t rows, size_t columns) {
  const std::array<MKL_LONG, 2> strides{0, static_cast<MKL_LONG>(columns)};
  DFTI_DESCRIPTOR* made = nullptr;
  check(DftiCreateDescriptor(&made, DFTI_SINGLE, DFTI_COMPLEX, 1, static_cast<MKL_LONG>(rows)));
  Fft fft(made);
  check(DftiSetValue(made, DFTI_NUMBER_OF_TRANSFORMS, strides[1]));
  for (const auto setting : {DFTI_INPUT_STRIDES, DFTI_OUTPUT_STRIDES})
    check(DftiSetValue(made, setting, strides.data()));
  for (const auto setting : {DFTI_INPUT_DISTANCE, DFTI_OUTPUT_DISTANCE})
    check(DftiSetValue(made, setting, static_cast<MKL_LONG>(1)));
  check(DftiCommitDescriptor(made));
  return fft;
}

void Fft::forward(float* values, std::complex<float>* spectrum) const {
  check(DftiComputeForward(descriptor_.get(), values, spectrum));
}
void Fft::backward(std::complex<float>* spectrum, float* values) const {
  check(DftiComputeBackward(descriptor_.get(), spectrum, values));
}
void Fft::forward(std::complex<float>* values) const { check(DftiComputeForward(descriptor_.get(), values)); }
void Fft::backward(std::complex<float>* values) const { check(DftiComputeBackward(descriptor_.get(), values)); }

}  // namespace annflim::imaging
