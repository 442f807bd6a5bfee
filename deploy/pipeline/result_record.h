#pragma once

#include "deploy/io/results/result_file.h"
#include "deploy/pipeline/fit_job.h"

namespace annflim {

/// The settings that were given, less those that cannot change a result.
std::string settings_json(const Options& options);

/// Of one image of a series.
SeriesValues series_values(IndexRange frames, const ImageFit& fit);

/// The attributes of a result: its input, and every setting, given or inferred.
Attributes record_of(const PreparedImage& image, const Options& options, const Settings& settings,
                     const Summary& summary, const Log& log);

}  // namespace annflim
