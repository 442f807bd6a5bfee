#pragma once

#include <string>

#include "deploy/engine/pixels/image_phasors.h"
#include "deploy/io/results/result_file.h"
#include "deploy/render/picture.h"

namespace annflim {

/// What the pictures of a fit show beside its maps.
struct PictureSubject {
  const Source& source;
  const std::string& channel_name;
  const Plan& plan;
  const PictureSettings& settings;
  const ImagePhasors& phasors;  ///< Without maps where the fit's own serve.
};

/// Throws on a picture that the settings ask for and that cannot be drawn.
void require_pictures(const PictureSubject& subject);

/// What stands between a result's name and ".png". An empty `name` is that of the picture that every result has.
std::string picture_ending(const std::string& channel_name, std::string_view name);

/// `name` is a map's or a plot's. An empty one gives the first map, or of a single decay its counts, fit and residuals.
Picture draw_result(const std::string& name, const PictureSubject& subject, const Result& fit);

/// What a result keeps for its plots: the pooled decay and its phasor, and the pixels' phasors where they were
/// measured.
Curves curves_of(const Request& request, const PictureSubject& subject, const Result& fit);

/// As a result keeps them.
Curves curves_of(const Displacements& displacements);

/// The photons under the outlines and numbers of the regions, or else of the mask. Pixels that were chosen by
/// their phasor are coloured instead.
Picture draw_regions(const PictureSubject& subject, const Result& fit);

}  // namespace annflim
