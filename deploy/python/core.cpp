// annflim._core. Settings and summaries cross as JSON; the package around it gives them Python's forms.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/io/arrays/borrowed_array.h"
#include "deploy/io/results/result_file.h"
#include "deploy/network/model_file.h"
#include "deploy/options/program_settings.h"
#include "deploy/report/description.h"
#include "deploy/study/analysis.h"
#include "deploy/study/batch.h"
#include "deploy/study/file_fit.h"

namespace annflim {
namespace {

namespace nb = nanobind;
namespace fs = std::filesystem;

using SharedModel = std::shared_ptr<const Model>;
using Counts = nb::ndarray<nb::ro, nb::device::cpu>;
using Mask = nb::ndarray<const bool, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

Options options_of(const std::string& settings, const std::optional<fs::path>& config, const SharedModel& model) {
  Options options = settings_of_program(settings, model ? model->name : "");
  if (config) options.add_config(*config, command::kFit);
  return options;
}

/// Keeps `owned` alive for as long as the arrays that point into it.
template <class Owned>
nb::capsule owner_of(std::unique_ptr<Owned> owned) {
  return {owned.release(), [](void* pointer) noexcept { delete static_cast<Owned*>(pointer); }};
}

nb::object as_array(const void* values, NumberType numbers, const std::vector<size_t>& shape, nb::handle owner) {
  const auto code =
      numbers.kind == NumberType::Kind::kFloat ? nb::dlpack::dtype_code::Float : nb::dlpack::dtype_code::UInt;
  const nb::dlpack::dtype type{static_cast<uint8_t>(code), static_cast<uint8_t>(8 * numbers.bytes), 1};
  return nb::ndarray<nb::numpy>(const_cast<void*>(values), shape.size(), shape.data(), owner, {}, type).cast();
}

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

nb::tuple read(const fs::path& path, const std::string& settings) {
  Json about;
  std::unique_ptr<MemoryCube> counts;
  {
    const nb::gil_scoped_release unlocked;
    const Options options = only_channel_of(settings_of_program(settings, "")).options;
    for (const auto& item : options.all()) {
      if ((options.spec_of(item.first)->commands & command::kConvert) == 0)
        bad_call("--{} is no setting of reading", item.first);
    }
    Log log;
    const Request request = read_request(options);
    Source data = open_source(Input::open(path, request.data, true), request, nullptr, log);
    const CubeInfo& info = data.info();
    require_memory(static_cast<double>(info.height * info.row_bytes()), data.name());
    counts = copy_of(data.cube());
    about = {{"name", data.name()},
             {"bin_width_ns", or_null(info.bin_width_ns)},
             {"period_ns", or_null(info.period_ns)},
             {"start_ns", info.start_ns},
             {"pixel_size_um", or_null(info.pixel_size_um)},
             {"pulses_per_pixel", or_null(info.pulses_per_pixel)},
             {"channel", data.channel()},
             {"channels", data.detectors().count},
             {"detector", data.detectors().are_numbered ? Json(data.choice().detector) : Json()},
             {"notes", log.notes()},
             {"warnings", log.warnings()}};
  }
  const CubeInfo info = counts->info();
  const void* values = counts->data<std::byte>();
  return nb::make_tuple(
      as_array(values, number_type_of(info.type), {info.height, info.width, info.bins}, owner_of(std::move(counts))),
      to_text(about));
}

/// The arrays of one call.
struct Arrays {
  const Counts& counts;
  Json about;  ///< What the counts' file said of them.
  std::shared_ptr<const LabelImage> mask;
  std::shared_ptr<DataFile> irf;
  std::vector<double> decay;
};

/// One channel's maps and labels. Those of a stack lie plane after plane.
struct FittedChannel {
  ChannelFacts facts;
  std::unique_ptr<Maps> maps;
  size_t planes;
  std::vector<uint32_t> regions;
};

/// `requests` starts with this channel's. The later ones get the cells that it finds.
FittedChannel fit_channel(const Arrays& arrays, const ChannelOptions& channel, std::span<ChannelRequest> requests,
                          Resources& resources, FileSummary& summary, Log& parent) {
  Request& request = requests[0].request;
  if (arrays.mask) request.pixels.labels.mask_array = arrays.mask;
  request.instrument.irf_array = arrays.irf;
  BorrowedArray array = borrowed(arrays.counts, request.data.axes, summary.input);
  const Json& about = arrays.about;
  array.timing = {.bin_width_ns = optional_in<double>(about, "bin_width_ns"),
                  .period_ns = optional_in<double>(about, "period_ns"),
                  .start_ns = about.at("start_ns"),
                  .pulses_per_pixel = optional_in<double>(about, "pulses_per_pixel")};
  Context context{.channel_name = channel.name, .decay = arrays.decay};
  if (request.data.axes.find('C') == std::string::npos) {
    channel.options.forbid({"channel", "detector"}, "counts in memory without an axis C; give it to annflim.read");
    const size_t place = about.at("channel");
    const auto detector = optional_in<size_t>(about, "detector");
    array.channels = about.at("channels");
    require_channel(place, array.channels, summary.input, "the image's channel");
    if (detector) array.first_detector = *detector - std::min(place, *detector);
    const size_t first = array.first_detector.value_or(0);
    context.channel = {first + place, {first, array.channels, detector.has_value()}, false, "the image's"};
  }
  Log log = log_of_channel(channel.name, parent);
  const Input input = channel.file ? Input::open(*channel.file, request.data)
                                   : Input{as_data_file(array, summary.input), summary.input};
  Analysis analysis(request, resources, input, log, context);

  for (ChannelRequest& later : requests.subspan(1)) take_found_labels(analysis.source(), later.request);

  FittedChannel fitted{.planes = analysis.source().planes().size()};
  const auto keep_plane = [&](size_t plane, const Result& fit) {
    const Maps& maps = fit.maps;
    if (!fitted.maps) fitted.maps = std::make_unique<Maps>(maps.outputs(), fitted.planes * maps.height(), maps.width());
    for (size_t pixel = 0; pixel < maps.pixels(); ++pixel)
      fitted.maps->copy_pixel(maps, pixel, plane * maps.pixels() + pixel);
  };
  Result result = analysis.fit(fitted.planes > 1 ? PlaneSink(keep_plane) : PlaneSink());
  summary.channels.push_back(analysis.review(result, log));
  fitted.facts = ChannelFacts::of(channel.name, analysis.plan(), result, request.derived);
  if (!fitted.maps) fitted.maps = std::make_unique<Maps>(std::move(result.maps));
  for (size_t plane = 0; request.pixels.labels.has_regions() && plane < fitted.planes; ++plane)
    std::ranges::copy(analysis.source().labels(plane).regions_image->labels, std::back_inserter(fitted.regions));
  return fitted;
}

/// By their names, with their sigmas.
std::map<std::string, std::vector<float>> derive(std::span<const DerivedSetting> settings,
                                                 std::span<const FittedChannel> channels, ThreadPool& threads,
                                                 FileSummary& summary, Log& log) {
  std::vector<ChannelFacts> facts;
  std::vector<const Maps*> maps;
  for (const FittedChannel& channel : channels) {
    facts.push_back(channel.facts);
    maps.push_back(channel.maps.get());
    if (!settings.empty() && (maps.back()->pixels() != maps[0]->pixels()))
      bad_data("--derive needs channels with the same pixels");
  }
  std::map<std::string, std::vector<float>> derived;
  for (const DerivedSetting& setting : settings) {
    Derivation derivation(setting, facts, log);
    DerivedImage image = derivation.image(maps, true, threads);
    summary.derived.push_back(derivation.summary());
    derived[setting.name] = std::move(image.values);
    if (!image.sigmas.empty()) derived[setting.name + "_sigma"] = std::move(image.sigmas);
  }
  return derived;
}

template <class Value>
nb::object as_owned_array(std::vector<Value> values, NumberType numbers, const std::vector<size_t>& shape) {
  auto owned = std::make_unique<std::vector<Value>>(std::move(values));
  const Value* data = owned->data();
  return as_array(data, numbers, shape, owner_of(std::move(owned)));
}

nb::tuple fit(const Counts& counts, const std::string& recording, const std::string& settings,
              const std::optional<fs::path>& config, const SharedModel& model, const std::optional<Mask>& mask,
              const std::optional<Counts>& irf, std::vector<double> decay) {
  Json json;
  std::vector<FittedChannel> channels;
  std::map<std::string, std::vector<float>> derived;
  {
    const nb::gil_scoped_release unlocked;
    const Options options = options_of(settings, config, model);
    forbid_file_outputs(options);
    options.forbid({"dataset"}, "counts in memory; give it to annflim.read");
    Arrays arrays{counts, Json::parse(recording), nullptr, nullptr, std::move(decay)};
    if (mask) {
      arrays.mask = std::make_shared<LabelImage>(
          LabelImage{mask->shape(0), mask->shape(1), {mask->data(), mask->data() + mask->size()}});
    }
    if (irf) {
      BorrowedArray array = borrowed(*irf, "", "the IRF");
      array.allow_negative = true;
      arrays.irf = as_data_file(array, "the IRF");
    }
    const std::vector<ChannelOptions> wanted = channels_of(options);
    std::vector<ChannelRequest> requests = read_channel_requests(wanted);
    Resources resources(requests[0].request.threads, model);
    Log log;
    FileSummary summary{arrays.about.at("name")};
    for (size_t index = 0; index < wanted.size(); ++index)
      channels.push_back(
          fit_channel(arrays, wanted[index], std::span(requests).subspan(index), resources, summary, log));
    derived = derive(requests[0].request.derived, channels, resources.threads(), summary, log);
    summary.warnings = log.warnings();
    json = Json::parse(to_json(summary));
    json["notes"] = log.notes();
  }
  nb::dict arrays;
  for (FittedChannel& channel : channels) {
    const Maps& maps = *channel.maps;
    const std::vector<size_t> shape{channel.planes, maps.height() / channel.planes, maps.width()};
    const std::string group = channel.facts.name.empty() ? "" : channel.facts.name + "/";
    const nb::capsule owner = owner_of(std::move(channel.maps));
    for (const StoredMap& map : stored_maps(maps))
      arrays[(group + map.name).c_str()] = as_array(map.values, map.numbers, shape, owner);
    if (!channel.regions.empty())
      arrays[(group + "regions").c_str()] = as_owned_array(std::move(channel.regions), kUint32, shape);
    for (auto& [name, values] : std::exchange(derived, {}))
      arrays[name.c_str()] = as_owned_array(std::move(values), kFloat32, shape);
  }
  return nb::make_tuple(arrays, to_text(json));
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

/// The files of a batch, which other processes survey and fit.
class RemoteBatch {
 public:
  RemoteBatch(const std::vector<fs::path>& inputs, const fs::path& folder, const std::string& settings,
              const std::optional<fs::path>& config)
      // A worker has a folder of its own.
      : batch_(list_batch(inputs, options_of(settings, config, nullptr).with_absolute_paths(), log_), inputs,
               folder / "") {
    resources_.model_of(read_fit_request(batch_.job(0).channels()[0].options));
  }

  /// `survey` takes questions, and gives their answers in the same order. Returns the warnings.
  std::vector<std::string> calibrate(const nb::callable& survey) {
    batch_.calibrate(resources_, log_, [&](std::span<const SurveyQuestion> questions, const auto& take) {
      nb::list texts;
      for (const SurveyQuestion& question : questions) texts.append(to_json(question));
      for (const nb::handle text : survey(texts)) take(survey_answer_from_json(nb::cast<std::string>(text)));
    });
    return log_.warnings();
  }

  /// Each one's job, and its error if it has failed already.
  std::vector<std::pair<std::string, std::string>> jobs() const {
    std::vector<std::pair<std::string, std::string>> jobs;
    jobs.reserve(batch_.size());
    for (size_t index = 0; index < batch_.size(); ++index)
      jobs.emplace_back(to_json(batch_.job(index)), batch_.error(index));
    return jobs;
  }

  /// Takes each job's error, updates the folder's table, and returns the rows of these jobs.
  std::string finish(const std::vector<std::string>& errors) {
    if (errors.size() != batch_.size()) throw std::invalid_argument("each job needs its outcome");
    batch_.finish(errors, log_);
    return batch_.table().to_csv(batch_.entries(errors));
  }

 private:
  Log log_;
  Resources resources_{1};
  Batch batch_;
};

void run_remote_job(const std::string& text) {
  const FileJob job = file_job_from_json(text);
  Resources resources(read_fit_request(job.channels()[0].options).threads);
  Log log;
  run_job(job, resources, log);
}

void raise_as_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& fault) {
    const std::string message = message_of(fault);
    const nb::object type =
        nb::module_::import_("annflim").attr(fault.kind() == Error::Kind::kBadCall ? "CallError" : "DataError");
    const nb::object text = nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
    PyErr_SetObject(type.ptr(), text.ptr());
  }
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using nb::arg;
  nb::register_exception_translator(raise_as_python);
  module.attr("version") = std::string(program_version());

