#pragma once

#include <functional>
#include <string>
#include <vector>

#include "deploy/decay/instrument.h"
#include "deploy/diagnostics/log.h"
#include "deploy/options/request.h"

// A channel is known by its detector. Its place in a file is not enough: a photon stream has only the detectors that
// counted, so the same place can be another detector in the next file.
namespace annflim {

/// Of one file, or of all files of a batch.
struct Detectors {
  size_t first = 0;
  size_t count = 1;
  bool are_numbered = false;  ///< By the instrument. Otherwise a detector's number is its place in the file.

  std::vector<size_t> skipped;  ///< The numbers between them that have no channel, ascending.

  static Detectors of(const DataFile& file);
  size_t end() const { return first + count + skipped.size(); }
  bool has(size_t detector) const;
  size_t detector_at(size_t channel) const;
  size_t channel_of(size_t detector) const;
  void add(const Detectors& other);
};

struct ChannelChoice {
  size_t detector = 0;
  Detectors among;
  bool is_given = false;
  std::string origin;

  size_t channel() const { return among.channel_of(detector); }
  /// False where there was only one channel, and nothing tells which detector that was.
  bool identifies_detector() const { return among.count > 1 || among.are_numbered; }
};

/// The one that the settings give, else the one that `trained` was made for, else the brightest.
/// `count_photons` gives those of each of `among`. `name` stands for the data in messages.
ChannelChoice choose_channel(const Detectors& among, const DataSettings& settings, const Instrument* trained,
                             const std::function<std::vector<double>()>& count_photons, const std::string& name,
                             Log& log);

/// The place of the chosen detector in one file. Throws if the file lacks it.
size_t channel_in(const Detectors& file, const ChannelChoice& choice, const std::string& name, Log& log);

/// Throws, naming the flag, unless there is such a channel.
void require_channel(size_t channel, size_t channels, const std::string& name, std::string_view flag);

}  // namespace annflim
