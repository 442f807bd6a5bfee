#include "deploy/viewer/page_state.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/output_file.h"
#include "deploy/io/writers.h"
#include "deploy/options/output_names.h"
#include "deploy/render/distribution_pictures.h"
#include "deploy/render/map_picture.h"
#include "deploy/study/file_fit.h"
#include "deploy/viewer/decay_panel.h"
#include "deploy/viewer/fit_flags.h"

namespace annflim {
namespace {

constexpr PhasorLayout kPhasorLayout{.cell = 3, .text_size = 24};
constexpr double kPlotWidth = 440;

std::string plot_url(const Plot& plot, double width, double height) {
  return svg_url(picture_of(plot, width, height, 13));
}

std::optional<Region> region_in(const Json& request, const Maps& maps) {
  if (!request.contains("region")) return std::nullopt;
  const auto [left, top, right, bottom] = request["region"].get<std::array<size_t, 4>>();
  if (left >= right || top >= bottom || right > maps.width() || bottom > maps.height()) return std::nullopt;
  return Region{{left, right}, {top, bottom}};
}

Selection selection_of(const Region& region, const Maps& maps) {
  Selection selection{fmt::format("x {}:{}, y {}:{}", region.x.begin, region.x.end, region.y.begin, region.y.end),
                      std::vector<uint8_t>(maps.pixels())};
  for (size_t y = region.y.begin; y < region.y.end; ++y)
    std::fill_n(&selection.is_chosen[y * maps.width() + region.x.begin], region.x.size(), 1);
  if (region.pixels() == 1) {
    selection.name = fmt::format("Pixel x {}, y {}", region.x.begin, region.y.begin);
    selection.pixel = region.y.begin * maps.width() + region.x.begin;
  }
  return selection;
}

/// A patch comes as shares of the phasor picture's width and height.
Selection selection_of(const std::array<double, 4>& patch, const Maps& phasor) {
  const Point low = kPhasorLayout.phasor_at({patch[0], patch[3]});
  const Point high = kPhasorLayout.phasor_at({patch[2], patch[1]});
  Selection selection{fmt::format("g {:.2f}:{:.2f}, s {:.2f}:{:.2f}", low.x, high.x, low.y, high.y),
                      std::vector<uint8_t>(phasor.pixels())};
  for (size_t pixel = 0; pixel < phasor.pixels(); ++pixel) {
    const bool is_inside = Interval{low.x, high.x}.contains(phasor.value(Quantity::kG)[pixel]) &&
                           Interval{low.y, high.y}.contains(phasor.value(Quantity::kS)[pixel]);
    selection.is_chosen[pixel] = is_inside ? 1 : 0;
  }
  return selection;
}

Json controls_json(const SceneControls& controls) {
  return {{"methods", controls.methods},         {"method", controls.method},        {"bin", controls.bin},
          {"min-photons", controls.min_photons}, {"channels", controls.channels},    {"channel", controls.channel},
          {"images", controls.images},           {"image", or_null(controls.image)}, {"hasSum", controls.has_sum}};
}

Json trace_json(Scenes& scenes, Quantity quantity, std::optional<Region> region) {
  Plot plot{"",
            {"image"},
            {axis_label(quantity)},
            {{"all pixels", scenes.trace(quantity, std::nullopt), {{130, 130, 130}, 1.4}}}};
  if (plot.series[0].points.size() < 2) return nullptr;
  plot.x.range = {plot.series[0].points.front().x, plot.series[0].points.back().x};
  if (region)
    plot.series.insert(plot.series.begin(), {"region", scenes.trace(quantity, region), {kSeriesColours[0], 1.6}});
  plot.has_legend = true;
  return plot_url(plot, 380, 200);
}

}  // namespace

struct PageState::Look {
  std::shared_ptr<Scene> scene;
  Json request;
  MapStyle style;

