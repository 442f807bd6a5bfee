#pragma once

#include <filesystem>
#include <string>

#include "deploy/calibrate/calibration.h"
#include "deploy/network/model.h"

namespace annflim {

/// The same facts for people and for programs.
struct Description {
  std::string text;
  std::string json;
};

Description describe_model(const Model& model);
Description describe_calibrations(const std::string& name, std::span<const Calibration> channels);
/// Of data, a model, a training set, a calibration or a result.
Description describe_file(const std::filesystem::path& path, const ReadOptions& options = {});

}  // namespace annflim
