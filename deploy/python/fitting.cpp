// Fits of arrays and of files, into maps in memory.
#include <numeric>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/engine/pixels/pixel_decays.h"
#include "deploy/io/arrays/borrowed_array.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/python/bindings.h"
#include "deploy/report/result_plots.h"
#include "deploy/report/result_record.h"
#include "deploy/study/channel_loop.h"
#include "deploy/study/output/file_writer.h"

namespace annflim {
namespace {

using Counts = nb::ndarray<nb::ro, nb::device::cpu>;
using Mask = nb::ndarray<const bool, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Chosen = nb::ndarray<const bool, nb::ndim<3>, nb::c_contig, nb::device::cpu>;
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
  std::function<LabelImage(const GreyImage&)> segmenter;
};

/// Keeps each plane's maps, and hands them to Python.
class MemorySink : public MapSink {
 public:
  void begin_channel(const Analysis& analysis, LeadingAxes /*axes*/) override {
    if (channels_.empty()) pixel_size_um = analysis.source().info().pixel_size_um;
    channels_.push_back({analysis.calibration().name});
  }

  void take_plane(const Analysis& analysis, const Result& fit, ImagePlace place) override {
    const PixelLabels labels = analysis.source().labels(place.plane);
    if (labels.regions_image) channels_.back().regions.push_back(labels.regions_image);
    if (labels.mask_image) channels_.back().masks.push_back(PixelLabels{labels.mask_image}.outlined());
    if (!analysis.source().is_stack()) return;
    record[channels_.back().name]["planes"].push_back(plane_values(analysis.source().planes()[place.plane], fit));
    const Maps& copy = *channels_.back().planes.emplace_back(
        std::make_shared<Maps>(fit.maps.outputs(), fit.maps.height(), fit.maps.width()));
    for (size_t pixel = 0; pixel < copy.pixels(); ++pixel) copy.view().copy_pixel(fit.maps.view(), pixel, pixel);
  }

  void end_channel(const Analysis& analysis, Result& whole, const Summary& summary, const Log& log) override {
    Json& own = record[channels_.back().name];
    own["attributes"] = json_of(analysis.record(summary, log));
    own["curves"] = analysis.curves(whole);
    calibrations.push_back(analysis.calibration());
    if (!whole.stack) channels_.back().planes.push_back(std::make_shared<Maps>(std::move(whole.maps)));
  }

  std::shared_ptr<const Maps> read_back(size_t channel, ImagePlace place) const override {
    return channels_[channel].planes[place.plane];
  }

  void take_derived(const Derivation& derivation, const DerivedImage& image, ImagePlace /*place*/) override {
    derived_.emplace_back(derivation.setting().name, image.values);
    if (!image.sigmas.empty()) derived_.emplace_back(derivation.setting().name + "_sigma", image.sigmas);
  }

  /// Each plane of each map, with its name.
  nb::list release() {
    nb::list arrays;
    std::vector<size_t> shape;
    for (const Channel& channel : channels_) {
      const std::string group = channel.name.empty() ? "" : channel.name + "/";
      for (const std::shared_ptr<const Maps>& maps : channel.planes) {
        shape = {maps->height(), maps->width()};
        const nb::capsule owner = owner_of(std::make_unique<std::shared_ptr<const Maps>>(maps));
        for (const StoredMap& map : stored_maps(*maps))
          arrays.append(nb::make_tuple(group + map.name, as_array(map.values, map.numbers, shape, owner)));
      }
      for (const auto& plane : channel.regions)
        arrays.append(nb::make_tuple(group + "regions", as_owned_array(plane->labels, kUint32, shape)));
    }
    for (auto& [name, values] : derived_)
      arrays.append(nb::make_tuple(name, as_owned_array(std::move(values), kFloat32, shape)));
    return arrays;
  }

  /// Each plane of each channel's, which only a file has among its maps.
  nb::list masks() const {
    nb::list arrays;
    for (const Channel& channel : channels_) {
      for (const LabelImage& mask : channel.masks)
        arrays.append(nb::make_tuple(channel.name.empty() ? "mask" : channel.name + "/mask",
                                     as_owned_array(mask.labels, kUint32, {mask.height, mask.width})));
    }
    return arrays;
  }

  std::optional<double> pixel_size_um;
  Json record;  ///< For each channel, and with no name for the root, what a file has beside the maps.
  std::vector<Calibration> calibrations;

