#pragma once

#include <span>

#include "deploy/core/outline.h"
#include "deploy/diagnostics/log.h"
#include "deploy/io/input_file.h"
#include "deploy/io/output_file.h"

// ImageJ's regions of interest: one in a .roi file, or several such files in the .zip of its ROI Manager.
namespace annflim {

struct DrawnRegion {
  Outline outline;
  size_t plane = 0, frame = 0;  ///< From 1, or 0 for all.
};

bool is_imagej_roi(std::string_view head);

/// Those that have an area, in the file's order. Throws if there is none.
std::vector<DrawnRegion> read_imagej_rois(InputFile& file, Log& log);

/// As a .zip.
void write_imagej_rois(std::span<const Outline> outlines, const OutputFile& output);

}  // namespace annflim
