#include "deploy/report/description.h"

#include <fmt/ranges.h>

#include <cmath>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/calibrate/channel_choice.h"
#include "deploy/core/json.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/engine/plan.h"
#include "deploy/io/data_file.h"
#include "deploy/io/input_file.h"
#include "deploy/io/results/result_file.h"
#include "deploy/network/experiment_json.h"
#include "deploy/network/model_file.h"

namespace annflim {
namespace {

std::string timing_text(size_t bins, std::optional<double> bin_width_ns, std::optional<double> period_ns,
                        const SharedGates& gates) {
  return fmt::format(
      "{}, {}",
      gates ? gates->in_words()
            : fmt::format("{} bins of {}", bins,
                          bin_width_ns ? fmt::format("{:.5g} ns", *bin_width_ns) : "unknown width"),
      period_ns ? fmt::format("period {:.5g} ns ({:.4g} MHz)", *period_ns, 1e3 / *period_ns) : "no period");
}

std::string instrument_text(const Instrument& instrument) {
  std::string text = fmt::format(
      "  instrument  {}{}\n",
      timing_text(instrument.axis.bins, instrument.axis.bin_width_ns, instrument.period_ns, instrument.axis.gates),
      instrument.channel ? fmt::format(", channel {}", *instrument.channel) : "");
  text += fmt::format("  window      {:.3f}:{:.3f} ns\n", instrument.window_in_file_ns().low,
                      instrument.window_in_file_ns().high);
  text += instrument.irf ? fmt::format("  IRF         {}peak at {:.3f} ns, {:.3f} ns wide, shifted by {:.4f} ns\n",
                                       instrument.irf_is_estimated ? "estimated, not measured: " : "",
                                       instrument.irf->peak_ns(), instrument.irf->fwhm_ns(), instrument.shift_ns)
                         : fmt::format("  IRF         none: a tail fit, whose fractions refer to {:.3f} ns\n",
                                       instrument.start_ns + instrument.tail_start_ns() - instrument.tail_lead_ns);
  return text;
}

std::string experiment_text(const Experiment& experiment) {
  return instrument_text(experiment.instrument) +
         fmt::format("  ranges      {} --photons {}\n", as_flags(experiment.ranges), to_string(experiment.photons));
}

/// At the dimmest, the middle and the brightest level.
std::string figures_text(const Model& model, Quantity quantity) {
  std::vector<HeldOutFigure> figures;
  std::ranges::copy_if(model.figures, std::back_inserter(figures),
                       [&](const auto& figure) { return figure.quantity == quantity; });
  if (figures.empty()) return "";
  const double needed = model.photons_needed(quantity).value_or(0);
  std::string text;
  const size_t step = std::max<size_t>((figures.size() - 1) / 2, 1);
  for (size_t index = 0; index < figures.size(); index += step) {
    const HeldOutFigure& figure = figures[index];
    text += fmt::format("  {:<14}{:>8.0f}{:>10.3g}{:>+10.2g}{:>11.2f}{:>13}{:>16}\n",
                        index == 0 ? name_of(quantity) : "", figure.photons, figure.rmse, figure.bias, figure.recovered,
                        figure.error_over_sigma ? fmt::format("{:.2f}", *figure.error_over_sigma) : "-",
                        index > 0               ? ""
                        : std::isfinite(needed) ? fmt::format("{:.0f}", needed)
                                                : "more");
  }
  return text;
}

Description describe_data(const std::filesystem::path& path, const ReadOptions& options) {
  const std::unique_ptr<DataFile> file = open_data_file(path, options);
  const std::vector<double> photons = file->photons_by_channel();
  std::string text = fmt::format("{}: {}\n", to_utf8(path), file->format());
  Json json{{"kind", "data"}, {"format", file->format()}};
  for (size_t channel = 0; channel < photons.size(); ++channel) {
    const CubeInfo& info = file->channels()[channel];
    const size_t detector = Detectors::of(*file).detector_at(channel);
    text += fmt::format("  channel {}{}: {}{}{} x {} pixels{}, {}, {} photons\n", channel,
                        detector != channel ? fmt::format(" (detector {})", detector) : "",
                        info.frames > 1 ? fmt::format("{} frames of ", info.frames) : "",
                        info.planes > 1 ? fmt::format("{} planes of ", info.planes) : "", info.height, info.width,
                        info.pixel_size_um ? fmt::format(" of {:.4g} um", *info.pixel_size_um) : "",
                        timing_text(info.bins, info.bin_width_ns, info.period_ns, info.gates),
                        with_commas(photons[channel]));
    json["channels"].push_back({{"detector", detector},
                                {"frames", info.frames},
                                {"planes", info.planes},
                                {"height", info.height},
                                {"width", info.width},
                                {"bins", info.bins},
                                {"bin_width_ns", or_null(info.bin_width_ns)},
                                {"period_ns", or_null(info.period_ns)},
                                {"pixel_size_um", or_null(info.pixel_size_um)},
                                {"photons", photons[channel]}});
    if (info.gates) json["channels"].back()["gates"] = info.gates->in_words();
  }
  for (const std::string& note : file->remarks().notes()) text += fmt::format("  note: {}\n", note);
  for (const std::string& warning : file->remarks().warnings()) text += fmt::format("  warning: {}\n", warning);
  json["notes"] = file->remarks().notes();
  json["warnings"] = file->remarks().warnings();
  json["diagnostics"] = warnings_among(file->remarks().all());
  return {text, to_text(json)};
}

/// The maps' means are those of the first time, over all planes.
Description describe_channel(const std::string& name, const ResultReader& result) {
  const Maps first = result.read();
  std::string text = fmt::format(
      "{}: a result of {}{}{} x {} pixels\n", name,
      result.images() > result.planes() ? fmt::format("{} images of ", result.images() / result.planes()) : "",
      result.axes().planes ? fmt::format("{} planes of ", result.planes()) : "", first.height(), first.width());
  Json json{{"kind", "result"},
            {"images", result.images() / result.planes()},
            {"planes", result.planes()},
            {"height", first.height()},
            {"width", first.width()}};
  for (const Output& output : first.outputs()) {
    Moments moments(first.value(output.quantity));
    for (size_t plane = 1; plane < result.planes(); ++plane)
      moments.add(Moments(result.read(plane, output.quantity).value(output.quantity)));
    text += fmt::format("  {:<18}mean {:.4g} over {} pixels\n", name_of(output.quantity), moments.mean(),
                        with_commas(static_cast<double>(moments.count())));
    json["maps"][name_of(output.quantity)] = {{"mean", moments.mean()}, {"pixels", moments.count()}};
  }
  constexpr std::array<std::string_view, 4> kLongOnes{"experiment", "summary", "calibration", "sources"};
  for (const auto& item : result.attributes()) {
    std::visit([&](const auto& value) { json["attributes"][item.first] = value; }, item.second);
    const std::string value = to_string(item.second);
    if (value.empty() || std::ranges::count(kLongOnes, item.first) > 0) continue;
    text += fmt::format("  {:<18}{}\n", item.first, fmt::join(split(value, '\n'), "\n" + std::string(20, ' ')));
  }
  return {text, to_text(json)};
}

Description describe_result(const std::filesystem::path& path) {
  const ResultReader result(path);
  if (result.channels().empty()) return describe_channel(to_utf8(path), result);
  std::string text;
  Json json{{"kind", "result"}};
  for (const std::string& channel : result.channels()) {
    const Description own =
        describe_channel(fmt::format("{}, channel {}", to_utf8(path), channel), ResultReader(path, channel));
    text += own.text;
    json["channels"][channel] = parse_json(own.json);
  }
  return {text, to_text(json)};
}

Description describe_set(const std::filesystem::path& path, const Attributes& attributes) {
  const Experiment experiment = experiment_from_json(attributes.text("experiment").value_or(""), to_utf8(path));
  Json json{{"kind", "training set"}};
  for (const char* name : {"points", "repeats", "seed"}) json[name] = attributes.number(name).value_or(0);
  json.update(parse_json(to_json(experiment)));
  return {fmt::format("{}: a training set of {} points with {} histograms each, seed {}\n{}", to_utf8(path),
                      json["points"].get<double>(), json["repeats"].get<double>(), json["seed"].get<double>(),
                      experiment_text(experiment)),
          to_text(json)};
}

}  // namespace

Description describe_model(const Model& model) {
  const Experiment experiment{model.instrument, model.ranges, model.photons};
  const std::string shape = model.network.shape(model.instrument.window.size());
  std::string text = fmt::format("{}: a {} network, {} recipe, {}, from {} labels, seed {}\n{}", model.name, shape,
                                 model.recipe, model.objective, model.labels, model.seed, experiment_text(experiment));
  text += fmt::format("On held-out histograms over the whole ranges:\n  {:<14}{:>8}{:>10}{:>10}{:>11}{:>13}{:>16}\n",
                      "", "photons", "RMSE", "bias", "recovered", "error/sigma", "photons needed");
  Json json{{"kind", "model"},        {"name", model.name},     {"hash", model.hash},
            {"shape", shape},         {"recipe", model.recipe}, {"objective", model.objective},
            {"labels", model.labels}, {"seed", model.seed},     {"program", model.program}};
  json.update(parse_json(to_json(experiment)));
  json.update(validation_json(model));
  for (size_t index = 0; index < kQuantityCount; ++index) text += figures_text(model, static_cast<Quantity>(index));
  text += "  recovered: the fraction of a true difference that shows. photons needed: for it to reach 0.8.\n";
  return {text, to_text(json)};
}

Description describe_calibrations(const std::string& name, std::span<const Calibration> channels) {
  std::string text;
  for (const Calibration& calibration : channels) {
    text +=
        fmt::format("{}: a calibration{} from {}\n  detector    {}, {}\n{}", name,
                    calibration.name.empty() ? "" : " of channel " + calibration.name, calibration.made_from,
                    calibration.channel.detector, calibration.channel.origin, instrument_text(calibration.instrument));
  }
  Json json{{"kind", "calibration"}};
  json.update(parse_json(to_json(channels)));
  return {text, to_text(json)};
}

Description describe_file(const std::filesystem::path& path, const ReadOptions& options) {
  const bool is_file = !std::filesystem::is_directory(path);
  if (is_file && is_calibration(path)) return describe_calibrations(to_utf8(path), load_calibrations(path));
  if (is_model(path)) return describe_model(load_model(path));
  if (is_result(path)) return describe_result(path);
  if (is_file && InputFile(path).head(4) == "\x89HDF") {
    const Attributes attributes = Hdf5File(path).attributes("/");

    if (attributes.text("format") == "annflim training set") return describe_set(path, attributes);
  }
  return describe_data(path, options);
}

}  // namespace annflim
