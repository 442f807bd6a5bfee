#pragma once

#include "deploy/calibrate/calibration.h"
#include "deploy/engine/source.h"
#include "deploy/io/results/result_file.h"
#include "deploy/report/summary.h"

namespace annflim {

/// Of one image of a series.
SeriesValues series_values(IndexRange frames, const Result& fit);
/// Of one plane of a stack.
SeriesValues plane_values(size_t plane, const Result& fit);

/// The attributes of one channel's result: its input, and every setting, given or inferred.
Attributes record_of(const Request& request, const Source& source, const Plan& plan, const Summary& summary,
                     const Log& log);

/// What a result records of all its channels together.
struct FileRecord {
  const Options& options;
  std::span<const DerivedSetting> derived;
  std::span<const Calibration> calibrations;
  const FileSummary& summary;
  std::string sources_json;  ///< Empty for counts in memory.
};

void add_file_record(const FileRecord& file, const Log& log, Attributes& root);

void add_messages(const Log& log, Attributes& record);

}  // namespace annflim
