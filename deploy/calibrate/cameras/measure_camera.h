#pragma once

#include <memory>
#include <string>

#include "deploy/io/data_file.h"
#include "deploy/io/filters/camera.h"
#include "deploy/options/request.h"

namespace annflim {

/// Those of --gates, else the file's own, in the order of its images. Throws on a table for another number of them.
SharedGates gates_of(const CubeInfo& info, const CameraSettings& settings, const std::string& name);

/// From the settings, the dark file, the reference of phase steps, and for the rest from the data's own noise. Null for
/// an instrument that times photons.
std::shared_ptr<const Camera> measure_camera(DataFile& file, const Slice& slice, const DataSettings& settings,
                                             const std::string& name, Log& log);

/// For a parallel and a perpendicular channel with these pooled decays. The sum is scaled so that it has Poisson's
/// variance.
TotalEmission total_emission(std::span<const double> parallel, std::span<const double> perpendicular, double g_factor);

}  // namespace annflim
