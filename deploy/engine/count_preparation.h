#pragma once

#include <functional>

#include "deploy/core/estimator.h"
#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"
#include "deploy/fit/blank.h"

namespace annflim {

/// Brings a sample's counts to an estimator, and corrects its sigmas for what that changes.
///
/// A fit has the blank in its model, for one number of summed pixels; a sum of fewer, as at the image's edge, is topped
/// up with the blank's mean. Any other estimator gets the counts less the blank, and so does not see its noise.
class CountPreparation {
 public:
  /// How many pixels each histogram sums.
  using Summed = std::function<double(size_t histogram)>;

  CountPreparation() = default;
  /// `blank` is of one pixel, and the estimator's model has that of `modelled_pixels`.
  CountPreparation(IndexRange window, Blank blank, double modelled_pixels)
      : window_(window), blank_(std::move(blank)), modelled_pixels_(modelled_pixels) {}

  /// For a network, which was trained on every bin. Those that the response lacks get their best linear prediction
  /// from its rows, for decays within the ranges and of up to so many photons.
  void predict_missing_bins(const Instrument& instrument, const Ranges& ranges, double photons);
  /// For an estimator whose sigmas know nothing of this: measures to first order how it changes their noise, on a
  /// typical decay's fractions of the window.
  void measure_noise(const Estimator& estimator, std::span<const double> typical);

  /// These are taken out of each pixel beside the blank, and yet stay among its photons.
  void subtract_dark_counts(double counts);

  bool has_blank() const { return !blank_.is_empty(); }
  bool is_empty() const { return blank_.is_empty() && missing_.empty(); }
  /// The result lies in `buffer`, or is `counts`.
  CountsView apply(CountsView counts, const Summed& summed, Buffer& buffer) const;
  /// Afterwards.
  void correct_maps(const MapsView& maps, size_t pixels, const Summed& summed) const;

 private:
  /// An output's variance is that of the estimator times (of_signal + blank_photons * summed pixels / photons).
  struct VarianceFactor {
    Quantity quantity;
    double of_signal, blank_photons;
  };

  void predict(float* window) const;

  IndexRange window_;
  Blank blank_;
  double modelled_pixels_ = 0;
  double dark_counts_ = 0;
  std::vector<size_t> missing_;  ///< Bins of the window.
  std::vector<float> amounts_;   ///< (decay, bin of the window): how much of each decay a count stands for.
  std::vector<float> decays_;    ///< (missing bin, decay)
  std::vector<VarianceFactor> factors_;
};

}  // namespace annflim
