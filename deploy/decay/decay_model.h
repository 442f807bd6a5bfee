#pragma once

#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"
#include "deploy/maths/tables.h"

namespace annflim {

/// The histograms that an instrument records of given decays. All of them cover the fit window only.
class DecayModel {
 public:
  explicit DecayModel(const Instrument& instrument);

  size_t bins() const { return scatter_.size(); }

  /// Fills each bin's fraction of the photons of one lifetime.
  /// Returns the amplitude, in counts per bin, that gives one photon in the window.
  double species(double tau_ns, std::span<double> fractions) const;
  /// The same for a whole decay, background and scattered light included.
  double shape(const DecayParameters& decay, std::span<double> fractions) const;
  std::vector<double> shape(const DecayParameters& decay) const;
  /// Each bin's fraction of scattered light; zeros in a tail fit.
  std::span<const double> scatter() const { return scatter_; }

  /// Each bin's fraction of a background that is the same at all times.
  std::span<const double> flat() const { return flat_; }
  /// Then the fitters take each lifetime's fractions from a GateTable, and not from the recursion.
  bool has_gates() const { return gated_ != nullptr; }

  /// Points into this model.
  template <class Real>
  DecayTables<Real> tables() const {
    const IrfBin<Real>* irf = nullptr;
    if constexpr (std::is_same_v<Real, float>) {
      irf = float_irf_.data();
    } else {
      irf = irf_.data();
    }
    return {stretches_.data(),
            irf,
            lead_in_stretches_,
            static_cast<int>(stretches_.size()) - lead_in_stretches_,
            lead_in_irf_bins_,
            static_cast<int>(bins()),
            static_cast<Real>(bin_width_ns_),
            static_cast<Real>(period_bins_),
            static_cast<Real>(is_tail_ ? 1 : 0),
            static_cast<Real>(irf_in_window_)};
  }

 private:
  struct Gated;
  struct OnEvenBins {};

  DecayModel(const Instrument& instrument, OnEvenBins /*tag*/);

  /// A fit, its shape and its errors each ask for the same few models, as do all regions of an image.
  static DecayModel recent_or_new(const Instrument& instrument);

  template <class Visit>
  double walk(double tau_ns, Visit visit) const;

  std::vector<Stretch> stretches_;
  std::vector<IrfBin<double>> irf_;
  std::vector<IrfBin<float>> float_irf_;
  std::vector<double> scatter_, flat_;
  std::shared_ptr<const Gated> gated_;
  int lead_in_stretches_ = 0;
  int lead_in_irf_bins_ = 0;
  double bin_width_ns_;
  double period_bins_;
  double irf_in_window_ = 0;
  bool is_tail_;
};

}  // namespace annflim
