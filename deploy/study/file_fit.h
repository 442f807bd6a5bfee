#pragma once

#include "deploy/report/summary.h"
#include "deploy/study/file_job.h"
#include "deploy/study/side_files.h"

namespace annflim {

/// Fits all channels, planes and times of a file, and writes its result with the pictures and tables beside it.
/// They appear together or not at all.
FileSummary fit_file(const FileJob& job, bool replace, Resources& resources, Log& log, const Progress& progress = {});

Context context_of(const FileJob& job, const ChannelOptions& channel);
/// Throws on settings that are wrong for these channels together.
std::vector<ChannelRequest> read_channel_requests(std::span<const ChannelOptions> channels);
/// Cells and cursors' pixels are found in a file's first channel, and hold for all.
void take_found_labels(const Source& first, Request& later);

/// A log for one channel, whose messages reach `parent` with the channel's name.
Log log_of_channel(const std::string& name, Log& parent);

}  // namespace annflim
