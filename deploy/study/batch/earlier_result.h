#pragma once

#include "deploy/study/batch/file_job.h"

namespace annflim {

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

}  // namespace annflim
