#pragma once

#include <memory>

#include "deploy/io/cube.h"

namespace annflim {

/// A cube that lists its photons, and makes histograms of them only for a caller that asks. Its type must hold them.
class PhotonCube : public Cube {
 public:
  using Cube::Cube;

  CountsView rows(IndexRange range, Buffer& buffer) final;
  bool lists_photons() const final { return true; }
};

std::unique_ptr<Cube> cube_of(const CubeInfo& info, std::shared_ptr<const PhotonList> photons);

/// The narrowest that holds their histograms.
SampleType type_for(PhotonRows photons);

/// What one list may take of a limit on memory. The rest is for the maps, and for other planes.
constexpr uint64_t list_bytes_within(uint64_t memory_bytes) { return memory_bytes / 8; }

/// Null for counts that are too bright or too many to gain from a list, which it soon finds out.
std::shared_ptr<const PhotonList> list_if_dim(Cube& cube, uint64_t memory_bytes);

/// The same counts, in memory of their own.
std::unique_ptr<Cube> snapshot_of(Cube& cube);

}  // namespace annflim
