#pragma once

#include "deploy/report/summary.h"
#include "deploy/study/file_job.h"
#include "deploy/study/resources.h"

namespace annflim {

/// Fits all channels, planes and times of a file, and writes its result with the pictures and tables beside it.
/// They appear together or not at all.
FileSummary fit_file(const FileJob& job, bool replace, Resources& resources, Log& log, const Progress& progress = {});

/// A log for one channel, whose messages reach `parent` with the channel's name.
Log log_of_channel(const std::string& name, Log& parent);

}  // namespace annflim
