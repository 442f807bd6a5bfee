#include "deploy/viewer/page_state.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/output_file.h"
#include "deploy/io/writers.h"
#include "deploy/options/channels.h"
#include "deploy/options/output_names.h"
#include "deploy/render/distribution_pictures.h"
#include "deploy/report/map_figure.h"
#include "deploy/study/file_fit.h"
#include "deploy/viewer/fit_flags.h"
#include "deploy/viewer/panels/outline_layer.h"
#include "deploy/viewer/panels/panels.h"

namespace annflim {
namespace {

constexpr PhasorLayout kPhasorLayout{.cell = 3, .text_size = 24};
constexpr double kPlotWidth = 480;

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

/// A patch comes as fractions of the phasor picture's width and height.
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

Json controls_json(const Scene& scene, const Workspace& workspace) {
  const SceneControls& controls = scene.controls;
  Json json{{"methods", controls.methods},
            {"method", controls.method},
            {"channels", controls.channels},
            {"channel", controls.channel},
            {"planes", controls.planes},
            {"plane", controls.plane},
            {"images", controls.images},
            {"image", or_null(controls.image)},
            {"hasSum", controls.has_sum},
            {"inferred", controls.inferred},
            {"channelNames", controls.channel_names},
            {"shownChannel", controls.shown_channel}};
  const bool can_refit = scene.fit_flags && !controls.methods.empty();
  for (const Method& method : all_methods()) json["titles"][method.name] = method.title;
  json["values"] = can_refit ? page_values(*scene.fit_flags, workspace) : Changes();
  json["unused"] = can_refit ? unused_settings(*scene.fit_flags) : std::vector<std::string>();
  return json;
}

/// Gives the pixels that cursors or clusters have chosen their colours.
void colour_classes(const Scene& scene, MapStyle& style) {
  if (!scene.counts) return;
  const LabelSources& sources = scene.counts->request.pixels.labels;
  const PixelLabels& labels = scene.counts->labels;
  const auto& image = !sources.regions_by_phasor.is_empty() ? labels.regions_image : labels.mask_image;
  if (!sources.uses_phasor() || !image) return;
  style.classes = image->labels;
  style.class_names = image->names;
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
  return plot_url(plot, 320, 200);
}

}  // namespace

Options Look::fit_flags(const std::filesystem::path& output) const {
  Options flags = scene->fit_flags.value_or(Options());
  const Interval range = style.range.value_or(Interval());
  flags.set("pictures", fmt::format("{}={:g}:{:g},histogram,decay{}", map, range.low, range.high,
                                    scene->why_no_phasor.empty() ? ",phasor" : ""));
  flags.erase("colours");
  if (style.colours != ColourMap::kNames[0]) flags.set("colours", style.colours);
  flags.set("output", to_utf8(output));
  return flags;
}

PageState::PageState(Scenes& scenes, const Workspace& workspace, Options options)
    : scenes_(scenes),
      workspace_(workspace),
      options_(std::move(options)),
      pictures_(read_request(channels_of(options_)[0].options).pictures),
      pool_(options_.count("threads", 1, 128).value_or(0)) {
  if (workspace.has_folder())
    options_.forbid({"output", "force"}, "a folder, in which the page saves all that it makes");
  if (const auto output = options_.path("output"); output && !is_hdf5_name(*output))
    bad_call("-o is {}, but must be an .h5 file", to_utf8(*output));
}

Look PageState::look_at(const Json& request) {
  Look look{scenes_.scene(checked(request.value("changes", Changes()), workspace_))};
  if (!look.scene) return look;
  MapStyle& style = look.style;
  look.maps = look.scene->maps;
  auto wanted = find_quantity(request.value("map", ""));
  const SceneChannels* channels = look.scene->channels.get();
  for (size_t index = 0; channels != nullptr && index < channels->derived.size(); ++index) {
    if (channels->derivations[index].setting().name != request.value("map", "")) continue;
    style.label = channels->derivations[index].setting().name;
    look.maps = std::make_shared<Maps>(standing_in(channels->fits[0]->maps, channels->derived[index].values));
    wanted = kStandIn;
  }
  const Maps& maps = *look.maps;
  style.quantity = wanted && maps.has(*wanted) ? *wanted
                   : maps.outputs().empty()    ? Quantity::kPhotons
                                               : maps.outputs().front().quantity;

  look.map = style.label.empty() ? name_of(style.quantity) : style.label;
  Interval range = (style.label.empty() ? pictures_.ranges[style.quantity] : std::nullopt)
                       .value_or(display_range(maps, style.quantity));
  if (wanted.value_or(style.quantity) == style.quantity)
    range = {request.value("low", range.low), request.value("high", range.high)};
  if (!(range.span() > 1e-6 * std::abs(range.high)) || range.span() < 1e-9 || range.span() > 1e15)
    bad_call("the range is {:g}:{:g}, but its low end must lie below its high end", range.low, range.high);
  style.range = range;
  const char* usual_colours = is_count(style.quantity) ? "grey" : "spectrum";
  style.colours = request.value("colours", pictures_.colours.empty() ? usual_colours : pictures_.colours);
  if (std::ranges::count(ColourMap::kNames, style.colours) == 0) bad_call("there are no colours {:?}", style.colours);
  style.shaded = style.colours == ColourMap::kNames[0];
  style.pixel_size_um = look.scene->pixel_size_um;
  return look;
}

bool PageState::may_replace(const Scene& scene) const {
  return options_.has("output") && options_.is_on("force") && !scene.is_stored;
}

std::filesystem::path PageState::free_name(const Look& look) const {
  namespace fs = std::filesystem;
  const Scene& scene = *look.scene;
  const fs::path input = scene.input.has_filename() ? scene.input : scene.input.parent_path();
  // In a folder it lies beside the data, unless a flag has named those elsewhere.
  const fs::path place = !workspace_.has_folder()                      ? fs::path()
                         : workspace_.holds(input.parent_path() / ".") ? input.parent_path()
                                                                       : workspace_.folder();
  fs::path wanted = options_.path("output").value_or(place / input.stem().concat(".h5"));
  if (may_replace(scene)) return wanted;
  const std::vector<ChannelRequest> channels = read_channel_requests(channels_of(look.fit_flags(wanted)));
  const auto is_taken = [](const fs::path& path) { return fs::exists(fs::symlink_status(path)); };
  for (size_t number = 1;; ++number) {
    fs::path name = wanted.parent_path() / wanted.stem().concat(number == 1 ? ".h5" : fmt::format("-{}.h5", number));
    if (!is_taken(name) && std::ranges::none_of(SideFiles::paths(name, channels), is_taken)) return name;
  }
}

Json PageState::view(const Json& request) {
  const Json version = or_null(scenes_.version());
  Look look = look_at(request);
  if (!look.scene)
    return {{"version", version},
            {"status", workspace_.has_folder() ? "Choose a file" : "Waiting for the first frame"}};
  Scene& scene = *look.scene;
  const Maps& maps = *look.maps;
  const Interval range = look.style.range.value_or(Interval());

  Json names = Json::array();
  for (const Output& output : scene.maps->outputs()) names.push_back(name_of(output.quantity));
  for (size_t index = 0; scene.channels && index < scene.channels->derived.size(); ++index)
    names.push_back(scene.channels->derivations[index].setting().name);
  names.push_back("photons");
  Json answer{{"version", version},
              {"name", to_utf8(scene.input.filename())},
              {"title", scene.title},
              {"status", scene.status},
              {"width", maps.width()},
              {"height", maps.height()},
              {"pixelSize", or_null(scene.pixel_size_um)},
              {"maps", names},
              {"map", look.map},
              {"low", range.low},
              {"high", range.high},
              {"colourMaps", ColourMap::kNames},
              {"colours", look.style.colours},
              {"warnings", scene.warnings},
              {"notes", scene.notes},
              {"controls", controls_json(scene, workspace_)},
              {"outlines", outlines_json(scene)},
              {"trails", trails_json(scene)},
              {"isStored", scene.is_stored}};
  if (scene.fit_flags) {
    const Options flags = look.fit_flags(free_name(look));
    answer["command"] = command_line("fit", scene.input, flags);
    answer["config"] = config_text(flags, workspace_);
  }

  Selection patch;
  if (request.contains("patch")) add_phasor(scene, pool_);
  if (request.contains("patch") && scene.phasor)
    patch = selection_of(request["patch"].get<std::array<double, 4>>(), *scene.phasor);
  if (request.value("showsClasses", false) && patch.is_chosen.empty()) colour_classes(scene, look.style);
  answer["scale"] = png_url(draw_scale(maps, look.style));
  look.style.lit = patch.is_chosen;
  answer["image"] = png_url(draw_bare_map(maps, look.style));
  Plot histogram = histogram_plot(maps, look.style.quantity, range);
  if (!look.style.label.empty()) histogram.x.label = look.style.label;
  answer["histogram"] = plot_url(histogram, 320, 200);

  const std::optional<Region> region = region_in(request, maps);
  if (look.style.label.empty()) answer["trace"] = trace_json(scenes_, look.style.quantity, region);
  const DecayPanel panel = decay_panel(scene, region                    ? selection_of(*region, maps)
                                              : patch.is_chosen.empty() ? Selection{"Whole image"}
                                                                        : patch);
  answer["selection"] = panel.heading;
  answer["table"] = panel.table;
  if (panel.decay) answer["decay"] = plot_url(*panel.decay, kPlotWidth, 215);
  if (panel.residuals) answer["residuals"] = plot_url(*panel.residuals, kPlotWidth, 115);
  return answer;
}

Json PageState::phasor(const Json& request) {
  const std::shared_ptr<Scene> scene = look_at(request).scene;
  if (scene) add_phasor(*scene, pool_);
  if (!scene || !scene->phasor) return {{"why", scene ? scene->why_no_phasor : ""}};
  const Point first = kPhasorLayout.phasor_at({0, 0});
  const Point last = kPhasorLayout.phasor_at({1, 1});
  return {{"picture", png_url(draw_phasor(*scene->phasor, scene->omega_per_ns, "Phasor", scene->marks, kPhasorLayout))},
          {"corners", {first.x, first.y, last.x, last.y}}};
}

Json PageState::regions(const Json& request) {
  constexpr double kWidth = 620;
  const std::shared_ptr<Scene> scene = look_at(request).scene;
  const RegionPanel panel = scene ? region_panel(*scene, request.value("chosenRegion", "")) : RegionPanel();
  Json answer{{"table", panel.table}};
  if (panel.decay) answer["decay"] = plot_url(*panel.decay, kWidth, panel.residuals ? 210 : 300);
  if (panel.residuals) answer["residuals"] = plot_url(*panel.residuals, kWidth, 120);
  if (panel.trace) answer["trace"] = plot_url(*panel.trace, kWidth, 210);
  return answer;
}

Json PageState::save(const Json& request) {
  Look look = look_at(request);
  if (!look.scene) bad_call("there is no image to save yet");
  Scene& scene = *look.scene;
  add_phasor(scene, pool_);
  const std::filesystem::path result = free_name(look);
  const std::string name = to_utf8(scene.input.filename());
  const bool replace = may_replace(scene);

  std::map<std::string, Picture> pictures;
  if (scene.is_stored) {
    if (scene.phasor)
      pictures.emplace(".phasor.png", draw_phasor(*scene.phasor, scene.omega_per_ns, name, scene.marks));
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
  return {{"files", files}};
}

}  // namespace annflim
