#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "deploy/network/model.h"

namespace annflim {

constexpr int kModelFormatVersion = 1;

/// The bytes of a safetensors file. docs/files.md has the layout.
std::string serialise(const Model& model);

/// The held-out figures and the photons needed, as the file has them.
nlohmann::ordered_json validation_json(const Model& model);

/// Throws, naming the difference, on a newer format or a broken file.
Model parse_model(std::string_view bytes, const std::string& name);
Model load_model(const std::filesystem::path& path);
/// By its first bytes.
bool is_model(const std::filesystem::path& path);

}  // namespace annflim
