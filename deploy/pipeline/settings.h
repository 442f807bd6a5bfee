#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "deploy/core/interval.h"
#include "deploy/core/log.h"
#include "deploy/core/quantity.h"
#include "deploy/decay/parameters.h"
#include "deploy/engine/gpu_choice.h"
#include "deploy/fit/decay_fitter.h"
#include "deploy/pipeline/options.h"

// What the user has asked for, checked and typed. What is absent is taken from the data, or inferred.
namespace annflim {

struct DataSettings {
  std::optional<size_t> channel;
  std::string dataset;
  std::optional<size_t> bins;
  std::optional<double> bin_width_ns;
  std::optional<double> period_ns;  ///< 0 ignores earlier pulses.
  std::optional<IndexRange> frames;
  size_t frames_per_image = 0;  ///< 0 for one image of them all.
  size_t rebin = 1;
  std::optional<double> dead_time_ns;
  std::optional<double> pulses_per_pixel;  ///< In one frame.
  std::optional<uint64_t> memory_bytes;
};

struct InstrumentSettings {
  std::optional<std::string> irf;  ///< With a reference's lifetime, the file of that dye's decay.
  std::optional<double> reference_tau_ns;
  std::optional<Irf> estimated_irf;  ///< Of a batch's first file, which `--irf auto` then keeps.
  std::optional<size_t> irf_channel;
  std::optional<Interval> irf_window_ns;
  std::optional<double> irf_bin_width_ns;
  std::optional<double> irf_floor;
  bool tail = false;
  std::optional<double> shift_ns;
  std::optional<Interval> window_ns;
};

struct RangeSettings {
  std::optional<int> components;
  PerQuantity<std::optional<Interval>> given;

  int components_or(int usual = 2) const {
    return components.value_or(given[Quantity::kTau3]                                  ? 3
                               : given[Quantity::kTau2] || given[Quantity::kFraction1] ? 2
                                                                                       : usual);
  }
  /// `defaults` with the given ranges in their places. Throws on impossible ones.
  Ranges over(Ranges defaults) const;
};

struct PixelSettings {
  static constexpr double kUsualMinPhotons = 20;

  size_t bin_radius = 0;
  double min_photons = kUsualMinPhotons;
  std::optional<std::filesystem::path> mask;
  bool pool = false;
  std::optional<std::filesystem::path> regions;
};

struct MethodSettings {
  std::optional<std::filesystem::path> model;
  bool refine = false;
  std::string name;  ///< Of a classical estimator.
  std::vector<Quantity> outputs;
  Cost squares = Cost::kSquaresWeightedByCount;
  int harmonic = 1;
  size_t segment_pixels = 0;  ///< 0 for the whole image.
  std::optional<double> donor_tau_ns;
  std::optional<std::filesystem::path> donor;
  bool deviance = false;
};

struct PictureSettings {
  std::vector<std::string> names;  ///< Beside the one that every result has.
  PerQuantity<std::optional<Interval>> ranges;
  std::string colours;
  std::optional<std::filesystem::path> shade;
};

struct Settings {
  DataSettings data;
  InstrumentSettings instrument;
  RangeSettings ranges;
  PixelSettings pixels;
  MethodSettings method;
  size_t threads = 0;  ///< 0 for all cores.
  PictureSettings pictures;
  Device device = Device::kAuto;
};

/// For a first look, which needs no flags: maximum likelihood without a method, and a tail fit without an IRF.
Options with_usual_method(Options options, Log& log);

/// Throws on a value that is wrong by itself, or beside another.
Settings read_settings(const Options& options);

}  // namespace annflim
