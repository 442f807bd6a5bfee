#pragma once

#include "deploy/core/error.h"
#include "deploy/study/batch/file_job.h"
#include "deploy/study/batch/survey.h"
#include "deploy/study/resources.h"

namespace annflim {

/// One channel of one file, and what the batch has found for it.
struct BatchMember {
  std::filesystem::path file;
  ChannelOptions channel;
  bool may_be_irf = false;  ///< Nobody has named it as a sample.
  bool is_irf = false;      ///< It then has no calibration.

  std::shared_ptr<const Calibration> calibration;  ///< Null where the options name one, or after an error.
  Diagnostics warnings;
  std::optional<Error> error;
};

struct BatchCalibrationOptions {
  /// Of results that stay in the folder. Files with the same settings take these, and others their channel and window.
  std::vector<Calibration> earlier;
  /// A model's calibration then includes the drift of all files together. That takes a pass over them.
  bool measures_drift = false;
  Surveyor surveyor = survey_here;
};

/// Gives all members of one name one channel, those of one instrument one window, and those with the same settings one
/// calibration. Nothing depends on their order.
void calibrate_together(std::span<BatchMember> members, const BatchCalibrationOptions& options, Resources& resources,
                        Log& log);

/// For a caller that needs one calibration for each channel. Throws on any member's error, and if they do not share
/// one.
std::vector<Calibration> shared_calibrations(std::span<const BatchMember> members);

}  // namespace annflim
