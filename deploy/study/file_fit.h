#pragma once

#include "deploy/report/summary.h"
#include "deploy/study/batch/file_job.h"
#include "deploy/study/output/side_files.h"

namespace annflim {

/// Fits all channels, planes and times of a file, and writes its result with the pictures and tables beside it.
/// They appear together or not at all.
FileSummary fit_file(const FileJob& job, bool replace, Resources& resources, Log& log, const Progress& progress = {});

Context context_of(const FileJob& job, const ChannelOptions& channel);

}  // namespace annflim
