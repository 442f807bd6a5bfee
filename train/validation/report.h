#pragma once

#include <string>

#include "train/validation/verdict.h"

namespace annflim {

std::string report_html(const Model& model, const Validation& validation);
/// Every figure of the page, on one line.
std::string report_json(const Model& model, const Validation& validation);

}  // namespace annflim
