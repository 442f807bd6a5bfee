#pragma once

#include <string>

#include "deploy/render/colour_map.h"

// What pages and SVG have in common.
namespace annflim {

/// Valid UTF-8 without the control characters that XML forbids.
std::string printable(std::string_view text);
std::string css(Rgb colour);
std::string data_url(std::string_view type, std::string_view bytes);

}  // namespace annflim
