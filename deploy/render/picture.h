#pragma once

#include <functional>
#include <string>

#include "deploy/render/surface.h"

namespace annflim {

/// It holds all that it shows.
using Drawing = std::function<void(Surface&)>;

/// A drawing that can become either kind of file.
struct Picture {
  double width, height;
  Drawing draw;
  std::string png_text;  ///< ASCII.
  double dpi = 0;        ///< 0 for one that has no printed size.

  std::string to_png() const;
  /// Its text stays text and its lines stay lines. It serves as a file, and as an element of a page.
  std::string to_svg() const;
};

/// What an <img> takes as its source.
std::string png_url(const Picture& picture);
std::string svg_url(const Picture& picture);

}  // namespace annflim
