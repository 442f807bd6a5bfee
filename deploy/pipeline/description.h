#pragma once

#include <filesystem>
#include <string>

#include "deploy/network/model.h"

namespace annflim {

/// The same facts for people and for programs.
struct Description {
  std::string text;
  std::string json;
};

Description describe_model(const Model& model);
/// Of data, a model, a training set or a result.
Description describe_file(const std::filesystem::path& path, const std::string& dataset = "");

}  // namespace annflim
