#pragma once

#include "deploy/core/table.h"
#include "deploy/study/analysis.h"
#include "deploy/study/region_sums.h"

namespace annflim {

/// A row for each region of a file, or for each in each image of a series: in every channel, the fit of all its
/// unbinned counts pooled, and statistics of its fitted pixels.
class RegionTable {
 public:
  struct SeriesImage {
    size_t index;
    size_t first_frame;
  };

  /// `whole` is the fit of all frames and planes of the channel at this place.
  void add_channel(size_t place, const Analysis& analysis, const Result& whole, const RegionSums& sums,
                   std::optional<SeriesImage> image = {});
  /// After all channels.
  void add_derived(const Derivation& derivation, const std::map<uint32_t, Moments>& pixels, size_t image = 0);

  /// What each region's trace does after the stimulus.
  void add_responses(const Table& traces, double stimulus_s);

  const Table& table() const { return table_; }

 private:
  void add_place(size_t row, uint32_t label, const RegionSums::Region& region, const Analysis& analysis,
                 std::optional<SeriesImage> image);

  Table table_;
  std::map<std::pair<size_t, uint32_t>, size_t> rows_;  ///< By image and label.
  std::map<size_t, std::vector<PooledValues>> pooled_;  ///< Of each row's channels, if anything is to be derived.
};

}  // namespace annflim
