#pragma once

#include <map>

#include "deploy/calibrate/calibration.h"
#include "deploy/decay/parameters.h"
#include "deploy/io/fingerprint.h"
#include "deploy/options/channels.h"
#include "deploy/options/option_rules.h"

namespace annflim {

/// Each file that a result is made from, by its whole path.
using Sources = std::map<std::string, Fingerprint>;

/// All that is needed to turn one file into one result. It can be sent to another computer.
struct FileJob {
  std::filesystem::path input;
  std::filesystem::path result;
  Options flags;  ///< Of the whole run.
  Options row;    ///< What a sample sheet gives this file, over those.
  /// The batch's, by the channels' names. A channel without one is calibrated by itself.
  std::map<std::string, std::shared_ptr<const Calibration>> calibrations;
  Diagnostics warnings;  ///< Of the batch, that concern this file.
  Sources sources;       ///< As they were before anything was read. Empty if nothing has been.

  /// With --across-files: each channel's lifetimes, and a fingerprint of all files that they come from.
  std::map<std::string, JointLifetimes> lifetimes;
  std::string batch_key;

  Options options() const { return overridden(flags, row); }
  std::vector<ChannelOptions> channels() const;
  Sources read_sources() const;
};

/// Those that the options name, or else that their calibration has.
std::vector<ChannelOptions> channels_to_fit(const Options& options);

std::string to_json(const FileJob& job);
FileJob file_job_from_json(std::string_view text);

std::string to_json(const Sources& sources);
/// None from a text that is broken.
Sources sources_from_json(std::string_view text);

}  // namespace annflim
