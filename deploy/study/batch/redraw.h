#pragma once

#include "deploy/study/batch/file_job.h"

// A job that is done, and whose pictures are wanted otherwise.
namespace annflim {

/// The name of one that is newly asked for, and that the result alone cannot give. Else empty.
std::string picture_that_needs_counts(const FileJob& job);

/// From the result, which stays as it is. So does a picture that someone has edited.
void redraw_pictures(const FileJob& job);

}  // namespace annflim