 private:
  struct Channel {
    std::string name;
    std::vector<std::shared_ptr<const Maps>> planes;
    std::vector<std::shared_ptr<const LabelImage>> regions;
    std::vector<LabelImage> masks;
  };

  std::vector<Channel> channels_;
  std::vector<std::pair<std::string, std::vector<float>>> derived_;
};

/// Sets the channel of the context, where the counts are of one.
Input input_of(const Arrays& arrays, const ChannelOptions& channel, const Request& request, Context& context) {
  const Json& about = arrays.about;
  const std::string name = about.at("name");
  if (channel.file || !arrays.counts) return Input::of_sample(channel.file.value_or(utf8_path(name)), request);
  channel.options.forbid({"join", "times", "tiles"},
                         "counts in memory; give the first file to fit_file, and the others as parts");
  BorrowedArray array = borrowed(*arrays.counts, request.data.axes, name);
  array.timing = {.bin_width_ns = optional_in<double>(about, "bin_width_ns"),
                  .period_ns = optional_in<double>(about, "period_ns"),
                  .start_ns = about.at("start_ns"),
                  .pulses_per_pixel = optional_in<double>(about, "pulses_per_pixel"),
                  .gates = gates_from_json(about.at("gates"))};
  array.allow_negative = array.timing.gates || request.data.camera.may_be_negative();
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
  labels.segmenter = arrays.segmenter;
  if (arrays.regions.size() < 2) return;
  if (request.data.frames_per_image > 0 && input.file->channels()[0].planes == 1) {
    for (const std::shared_ptr<const LabelImage>& image : arrays.regions) {
      if (const CubeInfo& info = input.file->channels()[0]; image->height != info.height || image->width != info.width)
        bad_data("the regions have {} x {} pixels, but {} has {} x {}", image->height, image->width, input.name,
                 info.height, info.width);
      labels.labels_of_images.push_back(*image);
    }
    return;
  }
  if (const size_t planes = input.file->channels()[0].planes; planes != arrays.regions.size())
    bad_data("the regions have {} planes, but {} has {}", arrays.regions.size(), input.name, planes);
  for (size_t plane = 0; plane < arrays.regions.size(); ++plane) labels.regions_of_plane[plane] = arrays.regions[plane];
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

LabelImage labels_by(const nb::callable& segment, const GreyImage& photons) {
  const nb::gil_scoped_acquire locked;
  return *planes_of(
      nb::cast<Regions>(segment(as_owned_array(photons.values, kFloat32, {photons.height, photons.width}))))[0];
}

/// What `on_progress` raises ends the fit. A series is not held in memory, but goes to the result `stored`.
nb::tuple fit(const std::optional<Counts>& counts, const std::string& recording, const std::string& settings,
              const std::optional<fs::path>& config, const SharedModel& model, const std::optional<Mask>& mask,
              const std::optional<Regions>& regions, const std::optional<Counts>& irf, std::vector<double> decay,
              const std::optional<nb::callable>& on_progress, const std::optional<nb::callable>& segment,
              const std::optional<fs::path>& stored) {
  Json json;
  MemorySink sink;
  FittedChannels fitted;
  {
    const nb::gil_scoped_release unlocked;
    const Options options = options_of(settings, config, model);
    Options of_memory = options;
    if (stored) of_memory.erase("frames-per-image");
    forbid_file_outputs(of_memory);
    if (!stored) options.forbid({"times"}, "a config file here; give it as an argument");
    if (counts) options.forbid({"dataset"}, "counts in memory; give it to annflim.read");
    if (regions) options.forbid({"regions", "pool"}, "an array of regions");
    Arrays arrays{.counts = counts, .about = parse_json(recording), .decay = std::move(decay)};
    if (mask) {
      arrays.mask = std::make_shared<LabelImage>(
          LabelImage{mask->shape(0), mask->shape(1), {mask->data(), mask->data() + mask->size()}});
    }
    if (regions) arrays.regions = planes_of(*regions);
    if (segment) arrays.segmenter = [&](const GreyImage& photons) { return labels_by(*segment, photons); };
    if (irf) {
      BorrowedArray array = borrowed(*irf, "", "the IRF");
      array.allow_negative = true;
      arrays.irf = as_data_file(array, "the IRF");
    }
    const std::vector<ChannelOptions> wanted = counts ? channels_of(options) : channels_to_fit(options);
    std::vector<ChannelRequest> requests = read_channel_requests(wanted);
    Resources resources(requests[0].request.threads, model);
    const Progress progress = [&](double fraction) {
      if (!on_progress) return;
      const nb::gil_scoped_acquire locked;
      (*on_progress)(fraction);
    };
    const auto open = [&](size_t place, Request request, Log& own) {
      Context context{.channel_name = wanted[place].name, .decay = arrays.decay};
      const Input input = input_of(arrays, wanted[place], request, context);
      give_arrays(arrays, input, request);
      return Analysis(request, resources, input, own, context);
    };
    Log log;

    const auto writer =
        stored ? std::make_unique<FileWriter>(*stored, requests, Inputs(), false, arrays.about.at("name")) : nullptr;
    fitted = fit_channels(requests, open, writer ? static_cast<MapSink&>(*writer) : sink, resources.threads(), log,
                          progress);
    fitted.summary.input = arrays.about.at("name");
    fitted.summary.diagnostics = log.all();
    json = parse_json(to_json(fitted.summary));
    json["notes"] = log.notes();
    Json& root = sink.record[""]["attributes"];
    Attributes attributes = attributes_of(root);
    add_file_record(
        {options, requests[0].request.derived, writer ? writer->calibrations() : sink.calibrations, fitted.summary, ""},
        log, writer ? writer->record() : attributes);
    root = json_of(attributes);
    if (writer) writer->commit(fitted);
  }
  return nb::make_tuple(sink.release(), sink.masks(), to_text(json), to_text(sink.record),
                        to_csv(fitted.regions.table()), sink.pixel_size_um);
}

/// Those that say how its counts are read and how their sum is fitted. The instrument comes from its calibration.
Options settings_of_sums(const Options& all) {
  Options kept;
  for (const auto& [name, values] : all.all()) {
    const OptionSpec& option = *all.spec_of(name);
    if ((option.group == "Data" && name != "frames-per-image" && name != "frame-interval") || option.group == "Scan" ||
        (option.group == "Series" && name != "stimulus") || option.group == "Camera" ||
        (name.starts_with("reference") && all.is_on("phase-steps")) || option.group == "Ranges" ||
        name == "components" || name == "background-decay" || name == "patterns")
      kept.set(name, values);
  }
  kept.set("method", kept.has("patterns") ? "unmix" : "mle");
  kept.set("bin", "0");
  return kept;
}

std::vector<double> sum_of_chosen(Source& source, const Chosen& chosen, size_t& count) {
  const CubeInfo& info = source.info();
  if (chosen.shape(0) != source.planes().size() || chosen.shape(1) != info.height || chosen.shape(2) != info.width)
    bad_data("{} has other pixels than the result", source.name());
  std::vector<double> decay(info.bins);
  for (size_t plane = 0; plane < chosen.shape(0); ++plane) {
    std::vector<size_t> pixels;
    for (size_t pixel = 0; pixel < info.pixels(); ++pixel) {
      if (chosen.data()[plane * info.pixels() + pixel]) pixels.push_back(pixel);
    }
    count += pixels.size();
    if (!pixels.empty())
      std::ranges::transform(decay, sum_of_pixels(source.cube(plane), pixels), decay.begin(), std::plus());
  }
  return decay;
}

/// Empty unless one pixel's estimates describe all that its window holds.
std::vector<double> curve_of_estimates(const std::map<std::string, float>& estimates, const Plan& plan,
                                       std::span<const double> decay) {
  std::vector<Output> outputs;
  for (const auto& estimate : estimates) {
    if (const auto quantity = find_quantity(estimate.first); quantity && !is_count(*quantity))
      outputs.push_back({*quantity});
  }
  if (outputs.empty() || !plan.blank.is_empty() || !plan.instrument.excluded.empty()) return {};
  const Maps maps(outputs, 1, 1);
  for (const Output& output : outputs)
    maps.view().set(output.quantity, 0, estimates.at(std::string(name_of(output.quantity))), 0);
  const Ranges bounds{.components = maps.has(Quantity::kTau3)   ? 3
                                    : maps.has(Quantity::kTau2) ? 2
                                                                : 1,
                      .background = {0, 1}};
  const std::span<const double> counts = in_window(decay, plan.instrument);
  std::vector<double> curve =
      curve_of_pixels(maps, plan.instrument, bounds, std::array{size_t{0}}, std::reduce(counts.begin(), counts.end()));
  return !curve.empty() && std::isfinite(curve[0]) ? curve : std::vector<double>();
}

/// The decay of the `chosen` pixels, with the curve of these `estimates`, or else with its own fit. The `fitted`
/// pixels must still have these `photons`.
Curves decay_of(const std::optional<Counts>& counts, const std::string& recording, const std::string& record_json,
                const std::string& channel_name, const Chosen& chosen, const std::map<std::string, float>& estimates,
                const Chosen& fitted, double photons) {
  const nb::gil_scoped_release unlocked;
  const Json record = parse_json(record_json);
  const Attributes root = attributes_of(record.at("").at("attributes"));
  ChannelOptions channel;
  for (const ChannelOptions& other : channels_of(settings_of_result(root))) {
    if (other.name.empty() || other.name == channel_name)
      channel = {other.name, settings_of_sums(other.options), other.file};
  }
  Calibration calibration = calibration_of_result(root, channel_name, "the result");
  calibration.instrument.shift_ns = record.at(channel_name).at("attributes").at("shift_ns");
  calibration.is_shift_given = true;
  const Request request = read_request(channel.options);
  Context context{.channel_name = channel_name, .calibration = std::make_shared<Calibration>(calibration)};
  const Input input = input_of({.counts = counts, .about = parse_json(recording)}, channel, request, context);
  Resources resources(0);
  Log repeated;
  Analysis analysis(request, resources, input, repeated, context);
  const Plan& plan = analysis.plan();

  size_t pooled_pixels = 0;
  const std::vector<double> whole = sum_of_chosen(analysis.source(), fitted, pooled_pixels);
  if (std::abs(std::reduce(whole.begin(), whole.end()) - photons) > 1e-3 * photons)
    bad_data("{} no longer has the photons that were fitted", input.name);
  size_t pixels = 0;
  const std::vector<double> decay = sum_of_chosen(analysis.source(), chosen, pixels);
  if (const std::vector<double> curve = curve_of_estimates(estimates, plan, decay); !curve.empty())
    return decay_curves(plan.instrument, decay, curve);
  const Result all = Result::of(plan, Maps({}, 1, 1), whole, pooled_pixels);
  const PooledModel model = plan.pooled.for_parts_of(all.pooled, all.evidence);
  return decay_curves(plan.instrument, decay, Result::of(plan, Maps({}, 1, 1), decay, pixels, &model).pooled.expected);
}

/// What a Dask array must know of the settings, once they are found right.
std::string resolve(const std::string& settings, const std::optional<fs::path>& config, const SharedModel& model) {
  const Options options = only_channel_of(options_of(settings, config, model)).options;
  options.forbid({"axes", "plane"},
                 "a Dask array; transpose or index it, so that it is (y, x, bin) or (frame, y, x, bin)");
  const Request request = read_request(options);
  Resources(1, model).model_of(request);
  const DataSettings& data = request.data;
  const bool needs_whole_image = method_of(request).needs != Method::Needs::kNothing || request.pixels.pool ||
                                 request.pixels.bins_adaptively || !request.pixels.is_bin_given ||
                                 !request.pixels.labels.is_empty() || request.truth || data.frames || data.rebin > 1 ||
                                 data.dead_time_ns > 0 || request.method.blank || data.camera.may_be_negative() ||
                                 data.camera.binary_frames;
  return to_text(Json{{"needs_whole_image", needs_whole_image},
                      {"bin", request.pixels.bin_radius},
                      {"pool", request.pixels.pool},
                      {"has_threads", options.has("threads")}});
}

/// Those that need no other file, and whether each fits several components.
nb::dict methods() {
  nb::dict found;
  for (const Method& method : all_methods()) {
    if (method.network != Method::Network::kGivesStart && method.needs != Method::Needs::kMeasuredPatterns)
      found[std::string(method.name).c_str()] = method.fits_components();
  }
  return found;
}

}  // namespace

void bind_fitting(nb::module_& module) {
  using nb::arg;
  module.def("methods", methods);
  module.def("decay_of", decay_of, arg("counts").noconvert().none(), arg("recording"), arg("record"), arg("channel"),
             arg("chosen"), arg("estimates"), arg("fitted"), arg("photons"));
  module.def("resolve", resolve, arg("settings"), arg("config").none(), arg("model").none());
  module.def("fit", fit, arg("counts").noconvert().none(), arg("recording"), arg("settings"), arg("config").none(),
             arg("model").none(), arg("mask").none(), arg("regions").none(), arg("irf").noconvert().none(),
             arg("decay"), arg("on_progress").none(), arg("segment").none(), arg("stored").none());
}

}  // namespace annflim
