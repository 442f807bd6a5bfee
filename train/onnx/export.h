#pragma once

#include <string>

#include "deploy/network/model.h"

namespace annflim {

/// The bytes of an ONNX file that takes raw counts to the model's maps, with all of its scaling.
std::string to_onnx(const Model& model);

}  // namespace annflim
