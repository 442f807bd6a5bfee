// annflim._core. Settings and summaries cross as JSON; the package around it gives them Python's forms.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"
#include "deploy/io/arrays/borrowed_array.h"
#include "deploy/io/results/result_file.h"
#include "deploy/network/model_file.h"
#include "deploy/pipeline/batch_table.h"
#include "deploy/pipeline/description.h"
#include "deploy/pipeline/fit_job.h"
#include "deploy/pipeline/option_catalogue.h"
#include "deploy/pipeline/output_names.h"
#include "deploy/pipeline/program_settings.h"

namespace annflim {
namespace {

namespace nb = nanobind;
namespace fs = std::filesystem;

using SharedModel = std::shared_ptr<const Model>;
using Counts = nb::ndarray<nb::ro, nb::ndim<4>, nb::device::cpu>;
using Mask = nb::ndarray<const bool, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

Options options_of(const std::string& settings, const std::optional<fs::path>& config, const SharedModel& model) {
  Options options = settings_of_program(settings, model.get());
  if (config) options.add_config(*config, command::kFit);
  return options;
}

/// Keeps `owned` alive for as long as the arrays that point into it.
template <class Owned>
nb::capsule owner_of(std::unique_ptr<Owned> owned) {
  return {owned.release(), [](void* pointer) noexcept { delete static_cast<Owned*>(pointer); }};
}

nb::object as_array(const void* values, NumberType numbers, std::initializer_list<size_t> shape, nb::handle owner) {
  const auto code =
      numbers.kind == NumberType::Kind::kFloat ? nb::dlpack::dtype_code::Float : nb::dlpack::dtype_code::UInt;
  const nb::dlpack::dtype type{static_cast<uint8_t>(code), static_cast<uint8_t>(8 * numbers.bytes), 1};
  return nb::ndarray<nb::numpy>(const_cast<void*>(values), shape, owner, {}, type).cast();
}

BorrowedArray borrowed(const Counts& counts, const CubeInfo& timing, size_t channels) {
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(counts.dtype().code);
  const auto kind = code == Code::Float ? NumberType::Kind::kFloat
                    : code == Code::Int ? NumberType::Kind::kSigned
                                        : NumberType::Kind::kUnsigned;
  const std::vector<size_t> shape(counts.shape_ptr(), counts.shape_ptr() + 4);
  const std::vector<uint64_t> strides(counts.stride_ptr(), counts.stride_ptr() + 4);
  return {counts.data(), {kind, counts.itemsize()}, ArrayAxes("TYXH", shape, "", strides), timing, channels};
}

nb::tuple read(const fs::path& path, const std::string& settings) {
  Json about;
  std::unique_ptr<MemoryCube> counts;
  {
    const nb::gil_scoped_release unlocked;
    const Options options = settings_of_program(settings, nullptr);
    for (const auto& item : options.all()) {
      if ((find_option(item.first)->commands & command::kConvert) == 0)
        bad_call("--{} is no setting of reading", item.first);
    }
    Log log;
    const DataSource data = open_data(path, read_settings(options).data, std::nullopt, log);
    const CubeInfo& info = data.info();
    require_memory(static_cast<double>(info.height * info.row_bytes()), data.name);
    counts = copy_of(*data.cube);
    about = {{"name", data.name},
             {"bin_width_ns", or_null(info.bin_width_ns)},
             {"period_ns", or_null(info.period_ns)},
             {"start_ns", info.start_ns},
             {"pixel_size_um", or_null(info.pixel_size_um)},
             {"pulses_per_pixel", or_null(info.pulses_per_pixel)},
             {"channel", data.channel},
             {"channels", data.channels()},
             {"notes", log.notes()},
             {"warnings", log.warnings()}};
  }
  const CubeInfo info = counts->info();
  const void* values = counts->data<std::byte>();
  return nb::make_tuple(
      as_array(values, number_type_of(info.type), {info.height, info.width, info.bins}, owner_of(std::move(counts))),
      to_text(about));
}

nb::tuple fit(const Counts& counts, const std::string& recording, const std::string& settings,
              const std::optional<fs::path>& config, const SharedModel& model, const std::optional<Mask>& mask,
              std::vector<double> decay) {
  Json summary;
  std::unique_ptr<ImageFit> fit;
  {
    const nb::gil_scoped_release unlocked;
    const Json about = Json::parse(recording);
    const std::string name = about.at("name");
    const CubeInfo info{.height = counts.shape(1),
                        .width = counts.shape(2),
                        .bins = counts.shape(3),
                        .frames = counts.shape(0),
                        .bin_width_ns = optional_in<double>(about, "bin_width_ns"),
                        .period_ns = optional_in<double>(about, "period_ns"),
                        .start_ns = about.at("start_ns"),
                        .pulses_per_pixel = optional_in<double>(about, "pulses_per_pixel")};
    Options options = options_of(settings, config, model);
    forbid_file_outputs(options);
    options.forbid({"channel", "dataset"}, "counts in memory; give it to annflim.read");
    options.set("channel", about.at("channel").dump());

    KnownOfImage known{.decay = std::move(decay)};
    if (mask) {
      if (mask->shape(0) != info.height || mask->shape(1) != info.width)
        bad_data("the mask has {} x {} pixels, but {} has {} x {}", mask->shape(0), mask->shape(1), name, info.height,
                 info.width);
      known.mask = {info.height, info.width, {mask->data(), mask->data() + mask->size()}};
    }
    FitJob job(options, model);
    Log log;
    DataSource data = open_data(as_data_file(borrowed(counts, info, about.at("channels")), name), name,
                                job.settings().data, std::nullopt, log);
    const PreparedImage image = job.prepare(std::move(data), log, std::move(known));
    fit =
        std::make_unique<ImageFit>(fit_image(*image.data.cube, image.plan, job.settings(), image.labels(), job.pool()));
    summary = Json::parse(to_json(job.review(image, *fit, log)));
    summary["notes"] = log.notes();
  }
  const Maps& maps = fit->maps;
  const nb::capsule owner = owner_of(std::move(fit));
  nb::dict arrays;
  for (const StoredMap& map : stored_maps(maps))
    arrays[map.name.c_str()] = as_array(map.values, map.numbers, {maps.height(), maps.width()}, owner);
  return nb::make_tuple(arrays, to_text(summary));
}

/// All settings, with those of the config, once they are found right.
std::string settle(const std::string& settings, const std::optional<fs::path>& config, const SharedModel& model) {
  Options options = options_of(settings, config, model);
  const FitJob checked(options, model);
  return to_text(Json(options.all()));
}

/// The files of a batch, which other processes fit.
class Batch {
 public:
  Batch(const std::vector<fs::path>& inputs, const fs::path& folder, const std::string& settings,
        const std::optional<fs::path>& config) {
    Options options = options_of(settings, config, nullptr);
    const FitJob checked(options);
    // A worker has a folder of its own.
    for (const OptionSpec& spec : option_catalogue()) {
      const auto path = spec.kind == OptionSpec::Kind::kPath ? options.path(spec.name) : std::nullopt;
      if (path && fs::exists(*path)) options.set(spec.name, to_utf8(fs::absolute(*path)));
    }
    items_ = list_batch(inputs, options);
    std::vector<fs::path> files(items_.size());
    std::ranges::transform(items_, files.begin(), &BatchItem::input);
    results_ = result_paths(files, folder / "");
    table_ = open_batch_table(folder, inputs, options.is_on("force"));
  }