  /// They make what is on screen.
  Options fit_flags(const std::filesystem::path& output) const {
    Options flags = scene->fit_flags.value_or(Options());
    const Interval range = style.range.value_or(Interval());
    flags.set("pictures", fmt::format("{}={:g}:{:g},histogram,decay", name_of(style.quantity), range.low, range.high));
    flags.erase("colours");
    if (style.colours != ColourMap::kNames[0]) flags.set("colours", style.colours);
    flags.set("output", to_utf8(output));
    return flags;
  }
};

PageState::PageState(Scenes& scenes, Options options)
    : scenes_(scenes),
      options_(std::move(options)),
      pictures_(read_request(options_).pictures),
      pool_(read_request(options_).threads) {
  if (const auto output = options_.path("output"); output && !is_hdf5_name(*output))
    bad_call("-o is {}, but must be an .h5 file", to_utf8(*output));
}

PageState::Look PageState::look_at(std::string_view request) {
  Look look{.request = Json::parse(request)};
  look.scene = scenes_.scene(look.request.value("changes", Changes()));
  if (!look.scene) return look;
  const Maps& maps = *look.scene->maps;
  MapStyle& style = look.style;
  const auto wanted = find_quantity(look.request.value("map", ""));
  style.quantity = wanted && maps.has(*wanted) ? *wanted
                   : maps.outputs().empty()    ? Quantity::kPhotons
                                               : maps.outputs().front().quantity;

  Interval range = pictures_.ranges[style.quantity].value_or(display_range(maps, style.quantity));
  if (wanted.value_or(style.quantity) == style.quantity)
    range = {look.request.value("low", range.low), look.request.value("high", range.high)};
  if (!(range.span() > 1e-6 * std::abs(range.high)) || range.span() < 1e-9 || range.span() > 1e15)
    bad_call("the range is {:g}:{:g}, but its low end must lie below its high end", range.low, range.high);
  style.range = range;
  const char* usual_colours = is_count(style.quantity) ? "grey" : "spectrum";
  style.colours = look.request.value("colours", pictures_.colours.empty() ? usual_colours : pictures_.colours);
  if (std::ranges::count(ColourMap::kNames, style.colours) == 0) bad_call("there are no colours {:?}", style.colours);
  style.shaded = style.colours == ColourMap::kNames[0];
  style.pixel_size_um = look.scene->pixel_size_um;
  return look;
}

std::filesystem::path PageState::free_name(const Scene& scene) const {
  namespace fs = std::filesystem;
  const fs::path input = scene.input.has_filename() ? scene.input : scene.input.parent_path();
  fs::path wanted = options_.path("output").value_or(input.stem().concat(".h5"));
  if (options_.has("output") && options_.is_on("force") && !scene.is_stored) return wanted;
  for (size_t number = 1;; ++number) {
    fs::path name = wanted.parent_path() / wanted.stem().concat(number == 1 ? ".h5" : fmt::format("-{}.h5", number));
    if (!fs::exists(name) && !fs::exists(fs::path(name).replace_extension(".png"))) return name;
  }
}

std::string PageState::view(std::string_view request) {
  const Json version = or_null(scenes_.version());
  Look look = look_at(request);
  if (!look.scene) return to_text(Json{{"version", version}, {"status", "Waiting for the first frame"}});
  Scene& scene = *look.scene;
  const Maps& maps = *scene.maps;
  const Interval range = look.style.range.value_or(Interval());

  Json names = Json::array();
  for (const Output& output : maps.outputs()) names.push_back(name_of(output.quantity));
  names.push_back("photons");
  Json answer{{"version", version},
              {"name", to_utf8(scene.input.filename())},
              {"title", scene.title},
              {"status", scene.status},
              {"width", maps.width()},
              {"height", maps.height()},
              {"pixelSize", or_null(scene.pixel_size_um)},
              {"maps", names},
              {"map", name_of(look.style.quantity)},
              {"low", range.low},
              {"high", range.high},
              {"colourMaps", ColourMap::kNames},
              {"colours", look.style.colours},
              {"warnings", scene.warnings},
              {"notes", scene.notes},
              {"controls", controls_json(scene.controls)},
              {"isStored", scene.is_stored}};
  if (scene.fit_flags) answer["command"] = fit_line(scene.input, look.fit_flags(free_name(scene)));

  try {
    add_phasor(scene, pool_);
  } catch (const Error& fault) {
    answer["notes"].push_back(fmt::format("no phasor plot: {}", fault.what()));
  }
  Selection patch;
  if (scene.phasor) {
    answer["phasor"] = png_url(draw_phasor(*scene.phasor, scene.omega_per_ns, "Phasor", kPhasorLayout));
    if (look.request.contains("patch"))
      patch = selection_of(look.request["patch"].get<std::array<double, 4>>(), *scene.phasor);
  }
  answer["scale"] = png_url(draw_scale(maps, look.style));
  look.style.lit = patch.is_chosen;
  answer["image"] = png_url(draw_bare_map(maps, look.style));
  answer["histogram"] = plot_url(histogram_plot(maps, look.style.quantity, range), 380, 200);

  const std::optional<Region> region = region_in(look.request, maps);
  answer["trace"] = trace_json(scenes_, look.style.quantity, region);
  const DecayPanel panel = decay_panel(scene, region                    ? selection_of(*region, maps)
                                              : patch.is_chosen.empty() ? Selection{"Whole image"}
                                                                        : patch);
  answer["selection"] = panel.heading;
  answer["table"] = panel.table;
  if (panel.decay) answer["decay"] = plot_url(*panel.decay, kPlotWidth, 250);
  if (panel.residuals) answer["residuals"] = plot_url(*panel.residuals, kPlotWidth, 130);
  return to_text(answer);
}

std::string PageState::save(std::string_view request) {
  Look look = look_at(request);
  if (!look.scene) bad_call("there is no image to save yet");
  Scene& scene = *look.scene;
  const std::filesystem::path result = free_name(scene);
  const std::string name = to_utf8(scene.input.filename());
  const bool replace = options_.has("output") && options_.is_on("force") && !scene.is_stored;

  std::map<std::string, Picture> pictures;
  if (scene.phasor) pictures.emplace(".phasor.png", draw_phasor(*scene.phasor, scene.omega_per_ns, name));
  if (scene.is_stored) {
    look.style.caption = fmt::format("{}, by {}", name, scene.title);
    pictures.emplace(".png", draw_map(*scene.maps, look.style));
    pictures.emplace(".histogram.png",
                     draw_histogram(*scene.maps, look.style.quantity, look.style.range.value_or(Interval()), name));
  }
  const Inputs inputs({&scene.input, 1}, options_);
  std::map<std::string, OutputFile> outputs;
  for (const auto& [ending, picture] : pictures)
    outputs.try_emplace(ending, inputs.guard(std::filesystem::path(result).replace_extension(ending)), replace)
        .first->second.write(picture.to_png());

  std::vector<std::string> files;
  if (!scene.is_stored) {
    const Options flags = look.fit_flags(result);
    Log log;
    Resources resources(pool_.threads());
    files = fit_file({scene.input, result, flags}, replace, resources, log).files;
  }
  for (auto& [ending, output] : outputs) {
    output.commit();
    files.push_back(to_utf8(output.path()));
  }
  return to_text(Json{{"files", files}, {"folder", to_utf8(std::filesystem::current_path())}});
}

}  // namespace annflim
