#pragma once

#include <cmath>
#include <optional>
#include <string_view>

#include "deploy/diagnostics/log.h"

namespace annflim {

/// The length of a unit of time, given in lower case as files name it.
inline std::optional<double> nanoseconds_in(std::string_view unit) {
  if (unit == "ps" || unit == "psec" || unit.starts_with("picosec")) return 1e-3;
  if (unit == "ns" || unit == "nsec" || unit.starts_with("nanosec")) return 1;
  if (unit == "us" || unit == "µs" || unit == "μs" || unit.starts_with("microsec")) return 1e3;
  if (unit == "ms" || unit.starts_with("millisec")) return 1e6;
  if (unit == "s" || unit == "sec" || unit.starts_with("second")) return 1e9;
  return std::nullopt;
}

/// The same for a unit of length.
inline std::optional<double> micrometres_in(std::string_view unit) {
  if (unit == "nm" || unit.starts_with("nanomet")) return 1e-3;
  if (unit == "um" || unit == "µm" || unit == "μm" || unit == "\\u00b5m" || unit.starts_with("micron") ||
      unit.starts_with("micromet"))
    return 1;
  if (unit == "mm" || unit.starts_with("millimet")) return 1e3;
  if (unit == "cm" || unit.starts_with("centimet")) return 1e4;
  if (unit == "m" || unit.starts_with("met")) return 1e6;
  if (unit == "pm") return 1e-6;
  if (unit == "Å" || unit == "å") return 1e-4;
  return std::nullopt;
}

/// Nothing for a size that is not known, or that differs along the two axes.
inline std::optional<double> square_pixel_um(double width_um, double height_um, const std::string& file, Log& log) {
  if (!(width_um > 0) || !std::isfinite(width_um)) return std::nullopt;
  if (!(height_um > 0) || !std::isfinite(height_um) || std::abs(height_um / width_um - 1) < 0.005) return width_um;
  log.diagnose("oblong_pixels", file, width_um, height_um);
  return std::nullopt;
}

}  // namespace annflim
