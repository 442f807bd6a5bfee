#include "synth/phantom.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace annflim {
namespace {

/// Smooth noise from 0 to 1, with features of about unit size.
double texture(double x, double y, uint64_t seed) {
  const auto corner = [&](int right, int down) {
    return Random(seed,
                  static_cast<uint64_t>(std::lround(std::floor(x) + right) * 65537 + std::lround(std::floor(y) + down)))
        .uniform();
  };
  const auto ease = [](double at) {
    return (at - std::floor(at)) * (at - std::floor(at)) * (3 - 2 * (at - std::floor(at)));
  };
  return std::lerp(std::lerp(corner(0, 0), corner(1, 0), ease(x)), std::lerp(corner(0, 1), corner(1, 1), ease(x)),
                   ease(y));
}

double soft_step(double value, double width) { return 1 / (1 + std::exp(-value / width)); }

Tissue cells(double x, double y, Interval photons, uint64_t seed) {
  constexpr int kGrid = 3;
  Tissue tissue{.background = 0.9, .photons = 0.002 * photons.high};
  for (int cell = 0; cell < kGrid * kGrid; ++cell) {
    Random random(seed, ~static_cast<uint64_t>(cell + 1));
    const int row = cell / kGrid;
    const double dx = x - (cell % kGrid + 0.38 + 0.24 * random.uniform()) / kGrid;
    const double dy = y - (row + 0.38 + 0.24 * random.uniform()) / kGrid;
    const double angle = std::atan2(dy, dx) + 2 * std::numbers::pi * random.uniform();
    const double outline =
        (0.37 + 0.07 * std::cos(2 * angle) + 0.03 * std::cos(3 * angle + 6 * random.uniform())) / kGrid;
    const double radius = std::hypot(dx, dy) / outline;
    if (radius > 1.1) continue;
    const double nucleus = soft_step(0.38 - radius, 0.02);
    // Ridges of the noise make strands.
    const double strands = std::exp(-std::pow((texture(38 * x, 38 * y, seed) - 0.5) / 0.1, 2)) * (1 - nucleus) *
                           soft_step(0.82 - radius, 0.06);
    const double brightness =
        soft_step(1 - radius, 0.025) * (0.3 + 0.6 * strands - 0.1 * nucleus + 0.1 * texture(14 * x, 14 * y, seed + 1));
    if (brightness * photons.high < tissue.photons) continue;
    tissue = {std::clamp(0.6 + 0.2 * random.uniform() - 0.22 * strands + 0.12 * nucleus, 0.0, 1.0),
              0.4 + 0.15 * strands, 0.2, brightness * photons.high};
  }
  return tissue;
}

}  // namespace

Specimen specimen_of(const Tissue& tissue, const Ranges& ranges) {
  std::array<double, Ranges::kDimensions> unit{};
  unit.fill(0.5);
  const int components = ranges.components;
  std::fill_n(unit.begin() + components - 1, components, tissue.lifetime);
  unit[0] = components == 1 ? 1 - tissue.fast_fraction : tissue.fast_fraction;
  unit[2 * components - 1] = tissue.background;
  return {ranges.at(unit), tissue.photons};
}

Tissue tissue_at(std::string_view name, size_t pixel, size_t side, const Experiment& experiment, uint64_t seed) {
  const auto place = [&](size_t index) { return (static_cast<double>(index) + 0.5) / static_cast<double>(side); };
  const double x = place(pixel % side);
  const double y = place(pixel / side);
  const Interval photons = experiment.photons;
  if (name == "cells") return cells(x, y, photons, seed);
  if (name == "ramp")
    return {.fast_fraction = 0.9 - 0.8 * x, .photons = photons.high * std::pow(photons.low / photons.high, y)};
  constexpr std::array kOneLifetime{1.0, 0.75, 0.5, 0.0};
  constexpr std::array kMixtures{0.8, 0.6, 0.4, 0.2};
  return {.fast_fraction = (experiment.ranges.components == 1 ? kOneLifetime : kMixtures)[static_cast<size_t>(4 * x)],
          .photons = photons.high};
}

void record_with_camera(const CameraSettings& camera, uint64_t seed, MemoryCube& cube) {
  if (!camera.gain && !camera.offset && !camera.binary_frames) return;
  Random random(seed, ~uint64_t{1});
  const auto record = [&]<class Sample>(Sample* counts) {
    for (Sample& count : std::span(counts, cube.info().pixels() * cube.info().bins)) {
      // A photon is lost in a frame that has one already.
      double seen = camera.binary_frames ? 0 : count;
      for (Sample photon = 0; camera.binary_frames && photon < count; ++photon)
        seen += random.uniform() * *camera.binary_frames >= seen ? 1 : 0;
      const double level = std::round(seen * camera.gain.value_or(1) + camera.offset.value_or(0));
      count = static_cast<Sample>(std::clamp<double>(level, 0, std::numeric_limits<Sample>::max()));
    }
  };
  cube.info().type == SampleType::kUint16 ? record(cube.data<uint16_t>()) : record(cube.data<uint32_t>());
}

Phantom make_phantom(std::string_view name, const Experiment& experiment, size_t side, uint64_t seed,
                     ThreadPool& pool) {
  const Instrument& instrument = experiment.instrument;
  const CubeInfo info{.height = side,
                      .width = side,
                      .bins = instrument.axis.bins,
                      .type = experiment.photons.high <= 60'000 ? SampleType::kUint16 : SampleType::kUint32,
                      .bin_width_ns = instrument.axis.bin_width_ns,
                      .period_ns = instrument.period_ns,
                      .gates = instrument.axis.gates};
  require_memory(static_cast<double>(side * info.row_bytes()), "the phantom");
  Phantom phantom{std::make_unique<MemoryCube>(info), Maps(truth_outputs(experiment.ranges), side, side)};
  const Simulator simulator(instrument, experiment.ranges, seed);

  pool.parallel_for(side, [&](size_t y, size_t /*worker*/) {
    const Histograms row = simulator.draw({y * side, (y + 1) * side}, 1, [&](size_t pixel) {
      return specimen_of(tissue_at(name, pixel, side, experiment, seed), experiment.ranges);
    });
    if (info.type == SampleType::kUint16) {
      std::ranges::copy(row.counts, phantom.cube->data<uint16_t>() + y * row.counts.size());
    } else {
      std::ranges::copy(row.counts, phantom.cube->data<uint32_t>() + y * row.counts.size());
    }
    const MapsView truth = phantom.truth.view().from(y * side);
    for (size_t index = 0; index < kQuantityCount; ++index)
      std::ranges::copy(row.truth.value(static_cast<Quantity>(index)), truth.value.items[index]);
    std::ranges::copy(row.truth.status(), truth.status);
  });
  return phantom;
}

}  // namespace annflim
