#include "imaging/deconvolve/cpu_stepper.h"

#include <algorithm>

#include "deploy/core/buffer.h"
#include "imaging/deconvolve/fft.h"
#include "imaging/deconvolve/rows_simd.h"

namespace annflim::imaging {
namespace {

using Complex = std::complex<float>;

/// A transform goes plane by plane, and then along z in blocks of columns that stay in the cache. Mirrored planes have
/// the spectra of those that they mirror, so only the stack's own are transformed and held.
class CpuStepper : public Stepper {
 public:
  CpuStepper(const Deconvolution& problem, ThreadPool& pool)
      : problem_(problem),
        extent_(problem.recorded.extent),
        pool_(pool),
        plane_stride_(round_up(problem.y.padded * (problem.x.padded / 2 + 1), kColumns)),
        to_spectrum_(Fft::of_plane(problem.y.padded, problem.x.padded, true)),
        to_plane_(Fft::of_plane(problem.y.padded, problem.x.padded, false)),
        along_z_(Fft::of_columns(problem.z.padded, kColumns)),
        estimate_(problem.recorded.values),
        change_(estimate_.size()),
        sums_(extent_.depth),
        memory_(pool.threads()) {
    for (float& value : estimate_) value = std::max(value, problem.floor);
    last_ = estimate_;
    transform_psf();
    spectra_ = cleared(spectra_memory_, extent_.depth * plane_stride_);
  }

  StepSums step(float leap) override {
    const size_t width = extent_.width;
    std::ranges::fill(sums_, StepSums());
    for_each_row(false, true, [&](size_t first, float* padded, StepSums&) {
      leap_row(&estimate_[first], &last_[first], leap, width, padded);
    });
    filter_along_z(false);
    for_each_row(true, true, [&](size_t first, float* padded, StepSums& sums) {
      ratio_row(&problem_.recorded.values[first], problem_, width, padded, sums);
    });
    filter_along_z(true);
    for_each_row(true, false, [&](size_t first, float* padded, StepSums& sums) {
      correct_row(padded, width, &last_[first], &change_[first], sums);
    });
    estimate_.swap(last_);

    StepSums total;
    for (const StepSums& plane : sums_)
      total = {total.divergence + plane.divergence, total.g_times_last + plane.g_times_last,
               total.g_squared + plane.g_squared};
    return total;
  }

  std::vector<float> estimate() override { return estimate_; }

 private:
  static constexpr size_t kColumns = 32;

  static Complex* cleared(Buffer& memory, size_t count) {
    return std::fill_n(memory.reserve<Complex>(count), count, Complex()) - count;
  }

  /// It is kept in blocks of columns, as it is used.
  void transform_psf() {
    const size_t depth = problem_.z.padded;
    transfer_ = cleared(transfer_memory_, depth * plane_stride_);
    pool_.parallel_for(depth, [&](size_t z, size_t worker) {
      const std::span<const float> values = problem_.psf.plane(z);
      if (std::ranges::max(values) == 0) return;
      // MKL's rounding can depend on where its input lies.
      Buffer aligned;
      auto* plane = aligned.reserve<float>(values.size());
      std::ranges::copy(values, plane);
      Complex* spectrum = cleared(memory_[worker], plane_stride_);
      to_spectrum_.forward(plane, spectrum);
      for (size_t first = 0; first < plane_stride_; first += kColumns)
        std::copy_n(spectrum + first, kColumns, transfer_ + first * depth + z * kColumns);
    });
    pool_.parallel_for(plane_stride_ / kColumns, [&](size_t block, size_t /*worker*/) {
      along_z_.forward(transfer_ + block * kColumns * depth);
    });
  }

  void mirror_edges(float* plane) const {
    const PaddedAxis x = problem_.x;
    const PaddedAxis y = problem_.y;
    for (size_t column = x.size; column < x.padded; ++column) {
      for (size_t row = 0, source = x.source(column); row < y.size; ++row)
        plane[row * x.padded + column] = plane[row * x.padded + source];
    }
    for (size_t row = y.size; row < y.padded; ++row)
      std::copy_n(plane + y.source(row) * x.padded, x.padded, plane + row * x.padded);
  }

  /// Works on each plane between its way back from the spectra and its way there.
  template <class Work>
  void for_each_row(bool from_spectra, bool to_spectra, Work work) {
    pool_.parallel_for(extent_.depth, [&](size_t z, size_t worker) {
      auto* plane = memory_[worker].reserve<float>(problem_.psf.extent.plane());
      if (from_spectra) to_plane_.backward(spectra_ + z * plane_stride_, plane);
      for (size_t y = 0; y < extent_.height; ++y)
        work((z * extent_.height + y) * extent_.width, plane + y * problem_.x.padded, sums_[z]);
      if (!to_spectra) return;
      mirror_edges(plane);
      to_spectrum_.forward(plane, spectra_ + z * plane_stride_);
    });
  }

  void filter_along_z(bool with_mirrored_psf) {
    const PaddedAxis axis = problem_.z;
    pool_.parallel_for(plane_stride_ / kColumns, [&](size_t block, size_t worker) {
      auto* columns = memory_[worker].reserve<Complex>(axis.padded * kColumns);
      Complex* first = spectra_ + block * kColumns;
      for (size_t z = 0; z < axis.padded; ++z)
        std::copy_n(first + (z < axis.size ? z : axis.source(z)) * plane_stride_, kColumns, columns + z * kColumns);
      along_z_.forward(columns);
      multiply_spectra(transfer_ + block * kColumns * axis.padded, with_mirrored_psf, axis.padded * kColumns, columns);
      along_z_.backward(columns);
      for (size_t z = 0; z < axis.size; ++z) std::copy_n(columns + z * kColumns, kColumns, first + z * plane_stride_);
    });
  }

  const Deconvolution& problem_;
  Extent extent_;
  ThreadPool& pool_;
  size_t plane_stride_;
  Fft to_spectrum_, to_plane_, along_z_;
  std::vector<float> estimate_, last_, change_;
  std::vector<StepSums> sums_;
  std::vector<Buffer> memory_;
  Buffer transfer_memory_, spectra_memory_;
  Complex* transfer_ = nullptr;
  Complex* spectra_ = nullptr;
};

}  // namespace

std::unique_ptr<Stepper> cpu_stepper(const Deconvolution& problem, ThreadPool& pool) {
  return std::make_unique<CpuStepper>(problem, pool);
}

}  // namespace annflim::imaging
