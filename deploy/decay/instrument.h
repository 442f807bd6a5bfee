#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "deploy/core/time_axis.h"
#include "deploy/decay/irf.h"
#include "deploy/decay/response.h"
#include "deploy/decay/shift_map.h"

namespace annflim {

constexpr size_t kMostExcludedRanges = 16;

/// A bin of the IRF has the variance count_size (its counts + floor).
struct IrfNoise {
  double count_size = 0;  ///< Of one photon; 0 where the IRF has no noise, or none that is known.
  double floor = 0;
};

/// Everything about a microscope that shapes its histograms.
struct Instrument {
  TimeAxis axis;
  IndexRange window;                ///< The bins that are fitted.
  std::optional<double> period_ns;  ///< Without it, earlier pulses are ignored.
  std::optional<Irf> irf;           ///< Without it, a tail fit: the decay starts with the window.
  double shift_ns = 0;              ///< The data's pulse comes this much later than the IRF's.
  std::optional<size_t> channel;
  bool irf_is_estimated = false;   ///< It was guessed from a sample's decay, not measured.
  std::optional<size_t> detector;  ///< The instrument's own number for the channel, where its files tell it.
  std::optional<double> rise_ns;   ///< Where the pooled decay reached half its height: a tail fit's mark of the pulse.
  std::vector<IndexRange> excluded;  ///< Bins that no fit counts.
  /// Each pixel's counts are moved back by it before anything else sees them.
  std::shared_ptr<const ShiftMap> shift_map;
  double shift_sigma_ns = 0;  ///< 0 for a shift that was given.
  IrfNoise irf_noise;
  /// The variance by which the pulse of the calibration's own data seemed wider than the IRF.
  double broadening_ns2 = 0;
  /// How far the IRF's shape may be wrong: 0 for one that fits its data, and 1 for one that is estimated.
  double irf_shape_doubt = 0;
  /// A tail fit's amplitudes refer to a moment this long before its start.
  double tail_lead_ns = 0;
  /// Of a tail that starts within the window, runs over its end and goes on at its start. Its rise is the first of
  /// `excluded`.
  size_t tail_start_bin = 0;
  double start_ns = 0;  ///< The first bin's time in the file. Users' times count as the file's do, and all here from 0.
  int pulses_per_sync = 1;  ///< The period that files name is this many of the laser's.

  /// From the bins of the window to the values that are fitted.
  Response response() const;
  /// The time within which the IRF hides a decay; 0 without one.
  double pulse_width_ns() const { return !irf ? 0 : axis.gates ? irf->edge_ns() : irf->fwhm_ns(); }
  /// A fit can have no more unknowns. Phase steps tell a brightness, a phase and a modulation, however many they are.
  size_t independent_values() const { return axis.has_phases() ? 3 : window.size(); }
  /// Where a tail fit would start, by the IRF alone.
  size_t peak_bin() const;
  /// Bins far finer than the pulse say no more of its time or its width, and each costs a fit as much. This widens
  /// them, and returns the map for counts over all of the former ones.
  Response coarsen_to_pulse();
  Interval window_ns() const { return axis.time_ns(window); }
  Interval window_in_file_ns() const { return {window_ns().low + start_ns, window_ns().high + start_ns}; }
  std::optional<double> sync_period_ns() const {
    return period_ns ? std::optional(*period_ns * pulses_per_sync) : std::nullopt;
  }
  double tail_start_ns() const { return axis.time_ns({std::max(tail_start_bin, window.begin), window.end}).low; }
  /// Leaves out what comes before the peak. Late in the period, that is only the `rise_bins`.
  void start_tail_at(size_t peak, size_t rise_bins);
  Instrument shifted_by(double delay_ns) const {
    Instrument moved = *this;
    moved.shift_ns += delay_ns;
    return moved;
  }
};

}  // namespace annflim
