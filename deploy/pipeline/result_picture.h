#pragma once

#include <string>

#include "deploy/pipeline/fit_job.h"
#include "deploy/render/canvas.h"

namespace annflim {

/// Throws on a picture that the settings ask for and the plan cannot give.
void require_pictures(const AnalysisPlan& plan, const PictureSettings& pictures);

/// `name` is a map's, "histogram" or "phasor". An empty one gives the first map, or of a single decay its counts, fit
/// and residuals.
Canvas draw_result(const std::string& name, const PreparedImage& image, const ImageFit& fit, const Settings& settings);

}  // namespace annflim
