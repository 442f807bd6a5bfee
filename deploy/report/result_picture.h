#pragma once

#include <string>

#include "deploy/engine/plan.h"
#include "deploy/engine/result.h"
#include "deploy/render/canvas.h"

namespace annflim {

/// What the pictures of a fit show beside its maps.
struct PictureSubject {
  std::string title;
  const Plan& plan;
  const PictureSettings& settings;
  std::optional<double> pixel_size_um;
  std::vector<float> shade;  ///< In place of the photons, for the brightness.
};

/// Throws on a picture that the settings ask for and the plan cannot give.
void require_pictures(const Plan& plan, const PictureSettings& pictures);

/// `name` is a map's or a plot's. An empty one gives the first map, or of a single decay its counts, fit and residuals.
Canvas draw_result(const std::string& name, const PictureSubject& subject, const Result& fit);

}  // namespace annflim
