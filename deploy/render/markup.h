#pragma once

#include <string>

#include "deploy/render/canvas.h"
#include "deploy/render/plot.h"

namespace annflim {

/// Text that stays text in HTML and SVG.
std::string escaped(std::string_view text);
std::string css(Rgb colour);

/// An element for a page.
std::string to_svg(const Plot& plot, double width, double height);

/// What an <img> takes as its source.
std::string data_url(const Canvas& picture);
std::string data_url(const Plot& plot, double width, double height);

}  // namespace annflim
