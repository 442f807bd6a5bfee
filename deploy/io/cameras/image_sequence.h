#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "deploy/io/data_file.h"

namespace annflim {

/// The values of one image, row after row.
using ImageReader = std::function<std::vector<double>(size_t channel, size_t frame, size_t gate)>;

/// A camera's recording, in which each gate of each frame is an image of its own.
struct ImageSequence {
  std::string name, format;
  CubeInfo info;
  size_t channels = 1;
  ImageReader read;
  Log remarks = Log();
};

/// Throws on a shape past the limits.
std::unique_ptr<DataFile> as_data_file(ImageSequence sequence, const ReadOptions& options);

/// Four phase steps, which have these calibrated phasors and sum to these intensities. `read` gives the intensity, g
/// and s in place of the gates 0, 1 and 2.
std::unique_ptr<DataFile> phasors_as_data_file(ImageSequence sequence, ReadOptions options);

}  // namespace annflim
