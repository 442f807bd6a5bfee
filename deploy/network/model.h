#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/core/interval.h"
#include "deploy/core/quantity.h"
#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"
#include "deploy/maths/network_tables.h"

namespace annflim {

constexpr std::array<std::string_view, 3> kTransformNames{"projection", "share", "log10"};

constexpr std::array<std::string_view, 4> kActivationNames{"linear", "relu", "sigmoid", "tanh"};

/// With y the last layer of its group: value = clip(offset + scale y[unit]), sigma = scale exp(y[sigma_unit]).
/// Lifetimes are then lowered to the next one's, and fraction2 to what fraction1 leaves.
struct NetworkOutput {
  Quantity quantity = Quantity::kTauMean;
  size_t group = 0;
  size_t unit = 0;
  std::optional<size_t> sigma_unit;
  double offset = 0;
  double scale = 1;
  Interval clip;
  bool per_photon = false;  ///< Value and sigma are then multiplied by n.
};

/// A trunk of layers, whose last one feeds each group of layers.
struct Network {
  NetworkInput input;
  std::vector<Layer> trunk;
  std::vector<std::vector<Layer>> groups;
  std::vector<NetworkOutput> outputs;

  const NetworkOutput* find(Quantity quantity) const;
  /// Such as "256-16-32-32-14" or "128-32-32-4x(16-16-1)".
  std::string shape(size_t window_bins) const;
};

/// How one output did on histograms that training never saw, at one brightness.
struct HeldOutFigure {
  Quantity quantity = Quantity::kTauMean;
  double photons = 0;
  double rmse = 0;
  double bias = 0;
  double recovered = 0;  ///< The fraction of a true difference that shows in the estimates.
  std::optional<double> error_over_sigma;
};

/// A few histograms of the window, with what the trainer's own arithmetic makes of them.
struct SelfCheck {
  std::vector<float> counts;  ///< (histograms, window bins)
  std::vector<float> values;  ///< (histograms, outputs)
  std::vector<float> sigmas;  ///< Likewise; 0 for an output that has none.
};

struct Model {
  Network network;
  Instrument instrument;
  Ranges ranges;
  Interval photons;

  std::string recipe;
  std::string objective;
  std::string labels;
  uint64_t seed = 0;
  std::string irf_name;  ///< Of its file. Empty where that is not known.
  std::string program;
  std::vector<HeldOutFigure> figures;  ///< For each output in ascending order of photons.
  SelfCheck check;
  bool is_solved = false;  ///< In memory, and not trained.

  /// Of the file that it was read from.
  std::string name;
  std::string hash;

  /// The photons at which an output recovers 80% of a true difference. Infinite if it never does within the trained
  /// range, and nothing for an output without figures.
  std::optional<double> photons_needed(Quantity quantity) const;
};

}  // namespace annflim
