#pragma once

#include <string>
#include <vector>

#include "deploy/engine/image_fit.h"
#include "deploy/options/options.h"
#include "train/validation/binning_trial.h"

namespace annflim {

/// The network beside maximum likelihood on a measured image.
struct RealImage {
  /// A method's tau_mean over the sample's pixels.
  struct Mapped {
    std::string method;
    double mean_ns, deviation_ns;
  };

  /// Means of tau_mean over the sample's pixels, with only a fraction of their photons.
  struct Thinned {
    double fraction;
    double photons;
    double network_ns;
    double mle_ns;
    double pooled_ns;
  };

  std::string name;
  Instrument instrument;
  Result network;
  Result mle;
  std::vector<Thinned> thinned;  ///< The first has all photons.
  std::vector<Mapped> methods;   ///< The network, mle, and then least squares.
  std::vector<size_t> sample;    ///< The pixels that are judged: those with an estimate that are no dim background.
  double relative_sigma = 0;     ///< Of a typical one of them.
  std::string binning_used;      ///< As --bin would give it.
  double correlation = 0;
  double fraction_within_sigma = 0;  ///< Of pixels whose two estimates differ by less than mle's sigma.
  std::vector<std::string> warnings;
  BinningTrial binning;  ///< On half of the photons.

  double disagreement() const { return thinned[0].network_ns / thinned[0].mle_ns - 1; }
};

RealImage compare_on(const std::filesystem::path& data, const Model& model, const Options& options, uint64_t seed,
                     Log& log);

}  // namespace annflim