  nb::class_<Model>(module, "Model")
      .def("describe", [](const Model& model) { return describe_model(model).json; })
      .def("serialise", [](const Model& model) {
        const std::string bytes = serialise(model);
        return nb::bytes(bytes.data(), bytes.size());
      });
  module.def("load_model", load_model, arg("path"));
  module.def(
      "parse_model",
      [](const nb::bytes& bytes, const std::string& name) { return parse_model({bytes.c_str(), bytes.size()}, name); },
      arg("data"), arg("name"));

  module.def("read", read, arg("path"), arg("settings"));
  module.def("settle", settle, arg("settings"), arg("config").none(), arg("model").none());
  module.def("fit", fit, arg("counts").noconvert(), arg("recording"), arg("settings"), arg("config").none(),
             arg("model").none(), arg("mask").none(), arg("irf").noconvert().none(), arg("decay"));

  nb::class_<RemoteBatch>(module, "Batch")
      .def(
          nb::init<const std::vector<fs::path>&, const fs::path&, const std::string&, const std::optional<fs::path>&>(),
          arg("inputs"), arg("folder"), arg("settings"), arg("config").none())
      .def("calibrate", &RemoteBatch::calibrate, arg("survey"))
      .def("jobs", &RemoteBatch::jobs)
      .def("finish", &RemoteBatch::finish, arg("errors"));
  module.def(
      "answer", [](const std::string& question) { return answer_as_json(question); }, arg("question"),
      nb::call_guard<nb::gil_scoped_release>());
  module.def("run_job", run_remote_job, arg("job"), nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace annflim
