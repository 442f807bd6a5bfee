#pragma once

#include <map>
#include <string>

#include "deploy/engine/plan.h"
#include "deploy/engine/result.h"
#include "deploy/engine/source.h"

namespace annflim {

/// A row for each region: the fit of all its unbinned counts pooled, and statistics of its fitted pixels.
/// Pixels outside the mask are in no region. In a stack, a region has its pixels of all planes.
class RegionTable {
 public:
  /// `maps` are those of this plane of the source, with all its chosen frames summed.
  void add_plane(Source& source, size_t plane, const Maps& maps);
  std::string to_csv(const Plan& plan, ThreadPool& pool) const;

 private:
  struct Region {
    std::vector<double> decay;
    Moments x, y, z;
    std::vector<Moments> maps;
  };

  std::map<uint32_t, Region> regions_;
  bool is_of_stack_ = false;
};

}  // namespace annflim
