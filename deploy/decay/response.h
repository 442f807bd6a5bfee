#pragma once

#include <span>
#include <vector>

#include "deploy/core/gates.h"
#include "deploy/core/interval.h"

namespace annflim {

/// What an instrument records, as a linear map: the expected values are A times the decay on an even grid. Each is one
/// row of A. Counts on that grid become the values that are fitted in the same way.
class Response {
 public:
  /// Each row sums one group of the grid's bins. Bins that are in no group count for nothing.
  Response(size_t bins, std::span<const IndexRange> groups);
  /// Each row is one bin.
  explicit Response(size_t bins) : bins_(bins), rows_(bins), is_identity_(true) {}
  /// The bins left over at the end are dropped.
  static Response rebinning(size_t bins, size_t factor);
  /// A row for each of the `chosen` gates, on a grid over `grid_ns`. With `repeats`, that is one period.
  static Response of_gates(const Gates& gates, IndexRange chosen, size_t bins, Interval grid_ns, bool repeats);

  size_t bins() const { return bins_; }
  size_t rows() const { return rows_; }

  /// A x. Several columns may lie one after another.
  std::vector<double> operator()(std::span<const double> on_grid) const;
  /// A' w: weights of the rows, as weights of the bins.
  std::vector<double> transposed(std::span<const double> of_rows) const;
  /// The weights of the rows that come nearest to these weights of the bins.
  std::vector<double> row_weights(std::span<const double> of_bins) const;
  /// 0 for a bin that no row has, and else 1.
  std::vector<double> coverage() const { return transposed(std::vector<double>(rows_, 1)); }

  /// The noise of a value is Poisson's, with its variance multiplied by this.
  double variance_over_mean = 1;

 private:
  /// A run of bins with one weight.
  struct Entry {
    size_t row;
    IndexRange bins;
    double weight;
  };

  /// Of a sensitivity between two places on the grid, in bins.
  void add_box(size_t row, Interval open, double weight);

  size_t bins_, rows_;
  std::vector<Entry> entries_;
  bool is_identity_ = false;    ///< Then it needs no entries.
  bool has_long_runs_ = false;  ///< Those are differences of a running sum.
};

}  // namespace annflim