  /// Each one's input, result, condition and settings.
  std::vector<std::tuple<fs::path, fs::path, std::string, std::string>> jobs() const {
    std::vector<std::tuple<fs::path, fs::path, std::string, std::string>> jobs;
    jobs.reserve(items_.size());
    for (size_t index = 0; index < items_.size(); ++index)
      jobs.emplace_back(items_[index].input, results_[index], items_[index].condition,
                        to_text(Json(items_[index].options.all())));
    return jobs;
  }

  /// Takes each job's summary and error, and returns the table that it has written.
  std::string finish(const std::vector<std::pair<std::string, std::string>>& outcomes) {
    std::vector<BatchOutcome> rows(items_.size());
    for (size_t index = 0; index < rows.size(); ++index)
      rows[index] = {outcomes.at(index).first, outcomes.at(index).second};
    std::string csv = batch_table(items_, rows);
    table_->write(csv);
    table_->commit();
    return csv;
  }

 private:
  std::vector<BatchItem> items_;
  std::vector<fs::path> results_;
  std::unique_ptr<OutputFile> table_;
};

std::string fit_file(const fs::path& input, const fs::path& result, const std::string& settings,
                     const std::optional<fs::path>& first_result) {
  const BatchItem item{input, "", settings_of_program(settings, nullptr)};
  if (const auto done = summary_if_done(item, result)) return *done;
  FitJob job(item.options);
  if (first_result) job.continue_from(*first_result);
  Log log;
  return to_json(job.run(input, result, log));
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
             arg("model").none(), arg("mask").none(), arg("decay"));

  nb::class_<Batch>(module, "Batch")
      .def(
          nb::init<const std::vector<fs::path>&, const fs::path&, const std::string&, const std::optional<fs::path>&>(),
          arg("inputs"), arg("folder"), arg("settings"), arg("config").none())
      .def("jobs", &Batch::jobs)
      .def("finish", &Batch::finish, arg("outcomes"));
  module.def("fit_file", fit_file, arg("data"), arg("result"), arg("settings"), arg("first_result").none(),
             nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace annflim
