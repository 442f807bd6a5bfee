#pragma once

#include <map>

#include "deploy/calibrate/calibration.h"
#include "deploy/decay/parameters.h"
#include "deploy/io/fingerprint.h"
#include "deploy/options/channels.h"
#include "deploy/options/option_rules.h"
#include "deploy/study/resources.h"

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
  bool owns_side_files = false;  ///< An earlier run wrote them, even if its result has been deleted.

  Options options() const { return overridden(flags, row); }
  std::vector<ChannelOptions> channels() const;
  /// With `hashes_all` for a result that a rerun may keep.
  Sources read_sources(bool hashes_all = false) const;
  /// In the way that these were read.
  Sources read_sources_like(const Sources& earlier) const;
};

/// Those that the options name, or else that their calibration has.
std::vector<ChannelOptions> channels_to_fit(const Options& options);

std::string to_json(const FileJob& job);
FileJob file_job_from_json(std::string_view text);

std::string to_json(const Sources& sources);
/// None from a text that is broken.
Sources sources_from_json(std::string_view text);

/// What a batch finds under the name of a job's result.
struct EarlierResult {
  enum class State : uint8_t {
    kNone,     ///< Or it is replaced by --force.
    kDone,     ///< These settings made it from these very files.
    kStale,    ///< One of its sources has changed, so it is fitted again.
    kForeign,  ///< Of another input or other settings. Only --force replaces it.
  };

  State state = State::kNone;
  std::string summary_json;  ///< Of one that is done.
  std::string reason;        ///< Why it is stale or foreign.
};

EarlierResult find_earlier_result(const FileJob& job);

/// The first of these files whose bytes have changed. One that is gone, or was only copied, has not.
std::optional<std::string> first_changed(const Sources& sources);

bool shares_across_files(const FileJob& job);

/// Changes with what any of the jobs' files holds, and not with their order.
std::string key_of_batch(std::span<FileJob* const> jobs);

/// Fits the jobs' pooled decays together, channel by channel, and gives each job the lifetimes. A file that cannot be
/// read is left out; its own fit tells why.
void find_shared_lifetimes(std::span<FileJob* const> jobs, Resources& resources, Log& log);

}  // namespace annflim
