#pragma once

#include <filesystem>
#include <functional>

#include "deploy/network/experiment_json.h"

namespace annflim {

struct ScanPlay {
  std::string phantom;
  size_t side;
  double frames_per_s;
  double photons_per_s;
  double duration_s;
  bool is_paced;  ///< Otherwise as fast as it goes.
  uint64_t seed;
};

/// The fast component's fraction swings by this much of its range, up and down, in this time.
constexpr double kSwingFraction = 0.15;
constexpr double kSwingPeriodS = 10;

/// Throws on a scan that no PTU file can hold.
void require_playable(const ScanPlay& play, const Experiment& experiment);

/// Plays a scanning microscope, which writes a PTU file in place as it goes. It stops after the frame in which
/// `should_stop` turns true.
void play_scan(const ScanPlay& play, const Experiment& experiment, const std::filesystem::path& path, bool replace,
               const std::function<bool()>& should_stop);

}  // namespace annflim
