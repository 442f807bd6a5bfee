#pragma once

#include "deploy/study/batch/file_job.h"
#include "deploy/study/resources.h"

// --across-files: lifetimes that all files of a batch share.
namespace annflim {

bool shares_across_files(const FileJob& job);

/// Changes with what any of the jobs' files holds, and not with their order.
std::string key_of_batch(std::span<FileJob* const> jobs);

/// Fits the jobs' pooled decays together, channel by channel, and gives each job the lifetimes. A file that cannot be
/// read is left out; its own fit tells why.
void find_shared_lifetimes(std::span<FileJob* const> jobs, Resources& resources, Log& log);

}  // namespace annflim
