#pragma once

#include <array>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "deploy/core/status.h"
#include "deploy/engine/derived/derivation.h"

namespace annflim {

/// The few numbers that describe a fitted image. NaN stands where there is none.
struct Summary {
  struct Row {
    Quantity quantity;
    double pooled, pooled_sigma;
    /// Over the pixels that have an estimate. No median: that of a skewed estimate moves with the brightness.
    double mean, deviation, median_sigma;
    double bias = kNoValue, rmse = kNoValue;  ///< Against a phantom's truth.
    double pooled_total_sigma = kNoValue;
  };

  std::string input;
  std::string title;
  std::string channel_name;
  size_t channel = 0;  ///< Its place in the file.
  size_t detector = 0;
  size_t planes = 1;
  size_t pixels = 0;
  size_t pooled_pixels = 0;
  double pooled_photons = 0;
  double reduced_deviance = kNoValue;
  double median_photons = kNoValue;
  double sample_photons = kNoValue;  ///< Their median weighted by photons, which a dark background does not move.
  double shift_ns = 0;
  double drift_ns = 0;
  std::vector<Row> rows;
  std::array<size_t, status::kBits.size()> flagged{};
  ErrorBudget budget;  ///< Of the pooled tau_mean.
  int supported_components = 0;
  std::vector<ComponentTrial> evidence;
  bool shows_evidence = false;  ///< As a table. Otherwise one line tells of a component that is not supported.
  bool drops_unsupported = true;
  bool are_lifetimes_apparent = false;
  Diagnostics diagnostics;
  std::vector<std::string> files;

  const Row* find(Quantity quantity) const;
  size_t flagged_as(Status bit) const { return flagged.at(std::countr_zero(bit)); }
};

/// Of a file, whose channels are named or are one.
struct FileSummary {
  std::string input;
  std::vector<Summary> channels;
  std::vector<DerivedSummary> derived;
  Diagnostics diagnostics;
  std::vector<std::string> files;
};

/// Without what only the source tells: its name, its channel and its drift.
Summary summarise(const Plan& plan, const Result& fit);
void add_errors(const Maps& maps, const Maps& truth, Summary& summary);

std::string to_text(const Summary& summary);
/// How many were fitted, and how bright they are.
std::string pixels_in_words(const Summary& summary);
/// One line.
std::string to_json(const Summary& summary);
std::string to_text(const FileSummary& summary);
std::string to_json(const FileSummary& summary);

}  // namespace annflim
