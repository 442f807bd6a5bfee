#pragma once

#include <cstdint>
#include <string>

#include "deploy/phasor/clusters.h"

namespace annflim {

/// As many as have colours that all eyes tell apart.
constexpr size_t kMostPhasorClasses = 7;

struct PhasorCursor {
  std::string name;
  Phasor centre;
  double radius;
};

/// Pixels that are chosen by their phasor: those within cursors, or all of them in so many clusters.
struct PhasorSelection {
  std::vector<PhasorCursor> cursors;
  size_t clusters = 0;

  bool is_empty() const { return cursors.empty() && clusters == 0; }
};

/// A selection whose clusters have been found.
class PhasorClasses {
 public:
  PhasorClasses() = default;
  PhasorClasses(const PhasorSelection& selection, const Maps& sample);

  std::vector<std::string> names() const;
  const std::vector<PhasorCluster>& clusters() const { return clusters_; }
  /// For each pixel, from 1; 0 for none. Where cursors overlap, the one with the nearest centre counts.
  std::vector<uint32_t> labels(const Maps& maps) const;
  /// A closed line for each: a cursor's circle, or a cluster's ellipse of two SDs.
  std::vector<std::vector<Phasor>> borders() const;

 private:
  uint32_t label(Phasor point) const;

  std::vector<PhasorCursor> cursors_;
  std::vector<PhasorCluster> clusters_;
};

}  // namespace annflim
