#pragma once

#include <memory>
#include <span>

#include "deploy/calibrate/recording.h"
#include "deploy/decay/instrument.h"
#include "deploy/io/cube.h"

// From the files and flags that give an IRF to its channel, its shape and its shift across the field.

namespace annflim {

struct LoadedIrf {
  Irf irf;
  IrfNoise noise;
  std::shared_ptr<const ShiftMap> shift_map;  ///< With one, the IRF is that of counts that were aligned by it.
  bool is_estimated = false;
};

struct IrfTarget {
  const Recording& data;
  std::span<const double> decay;  ///< The data's, or empty.
  IndexRange window;
};

/// The IRF that `--irf` or `--reference` names, on the data's clock: one pulse, without its floor.
LoadedIrf load_irf(const InstrumentSettings& settings, const IrfTarget& target, Log& log);

/// It has the data's axes, where those name channels and fit its shape.
std::shared_ptr<DataFile> open_irf_file(const InstrumentSettings& settings);

/// By how much the perpendicular channel's IRF comes later, where a file has both.
std::optional<double> lag_of_irfs_ns(const InstrumentSettings& settings, double data_bin_width_ns);

/// `decay` is the data's, or empty.
size_t choose_irf_channel(DataFile& file, const std::string& name, const InstrumentSettings& settings,
                          const Recording& data, std::span<const double> decay, Log& log);

/// Where `--irf` names the data's own file, the channel that is therefore no decay.
std::optional<size_t> channel_of_own_irf(DataFile& file, const std::string& name, const InstrumentSettings& settings);

/// From an image of the IRF, by the centroid of the pulse in each block of pixels. Null unless the variation is clear
/// and large enough to matter. `pooled` is the sum of the image, with a bin for each of its own.
std::shared_ptr<const ShiftMap> measure_shift_map(Cube& image, const Irf& pooled);

/// Where the pulse is in one block of pixels.
struct Centroid {
  double bin = 0;
  double weight = 0;  ///< One over its variance.
};

/// From those of the blocks of `map`, without their noise. Null unless they differ clearly, and by enough to matter.
std::shared_ptr<const ShiftMap> shift_map_of(std::span<const Centroid> centroids, ShiftMap map, double bin_width_ns);

/// Moves each pixel's counts in `window` back by its shift. They are spread over three bins by a quadratic B-spline,
/// which blurs every pixel alike: by a variance of a quarter of a squared bin.
std::unique_ptr<Cube> aligned(std::unique_ptr<Cube> cube, std::shared_ptr<const ShiftMap> map, IndexRange window,
                              double bin_width_ns);

/// Convolved with a Gaussian.
Irf broadened(const Irf& irf, double variance_ns2);

}  // namespace annflim
