#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

namespace annflim {

/// The font that is built into the program. One instance serves one thread.
class Font {
 public:
  Font();
  ~Font();

  /// Calls `paint(x, y, coverage)` for each inked pixel, with the origin at the start of the baseline.
  /// Returns the text's width in pixels.
  double draw(std::string_view utf8, double size, const std::function<void(int, int, uint8_t)>& paint = {});

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

}  // namespace annflim
