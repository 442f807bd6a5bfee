#pragma once

#include <complex>
#include <memory>

struct DFTI_DESCRIPTOR;

namespace annflim::imaging {

/// The least size from `size` on that has no prime factor but 2, 3 and 5.
size_t smooth_size(size_t size);

/// Unscaled transforms by Intel's MKL, each on one thread. Threads may share one.
class Fft {
 public:
  /// Between height x width real values and height x (width / 2 + 1) complex ones, out of place.
  static Fft of_plane(size_t height, size_t width, bool is_forward);
  /// In place, down each column of rows x columns complex values.
  static Fft of_columns(size_t rows, size_t columns);

  void forward(float* values, std::complex<float>* spectrum) const;
  /// May overwrite the spectrum.
  void backward(std::complex<float>* spectrum, float* values) const;
  void forward(std::complex<float>* values) const;
  void backward(std::complex<float>* values) const;

 private:
  explicit Fft(DFTI_DESCRIPTOR* descriptor);

  std::shared_ptr<DFTI_DESCRIPTOR> descriptor_;
};

}  // namespace annflim::imaging
