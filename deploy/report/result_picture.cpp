#include "deploy/report/result_picture.h"

#include <algorithm>

#include "deploy/calibrate/typical_decay.h"
#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/engine/derived/phasor_readings.h"
#include "deploy/engine/pixels/montage.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/render/distribution_pictures.h"
#include "deploy/report/map_figure.h"
#include "deploy/report/result_plots.h"
#include "deploy/spatial/outlines.h"

namespace annflim {
namespace {

std::string title_of(const PictureSubject& subject) {
  std::string title = to_utf8(utf8_path(subject.source.name()).filename());
  if (!subject.channel_name.empty()) title += ", " + subject.channel_name;
  if (subject.source.is_stack()) title += fmt::format(", {} planes", subject.source.planes().size());
  return title;
}

std::string caption_of(const PictureSubject& subject, Quantity quantity) {
  const Plan& plan = subject.plan;
  std::string caption = fmt::format("{}, by {}", title_of(subject), plan.title);
  if (plan.pixels.bins_adaptively) caption += ", adaptively binned";
  if (plan.pixels.bin_radius > 0)
    caption += fmt::format(", on sums of {0} × {0} pixels", 2 * plan.pixels.bin_radius + 1);
  if (plan.estimator->phasor_omega_per_ns && describe(quantity).units == "ns") caption += ", apparent";
  if (plan.instrument.irf_is_estimated) caption += ", with an estimated IRF";
  return caption;
}

MapStyle style_of(Quantity quantity, const Source& source, const Result& fit, bool with_outlines) {
  MapStyle style{.quantity = quantity, .pixel_size_um = source.info().pixel_size_um};
  if (fit.stack && style.pixel_size_um) *style.pixel_size_um *= static_cast<double>(fit.stack->pixel_step);
  if (with_outlines)
    style.outlines = trace_outlines(
        Montage::of_labels(source.planes().size(), [&](size_t plane) { return source.labels(plane).outlined(); }));
  return style;
}

/// Nothing where the instrument gives no phasors.
Curves pooled_phasor_of(const Request& request, const Plan& plan, const Result& fit) try {
  const auto measured_by = [&](const Plan& own) -> Curves {
    const Maps maps = pooled_phasor(own, fit);
    return {{"phasor_omega_per_ns", {own.estimator->phasor_omega_per_ns.value_or(0)}},
            {"phasor_g", {maps.value(Quantity::kG)[0]}},
            {"phasor_s", {maps.value(Quantity::kS)[0]}}};
  };
  if (plan.estimator->phasor_omega_per_ns) return measured_by(plan);
  if (!fit.pooled.succeeded() || plan.pooled.patterns) return {};
  return measured_by(plan_phasor({.method = {.harmonic = request.method.harmonic}}, plan,
                                 {fit.pooled.decay, fit.pooled.expected, fit.pooled.decay.background}));
} catch (const Error&) {
  return {};
}

}  // namespace

void require_pictures(const PictureSubject& subject) {
  const Plan& plan = subject.plan;
  for (const std::string& name : subject.settings.names) {
    const auto quantity = find_quantity(name);
    if (quantity && quantity != Quantity::kPhotons &&
        std::ranges::count(plan.outputs, *quantity, &Output::quantity) == 0) {
      bad_call("--pictures names {}, which this fit does not make", name);
    }
  }
  if (const auto& shade = subject.settings.shade) {
    if (subject.source.is_stack()) bad_call("--shade is of one image; choose a plane with --plane");
    read_grey_image(*shade, subject.source.info().height, subject.source.info().width);
  }
}

std::string picture_ending(const std::string& channel_name, std::string_view name) {
  return fmt::format("{}{}{}{}", channel_name.empty() ? "" : ".", channel_name, name.empty() ? "" : ".", name);
}

Picture draw_result(const std::string& name, const PictureSubject& subject, const Result& fit) {
  const Plan& plan = subject.plan;
  if (name == "decay" || (name.empty() && (fit.maps.pixels() == 1 || plan.pixels.pool) && fit.pooled.succeeded()))
    return draw_decay(decay_curves(plan.instrument, fit.decay, fit.pooled.expected), title_of(subject),
                      fit.pooled.value(Quantity::kTauMean));
  if (const ImagePhasors& phasors = subject.phasors; name == "phasor")
    return draw_phasor(phasors.maps ? *phasors.maps : fit.maps,
                       plan.estimator->phasor_omega_per_ns.value_or(phasors.omega_per_ns), title_of(subject),
                       phasor_marks(plan, phasors));

  const PictureSettings& pictures = subject.settings;
  const Quantity quantity = find_quantity(name).value_or(fit.maps.outputs().front().quantity);
  if (name == "histogram") return draw_histogram(fit.maps, quantity, pictures.ranges[quantity], title_of(subject));
  const MapFigure figure{.ending = picture_ending(subject.channel_name, name),
                         .channel = subject.channel_name,
                         .map = std::string(name_of(quantity)),
                         .range = pictures.ranges[quantity],
                         .colours = pictures.colours,
                         .caption = caption_of(subject, quantity),
                         .shows_outlines = pictures.shows_outlines,
                         .shade = pictures.shade,
                         .earlier = pictures.earlier_ranges};
  return draw_figure(figure, fit.maps, style_of(quantity, subject.source, fit, pictures.shows_outlines));
}

Curves curves_of(const Displacements& displacements) {
  Curves curves;
  for (const Point& place : displacements) {
    curves["displacement_x"].push_back(place.x);
    curves["displacement_y"].push_back(place.y);
  }
  return curves;
}

Curves curves_of(const Request& request, const PictureSubject& subject, const Result& fit) {
  Curves curves = decay_curves(subject.plan.instrument, fit.decay, fit.pooled.expected);
  curves.merge(pooled_phasor_of(request, subject.plan, fit));
  if (const auto& displacements = subject.source.displacements()) curves.merge(curves_of(*displacements));
  for (const PixelOffset& place : subject.source.layout()) {
    curves["tile_x"].push_back(static_cast<double>(place.x));
    curves["tile_y"].push_back(static_cast<double>(place.y));
  }
  const Maps& maps = subject.phasors.maps ? *subject.phasors.maps : fit.maps;
  if (!maps.has(Quantity::kG) || !maps.has(Quantity::kS)) return curves;
  PhasorCloud cloud = phasor_cloud(maps);
  curves["cloud_g"] = std::move(cloud.g);
  curves["cloud_s"] = std::move(cloud.s);
  curves["cloud_photons"] = std::move(cloud.photons);
  return curves;
}

Picture draw_regions(const PictureSubject& subject, const Result& fit) {
  const Source& source = subject.source;
  const LabelSources& sources = subject.plan.pixels.labels;
  const bool are_classes = !(sources.has_regions() ? sources.regions_by_phasor : sources.mask_by_phasor).is_empty();
  MapStyle style = style_of(counted_in(fit.maps), source, fit, !are_classes);
  style.names_outlines = sources.has_regions();
  LabelImage classes;
  if (are_classes) {
    const auto image_of = [&](size_t plane) {
      return *(sources.has_regions() ? source.labels(plane).regions_image : source.labels(plane).mask_image);
    };
    classes = Montage::of_labels(source.planes().size(), image_of);
    style.classes = classes.labels;
    style.class_names = image_of(0).names;
  }
  style.colours = "grey";
  style.range = round_outward({0, std::fmax(quantile(fit.maps.value(style.quantity), 0.998), 1)});
  style.caption = fmt::format("{}, with its {}", title_of(subject), style.names_outlines ? "regions" : "mask");
  return draw_map(fit.maps, style);
}

}  // namespace annflim
