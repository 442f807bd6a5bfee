#pragma once

#include "deploy/viewer/scene.h"

namespace annflim {

/// Those of the settings that `fit` takes and that bear on its result.
Options only_fit_flags(const Options& options);

/// The methods that the page offers, and the one that these flags choose.
std::vector<std::string> methods_for(const Options& flags);
std::string method_of(const Options& flags);

/// The flags for another method. After a network, a classical one takes the model's instrument.
Options with_method(Options flags, const std::string& method, const CubeInfo& data);

/// What a series was calibrated to, once for all of its images.
struct SeriesCalibration {
  size_t channel;
  double drift_ns, shift_ns;
  Interval window_ns;
};

/// The flags with which `fit` makes one image of a series.
Options for_one_image(const Options& options, IndexRange frames, const SeriesCalibration& calibration);

/// The line to type, quoted for this system's shell.
std::string fit_line(const std::filesystem::path& input, const Options& flags);

}  // namespace annflim
