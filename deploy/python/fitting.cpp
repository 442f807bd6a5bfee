// Fits of arrays and of files, into maps in memory.
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/arrays/borrowed_array.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/python/bindings.h"
#include "deploy/study/file_fit.h"

namespace annflim {
namespace {

using Counts = nb::ndarray<nb::ro, nb::device::cpu>;
using Mask = nb::ndarray<const bool, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Regions = nb::ndarray<const uint32_t, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

/// `letters` are those of --axes, or none.
BorrowedArray borrowed(const Counts& counts, const std::string& letters, const std::string& name) {
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(counts.dtype().code);
  const auto kind = code == Code::Float ? NumberType::Kind::kFloat
                    : code == Code::Int ? NumberType::Kind::kSigned
                                        : NumberType::Kind::kUnsigned;
  const std::vector<size_t> shape(counts.shape_ptr(), counts.shape_ptr() + counts.ndim());
  const std::vector<uint64_t> strides(counts.stride_ptr(), counts.stride_ptr() + counts.ndim());
  return {counts.data(), {kind, counts.itemsize()}, ArrayAxes(letters, shape, name, strides)};
}

/// The arrays of one call.
struct Arrays {
  const std::optional<Counts>& counts;  ///< Without them, the file is read that `about` names.
  Json about;                           ///< What the counts' file said of them.
  std::shared_ptr<const LabelImage> mask;
  std::vector<std::shared_ptr<const LabelImage>> regions;  ///< One for all planes, or one for each.
  std::shared_ptr<DataFile> irf;
  std::vector<double> decay;
};

/// One channel's maps and labels. Those of a stack lie plane after plane.
struct FittedChannel {
  ChannelFacts facts;
  std::unique_ptr<Maps> maps;
  size_t planes;
  std::vector<std::shared_ptr<const LabelImage>> regions;  ///< Of each plane.
  std::optional<double> pixel_size_um;
};

/// What the channels of one call fill together.
struct Outcome {
  FileSummary summary;
  RegionTable regions;
  std::vector<FittedChannel> channels;
  std::map<std::string, std::vector<float>> derived;  ///< By their names, with their sigmas.
};

/// Sets the channel of the context, where the counts are of one.
Input input_of(const Arrays& arrays, const ChannelOptions& channel, const Request& request, Context& context) {
  const Json& about = arrays.about;
  const std::string name = about.at("name");
  if (channel.file || !arrays.counts) return Input::open(channel.file.value_or(utf8_path(name)), request.data);
  BorrowedArray array = borrowed(*arrays.counts, request.data.axes, name);
  array.timing = {.bin_width_ns = optional_in<double>(about, "bin_width_ns"),
                  .period_ns = optional_in<double>(about, "period_ns"),
                  .start_ns = about.at("start_ns"),
                  .pulses_per_pixel = optional_in<double>(about, "pulses_per_pixel")};
  if (request.data.axes.find('C') == std::string::npos) {
    channel.options.forbid({"channel", "detector"}, "counts in memory without an axis C; give it to annflim.read");
    const size_t place = about.at("channel");
    const auto detector = optional_in<size_t>(about, "detector");
    array.channels = about.at("channels");
    require_channel(place, array.channels, name, "the image's channel");
    if (detector) array.first_detector = *detector - std::min(place, *detector);
    const size_t first = array.first_detector.value_or(0);
    context.channel = {first + place, {first, array.channels, detector.has_value()}, false, "the image's"};
  }
  return {as_data_file(array, name), name};
}

void give_arrays(const Arrays& arrays, const Input& input, Request& request) {
  LabelSources& labels = request.pixels.labels;
  if (arrays.mask) labels.mask_array = arrays.mask;
  request.instrument.irf_array = arrays.irf;
  if (arrays.regions.size() == 1) labels.regions_array = arrays.regions[0];
  if (arrays.regions.size() < 2) return;
  if (const size_t planes = input.file->channels()[0].planes; planes != arrays.regions.size())
    bad_data("the regions have {} planes, but {} has {}", arrays.regions.size(), input.name, planes);
  for (size_t plane = 0; plane < arrays.regions.size(); ++plane) labels.regions_of_plane[plane] = arrays.regions[plane];
}

/// `requests` starts with this channel's. The later ones get the cells that it finds.
void fit_channel(const Arrays& arrays, const ChannelOptions& channel, std::span<ChannelRequest> requests,
                 Resources& resources, const Progress& progress, Outcome& outcome, Log& parent) {
  Request& request = requests[0].request;
  Context context{.channel_name = channel.name, .decay = arrays.decay};
  const Input input = input_of(arrays, channel, request, context);
  give_arrays(arrays, input, request);
  Log log = log_of_channel(channel.name, parent);
  Analysis analysis(request, resources, input, log, context);
  Source& source = analysis.source();
  for (ChannelRequest& later : requests.subspan(1)) take_found_labels(source, later.request);

  FittedChannel fitted{.planes = source.planes().size(), .pixel_size_um = source.info().pixel_size_um};
  RegionSums sums;
  const auto keep_plane = [&](size_t plane, const Result& fit) {
    const Maps& maps = fit.maps;
    sums.add_plane(source, plane, source.frames(), maps);
    if (const auto regions = source.labels(plane).regions_image) fitted.regions.push_back(regions);
    if (fitted.planes == 1) return;
    if (!fitted.maps) fitted.maps = std::make_unique<Maps>(maps.outputs(), fitted.planes * maps.height(), maps.width());
    for (size_t pixel = 0; pixel < maps.pixels(); ++pixel)
      fitted.maps->copy_pixel(maps, pixel, plane * maps.pixels() + pixel);
  };
  Result result = analysis.fit(keep_plane, progress);
  outcome.summary.channels.push_back(analysis.review(result, log));
  outcome.regions.add_channel(outcome.channels.size(), analysis, result, sums);
  fitted.facts = ChannelFacts::of(channel.name, analysis.plan(), result, request.derived);
  if (!fitted.maps) fitted.maps = std::make_unique<Maps>(std::move(result.maps));
  outcome.channels.push_back(std::move(fitted));
}

void derive(std::span<const DerivedSetting> settings, ThreadPool& threads, Outcome& outcome, Log& log) {
  std::vector<ChannelFacts> facts;
  std::vector<const Maps*> maps;
  for (const FittedChannel& channel : outcome.channels) {
    facts.push_back(channel.facts);
    maps.push_back(channel.maps.get());
    if (!settings.empty() && (maps.back()->pixels() != maps[0]->pixels()))
      bad_data("--derive needs channels with the same pixels");
  }
  for (const DerivedSetting& setting : settings) {
    Derivation derivation(setting, facts, log);
    DerivedImage image = derivation.image(maps, true, threads);
    outcome.summary.derived.push_back(derivation.summary());
    std::map<uint32_t, Moments> by_region;
    size_t first = 0;
    for (const auto& regions : outcome.channels[0].regions) {
      add_by_region(*regions, std::span(image.values).subspan(first, regions->labels.size()), by_region);
      first += regions->labels.size();
    }
    outcome.regions.add_derived(derivation, by_region);
    outcome.derived[setting.name] = std::move(image.values);
    if (!image.sigmas.empty()) outcome.derived[setting.name + "_sigma"] = std::move(image.sigmas);
  }
}

std::vector<std::shared_ptr<const LabelImage>> planes_of(const Regions& regions) {
  std::vector<std::shared_ptr<const LabelImage>> planes(regions.shape(0));
  const size_t pixels = regions.shape(1) * regions.shape(2);
  for (size_t plane = 0; plane < planes.size(); ++plane) {
    const uint32_t* first = regions.data() + plane * pixels;
    planes[plane] =
        std::make_shared<LabelImage>(LabelImage{regions.shape(1), regions.shape(2), {first, first + pixels}});
  }
  return planes;
}

nb::dict as_arrays(Outcome& outcome) {
  nb::dict arrays;
  for (FittedChannel& channel : outcome.channels) {
    const Maps& maps = *channel.maps;
    const std::vector<size_t> shape{channel.planes, maps.height() / channel.planes, maps.width()};
    const std::string group = channel.facts.name.empty() ? "" : channel.facts.name + "/";
    const nb::capsule owner = owner_of(std::move(channel.maps));
    for (const StoredMap& map : stored_maps(maps))
      arrays[(group + map.name).c_str()] = as_array(map.values, map.numbers, shape, owner);
    std::vector<uint32_t> labels;
    for (const auto& plane : channel.regions) std::ranges::copy(plane->labels, std::back_inserter(labels));
    if (!labels.empty()) arrays[(group + "regions").c_str()] = as_owned_array(std::move(labels), kUint32, shape);
    for (auto& [name, values] : std::exchange(outcome.derived, {}))
      arrays[name.c_str()] = as_owned_array(std::move(values), kFloat32, shape);
  }
  return arrays;
}

/// What `on_progress` raises ends the fit.
nb::tuple fit(const std::optional<Counts>& counts, const std::string& recording, const std::string& settings,
              const std::optional<fs::path>& config, const SharedModel& model, const std::optional<Mask>& mask,
              const std::optional<Regions>& regions, const std::optional<Counts>& irf, std::vector<double> decay,
              const std::optional<nb::callable>& on_progress) {
  Json json;
  Outcome outcome;
  {
    const nb::gil_scoped_release unlocked;
    const Options options = options_of(settings, config, model);
    forbid_file_outputs(options);
    if (counts) options.forbid({"dataset"}, "counts in memory; give it to annflim.read");
    if (regions) options.forbid({"regions", "pool"}, "an array of regions");
    Arrays arrays{.counts = counts, .about = Json::parse(recording), .decay = std::move(decay)};
    if (mask) {
      arrays.mask = std::make_shared<LabelImage>(
          LabelImage{mask->shape(0), mask->shape(1), {mask->data(), mask->data() + mask->size()}});
    }
    if (regions) arrays.regions = planes_of(*regions);
    if (irf) {
      BorrowedArray array = borrowed(*irf, "", "the IRF");
      array.allow_negative = true;
      arrays.irf = as_data_file(array, "the IRF");
    }
    const std::vector<ChannelOptions> wanted = counts ? channels_of(options) : channels_to_fit(options);
    std::vector<ChannelRequest> requests = read_channel_requests(wanted);
    Resources resources(requests[0].request.threads, model);
    const Progress progress = [&](double share) {
      if (!on_progress) return;
      const nb::gil_scoped_acquire locked;
      (*on_progress)((static_cast<double>(outcome.channels.size()) + share) / static_cast<double>(wanted.size()));
    };
    Log log;
    outcome.summary.input = arrays.about.at("name");
    for (size_t index = 0; index < wanted.size(); ++index)
      fit_channel(arrays, wanted[index], std::span(requests).subspan(index), resources, progress, outcome, log);
    derive(requests[0].request.derived, resources.threads(), outcome, log);
    outcome.summary.warnings = log.warnings();
    json = Json::parse(to_json(outcome.summary));
    json["notes"] = log.notes();
  }
  return nb::make_tuple(as_arrays(outcome), to_text(json), to_csv(outcome.regions.table()),
                        outcome.channels[0].pixel_size_um);
}

/// What a Dask array must know of the settings, once they are found right.
std::string settle(const std::string& settings, const std::optional<fs::path>& config, const SharedModel& model) {
  const Options options = only_channel_of(options_of(settings, config, model)).options;
  options.forbid({"axes", "plane"},
                 "a Dask array; transpose or index it, so that it is (y, x, bin) or (frame, y, x, bin)");
  const Request request = read_fit_request(options);
  Resources(1, model).model_of(request);
  const DataSettings& data = request.data;
  const bool needs_whole_image = method_of(request).needs != Method::Needs::kNothing || request.pixels.pool ||
                                 request.pixels.bins_adaptively || !request.pixels.labels.is_empty() || request.truth ||
                                 data.frames || data.rebin > 1 || data.dead_time_ns || request.method.blank;
  return to_text(Json{{"needs_whole_image", needs_whole_image},
                      {"bin", request.pixels.bin_radius},
                      {"pool", request.pixels.pool},
                      {"has_threads", options.has("threads")}});
}

}  // namespace

void bind_fitting(nb::module_& module) {
  using nb::arg;
  module.def("settle", settle, arg("settings"), arg("config").none(), arg("model").none());
  module.def("fit", fit, arg("counts").noconvert().none(), arg("recording"), arg("settings"), arg("config").none(),
             arg("model").none(), arg("mask").none(), arg("regions").none(), arg("irf").noconvert().none(),
             arg("decay"), arg("on_progress").none());
}

}  // namespace annflim
