#include "deploy/decay/response.h"

namespace annflim {

Response::Response(size_t bins, std::span<const IndexRange> groups) : bins_(bins), rows_(groups.size()) {
  entries_.reserve(bins);
  for (size_t row = 0; row < rows_; ++row) {
    for (size_t bin = groups[row].begin; bin < groups[row].end; ++bin) entries_.push_back({row, bin, 1});
  }
}

Response Response::rebinning(size_t bins, size_t factor) {
  std::vector<IndexRange> groups(bins / factor);
  for (size_t row = 0; row < groups.size(); ++row) groups[row] = {row * factor, (row + 1) * factor};
  return {bins, groups};
}

std::vector<double> Response::operator()(std::span<const double> on_grid) const {
  std::vector<double> values(on_grid.size() / bins_ * rows_);
  for (size_t column = 0; column < on_grid.size() / bins_; ++column) {
    for (const auto& [row, bin, weight] : entries_)
      values[column * rows_ + row] += weight * on_grid[column * bins_ + bin];
  }
  return values;
}

std::vector<double> Response::transposed(std::span<const double> of_rows) const {
  std::vector<double> of_bins(bins_);
  for (const auto& [row, bin, weight] : entries_) of_bins[bin] += weight * of_rows[row];
  return of_bins;
}

std::vector<double> Response::row_weights(std::span<const double> of_bins) const {
  std::vector<double> of_rows = (*this)(of_bins);
  const std::vector<double> widths = (*this)(std::vector<double>(bins_, 1));
  for (size_t row = 0; row < rows_; ++row) of_rows[row] /= widths[row];
  return of_rows;
}

}  // namespace annflim
