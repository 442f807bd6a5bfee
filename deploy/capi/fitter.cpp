#include "deploy/capi/fitter.h"

#include <fmt/ranges.h>

#include "deploy/capi/boundary.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/arrays/borrowed_array.h"
#include "deploy/io/results/result_file.h"
#include "deploy/live/frame_source.h"
#include "deploy/network/model_file.h"
#include "deploy/options/channels.h"
#include "deploy/options/options.h"

struct annflim_model {
  std::shared_ptr<const annflim::Model> shared;
};

namespace annflim {
namespace {

bool is_same_recording(const CubeInfo& a, const CubeInfo& b) {
  return a.height == b.height && a.width == b.width && a.bins == b.bins && a.bin_width_ns == b.bin_width_ns &&
         a.period_ns == b.period_ns;
}

/// Writes nothing unless it can write all.
void hand_over(const Maps& maps, const CallersMaps& target) {
  if (target.pixels != maps.pixels())
    bad_call("the maps have room for {} pixels, but the image has {}", target.pixels, maps.pixels());
  std::vector<StoredMap> stored = stored_maps(maps);
  const std::vector<float> whole_status(maps.status().begin(), maps.status().end());
  stored.back().values = whole_status.data();
  std::vector<const void*> chosen;
  for (const std::string_view name : split(given(target.names, "names"), ',')) {
    const auto map = std::ranges::find(stored, lowercase(name), &StoredMap::name);
    if (map == stored.end()) {
      std::vector<std::string> names(stored.size());
      std::ranges::transform(stored, names.begin(), &StoredMap::name);
      bad_call("this fit makes no map {:?}, but {}", name, fmt::join(names, ", "));
    }
    chosen.push_back(map->values);
  }
  float* next = given(target.maps, "maps");
  for (const void* values : chosen) next = std::copy_n(static_cast<const float*>(values), maps.pixels(), next);
  const auto as_byte = [](Status bits) {
    return static_cast<uint8_t>(bits |
                                ((bits & (status::kClipped | status::kOutsideSemicircle)) != 0 ? status::kAtLimit : 0));
  };
  if (target.status != nullptr) std::ranges::transform(maps.status(), target.status, as_byte);
}

std::optional<double> timing(double value, std::string_view name) {
  if (!(value >= 0)) bad_call("{} is {}, but must be a time in ns, or 0", name, value);
  return value > 0 ? std::optional(value) : std::nullopt;
}

}  // namespace

SharedFitter::SharedFitter(const Options& options, const std::shared_ptr<const Model>& model)
    : request_(read_request(options)), resources_(request_.threads, model) {
  method_of(request_);
  resources_.model_of(request_);
}

void SharedFitter::fit(std::shared_ptr<DataFile> counts, const CallersMaps& target) {
  const std::scoped_lock lock(mutex_);
  const CubeInfo info = counts->channels().front();
  const Input input{std::move(counts), "the image"};
  fit_.reset();
  if (analysis_ && is_same_recording(info, calibrated_)) {
    analysis_->replace_input(input);
  } else {
    analysis_.reset();
    log_ = Log();
    // The counts are one channel, whichever a calibration was made of.
    analysis_ = std::make_unique<Analysis>(request_, resources_, input, log_, Context{.channel = ChannelChoice()});
    calibrated_ = can_calibrate_on(analysis_->source().pooled_decay(resources_.threads())) ? info : CubeInfo();
  }
  fit_ = std::make_unique<Result>(analysis_->fit());
  hand_over(fit_->maps, target);
}

void SharedFitter::recalibrate() {
  const std::scoped_lock lock(mutex_);
  calibrated_ = {};
}

std::string SharedFitter::report() {
  const std::scoped_lock lock(mutex_);
  if (!fit_) bad_call("there is no fit to report on");
  Log log = log_;
  Json json = parse_json(to_json(analysis_->review(*fit_, log)));
  json["notes"] = log.notes();
  return to_text(json);
}

}  // namespace annflim

using annflim::given;
using annflim::guarded;

annflim_code annflim_model_load(const char* path, annflim_model** model) {
  return guarded([&] {
    *given(model, "model") = nullptr;
    *model = new annflim_model{
        std::make_shared<annflim::Model>(annflim::load_model(annflim::utf8_path(given(path, "path"))))};
  });
}

annflim_code annflim_model_describe(const annflim_model* model, annflim_model_info* info) {
  return guarded([&] {
    const annflim::Model& loaded = *given(model, "model")->shared;
    const annflim::Instrument& instrument = loaded.instrument;
    annflim::versioned(info, "info") = {sizeof(*info),
                                        static_cast<uint32_t>(instrument.axis.bins),
                                        instrument.axis.bin_width_ns,
                                        instrument.period_ns.value_or(0),
                                        loaded.photons.low,
                                        loaded.photons.high};
  });
}

void annflim_model_free(annflim_model* model) { delete model; }

annflim_code annflim_fitter_create(const annflim_model* model, const char* settings, annflim_fitter** fitter) {
  return guarded([&] {
    *given(fitter, "fitter") = nullptr;
    const std::shared_ptr<const annflim::Model> loaded = model != nullptr ? model->shared : nullptr;
    const annflim::Options options = annflim::settings_of_program(
        settings != nullptr && *settings != '\0' ? settings : "{}", loaded ? loaded->name : "");
    annflim::forbid_file_outputs(options);
    options.forbid({"derive"}, "the C library");
    options.forbid({"channel", "detector", "axes", "plane", "frames", "dataset"},
                   "counts in memory, which are one image");
    *fitter =
        new annflim_fitter{std::make_shared<annflim::SharedFitter>(annflim::only_channel_of(options).options, loaded)};
  });
}

annflim_code annflim_fit(annflim_fitter* fitter, const annflim_shape* shape, const void* counts, const char* names,
                         float* maps, uint8_t* status, size_t pixels) {
  return guarded([&] {
    constexpr std::array kTypes{annflim::kUint16, annflim::kUint32, annflim::kFloat32, annflim::kUint8};
    const annflim_shape& known = annflim::versioned(shape, "shape");
    if (known.type >= kTypes.size()) annflim::bad_call("shape->type is {}, which is no type of counts", known.type);
    const annflim::BorrowedArray array{
        given(counts, "counts"),
        kTypes[known.type],
        annflim::ArrayAxes("YXH", std::array<size_t, 3>{known.height, known.width, known.bins}, "the image"),
        {.bin_width_ns = annflim::timing(known.bin_width_ns, "shape->bin_width_ns"),
         .period_ns = annflim::timing(known.period_ns, "shape->period_ns")}};
    given(fitter, "fitter")->shared->fit(annflim::as_data_file(array, "the image"), {names, maps, status, pixels});
  });
}

annflim_code annflim_fitter_recalibrate(annflim_fitter* fitter) {
  return guarded([&] { given(fitter, "fitter")->shared->recalibrate(); });
}

annflim_code annflim_fitter_report(annflim_fitter* fitter, char* text, size_t capacity, size_t* needed) {
  return guarded([&] {
    const std::string report = given(fitter, "fitter")->shared->report();
    if (needed != nullptr) *needed = report.size() + 1;
    if (text == nullptr) return;
    if (capacity <= report.size())
      annflim::bad_call("the report needs {} bytes, but there is room for {}", report.size() + 1, capacity);
    std::copy_n(report.c_str(), report.size() + 1, text);
  });
}

void annflim_fitter_free(annflim_fitter* fitter) { delete fitter; }
