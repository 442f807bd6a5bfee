#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "deploy/io/cube.h"
#include "synth/simulator.h"

#include "deploy/options/request.h"
#include "synth/simulator.h"

namespace annflim {

/// `cells` has nuclei, cytoplasm and mitochondria. `bars` has four: of one lifetime at 0, 1/4, 1/2 and all of its
/// range, or of fraction1 0.8, 0.6, 0.4 and 0.2. In `ramp` the decay changes from left to right and the photons
/// downward.
constexpr std::array<std::string_view, 3> kPhantomNames{"cells", "bars", "ramp"};

/// What lies at a place of a phantom, in fractions of the experiment's ranges.
struct Tissue {
  double fast_fraction = 0.5;  ///< Of fraction1; with one component, 1 is the shortest lifetime.
  double lifetime = 0.5;
  double background = 0.2;
  double photons = 0;
};

Tissue tissue_at(std::string_view name, size_t pixel, size_t side, const Experiment& experiment, uint64_t seed);
Specimen specimen_of(const Tissue& tissue, const Ranges& ranges);

/// An image with known truth.
struct Phantom {
  std::unique_ptr<MemoryCube> cube;
  Maps truth;
};

Phantom make_phantom(std::string_view name, const Experiment& experiment, size_t side, uint64_t seed, ThreadPool& pool);

/// Turns a phantom's photons into the levels of a camera with the given gain, offset or one-bit frames.
void record_with_camera(const CameraSettings& camera, uint64_t seed, MemoryCube& cube);

}  // namespace annflim
