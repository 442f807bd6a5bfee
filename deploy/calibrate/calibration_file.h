#pragma once

#include <filesystem>
#include <span>

#include "deploy/calibrate/calibration.h"
#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/network/model.h"

namespace annflim {

constexpr int kCalibrationFormatVersion = 2;

/// A calibration for each channel, as `annflim calibrate` writes them and a result stores them.
std::string to_json(std::span<const Calibration> channels, int indent = -1);
/// Throws, naming the file, on a newer format or a broken one.
std::vector<Calibration> calibrations_from_json(std::string_view text, const std::string& name);

/// Of a result with these root attributes. One of an earlier release has only its instrument and its channel.
std::vector<Calibration> calibrations_of_result(const Attributes& attributes, const std::string& name);

/// That of one of its channels.
Calibration calibration_of_result(const Attributes& attributes, const std::string& channel_name,
                                  const std::string& name);
/// A model is this and its weights.
Calibration calibration_of(const Model& model);

/// From a calibration's own file, from a result or from a model.
std::vector<Calibration> load_calibrations(const std::filesystem::path& path);
bool is_calibration(const std::filesystem::path& path);

/// The one for a channel: by its name, else by its number, else the only one. Throws if there is none.
Calibration load_calibration(const std::filesystem::path& path, const std::string& channel_name,
                             const DataSettings& settings);

}  // namespace annflim
