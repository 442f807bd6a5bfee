#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "deploy/core/status.h"
#include "deploy/pipeline/image_fit.h"

namespace annflim {

/// The few numbers that describe a fitted image. NaN stands where there is none.
struct Summary {
  struct Row {
    Quantity quantity;
    double pooled, pooled_sigma;
    /// Over the pixels that have an estimate. No median: that of a skewed estimate moves with the brightness.
    double mean, deviation, median_sigma;
    double bias = kNoValue, rmse = kNoValue;  ///< Against a phantom's truth.
  };

  std::string input;
  std::string title;
  size_t pixels = 0;
  size_t pooled_pixels = 0;
  double pooled_photons = 0;
  double reduced_deviance = kNoValue;
  double median_photons = kNoValue;
  double shift_ns = 0;
  double drift_ns = 0;
  std::vector<Row> rows;
  std::array<size_t, status::kBits.size()> flagged{};
  std::vector<std::string> warnings;
  std::vector<std::string> files;

  const Row* find(Quantity quantity) const;
};

Summary summarise(const std::string& input, const AnalysisPlan& plan, const ImageFit& fit);
void add_errors(const Maps& maps, const Maps& truth, Summary& summary);

std::string to_text(const Summary& summary);
/// How many were fitted, and how bright they are.
std::string pixels_in_words(const Summary& summary);
/// One line.
std::string to_json(const Summary& summary);

}  // namespace annflim
