#include "deploy/compare/study_report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/compare/settings_text.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/methods/registry.h"
#include "deploy/io/results/result_file.h"

namespace annflim {
namespace {

std::string setting_of(const FitRecord& record, const std::string& channel, const std::string& name) {
  for (const std::string& key : {fmt::format("{}.{}", channel, name), name}) {
    if (const auto value = record.settings.text(key)) return *value;
  }
  return "";
}

std::string response_in_words(const Attributes& attributes, const FitRecord& record, const std::string& channel) {
  const Instrument instrument = calibration_of_result(attributes, channel, "a result").instrument;
  const std::string irf = lowercase(setting_of(record, channel, "irf"));
  if (!instrument.irf) return "as a tail fit, without an instrument response function (IRF)";
  const std::string reference_ns = setting_of(record, channel, "reference-tau");
  const std::string kind =
      instrument.irf_is_estimated    ? "an instrument response function (IRF) estimated from the data"
      : irf.starts_with("gaussian:") ? "a Gaussian instrument response function (IRF)"
      : !reference_ns.empty()
          ? fmt::format("an instrument response function (IRF) from a reference dye of {} ns", reference_ns)
      : irf.empty() ? "the instrument response function (IRF)"
                    : "a measured instrument response function (IRF)";
  return fmt::format("by reconvolution with {}, whose shift was {}", kind,
                     setting_of(record, channel, "shift").empty() ? "fitted" : "fixed");
}

/// What a fit does where the data or a calibration call for it, whether or not a setting asks.
std::string corrections_in_words(const Attributes& attributes, const FitRecord& record, const std::string& channel) {
  const Instrument instrument = calibration_of_result(attributes, channel, "a result").instrument;
  std::string text;
  if (const auto dead_time_ns = attributes.number("dead_time_ns"); dead_time_ns > 0)
    text += fmt::format("Pile-up was corrected for a dead time of {:.3g} ns. ", dead_time_ns.value_or(0));
  if (instrument.axis.gates) text += fmt::format("The data were {}. ", instrument.axis.gates->in_words());
  if (const double frames = attributes.number("binary_frames").value_or(0); frames > 0)
    text += fmt::format("Pile-up was corrected for sums of {:.0f} one-bit frames. ", frames);
  if (attributes.number("gain").value_or(1) != 1 || attributes.number("offset").value_or(0) != 0)
    text +=
        "The camera's levels were turned into photons by its gain and offset, from each image's noise unless stated. ";
  if (const auto& map = instrument.shift_map)
    text += fmt::format("The IRF's shift was corrected {}. ",
                        map->shift_ns.size() > 1 ? "pixel by pixel" : "for each file that was joined");
  if (const std::string scatter = attributes.text("scatter_range").value_or("0");
      parse_number(split(scatter, ':').back()) > 0 && setting_of(record, channel, "scatter").empty())
    text += "Scattered light was part of the model. ";
  for (const IndexRange bins :
       setting_of(record, channel, "exclude").empty() ? instrument.excluded : std::vector<IndexRange>()) {
    const Interval times_ns = instrument.axis.time_ns(bins);
    text += fmt::format("The times {:.3g} to {:.3g} ns were left out of the fit. ", instrument.start_ns + times_ns.low,
                        instrument.start_ns + times_ns.high);
  }
  if (setting_of(record, channel, "min-photons").empty() && attributes.number("min_photons") > 0)
    text += fmt::format("Pixels with fewer than {} photons after binning{} were left out of the maps. ",
                        attributes.number("min_photons").value_or(0),
                        attributes.number("format_version") > 2 ? ", or with nothing but background," : "");
  return text;
}

std::string fit_in_words(const Observations& study, const Attributes& attributes, const FitRecord& record,
                         const std::string& channel) {
  const Method& method = find_method(attributes.text("method").value_or(""));
  std::string text = fmt::format("The photons of each {} were summed and ", study.are_regions ? "region" : "image");
  if (method.needs == Method::Needs::kMeasuredPatterns) {
    text += "unmixed into measured decay patterns by Poisson maximum likelihood. ";
  } else {
    const bool is_shared = attributes.text("shared_lifetimes_ns").has_value();
    const std::string given = setting_of(record, channel, "components");
    const double components =
        parse_number(given).value_or(method.usual_components > 1 ? attributes.number("components").value_or(2) : 2);
    text += fmt::format("fitted by Poisson maximum likelihood with {}{} exponential{}{} from {:.3g} to {:.3g} ns, {}. ",
                        components > 1 && !parse_number(given) && !is_shared ? "up to " : "", components,
                        components == 1 ? "" : "s", is_shared ? " whose lifetimes all files shared," : "",
                        attributes.number("window_start_ns").value_or(0),
                        attributes.number("window_end_ns").value_or(0), response_in_words(attributes, record, channel));
    if (components > 1) text += "The mean lifetime is weighted by amplitude. ";
    if (method.gives_phasor) text += "The phasor of the same sum was corrected for the IRF and the background. ";
  }
  if (attributes.number("donor_tau_ns"))
    text += setting_of(record, channel, "fret-trajectory") == "true"
                ? "FRET efficiency is that of the nearest point on the donor's trajectory in the phasor plot. "
                : "FRET efficiency is one less the ratio of the mean lifetime to the donor's. ";
  if (const std::string pure = setting_of(record, channel, "phasor-components"); !pure.empty())
    text += fmt::format("Fractions of the photons are from the phasor's place between its components ({}). ", pure);
  const std::string bin = attributes.text("bin").value_or("0");
  const double side = 2 * parse_number(bin).value_or(0) + 1;
  return text +
         fmt::format("Maps were made by {}{}. ",
                     method.network == Method::Network::kGivesEstimates
                         ? (attributes.text("model")
                                ? "a neural network trained for the instrument"
                                : "a neural network solved for the instrument and the data's range of lifetimes")
                         : method.title,
                     bin == "auto" ? " after adaptive binning"
                     : side > 1    ? fmt::format(" after binning of {0} × {0} pixels", side)
                                   : "") +
         corrections_in_words(attributes, record, channel);
}

std::string analysis_in_words(const Observations& study, std::span<const FitRecord> records, size_t file) {
  const FitRecord& record = records[file];
  const std::filesystem::path path = study.folder / utf8_path(study.results[file]).filename();
  const Attributes root = ResultReader(path).root_attributes();
  std::string text =
      fmt::format("Fluorescence lifetime images were analysed with {}. ", root.text("program").value_or("annflim"));
  std::set<std::string> stated{"method",
                               "bin",
                               "window",
                               "tail",
                               "reference-tau",
                               "components",
                               "dead-time",
                               "derive",
                               "across-files",
                               "fret-trajectory",
                               "phasor-components",
                               "device"};
  if (lowercase(setting_of(record, "", "irf")) == "auto") stated.insert("irf");
  if (lowercase(setting_of(record, "", "regions")) == "auto") {
    stated.insert("regions");
    const std::string found = ResultReader(path).attributes().text("cells_found_by").value_or("watershed");
    text += found == "nuclei" ? "Cells were segmented by finding their dim nuclei as blobs, and growing them along the "
                                "geodesic distance. "
                              : "Cells were segmented by Otsu's threshold on the smoothed intensity and a watershed of "
                                "the distance transform. ";
    if (record.has_traces) text += "They were tracked from image to image by their overlap. ";
  }
  std::map<std::string, std::vector<std::string>> channels_by_words;
  for (const auto& [channel, facts] : record.channels)
    channels_by_words[fit_in_words(study, ResultReader(path, channel).attributes(), record, channel)].push_back(
        channel);
  for (const auto& [words, names] : channels_by_words)
    text += names[0].empty()
                ? words
                : fmt::format("Channel{} {}: {}", names.size() > 1 ? "s" : "", fmt::join(names, " and "), words);
  if (const auto derived = root.text("derived"))
    text += fmt::format("From these, {} was derived. ", fmt::join(split(*derived, '\n'), " and "));
  return text + settings_in_words(records, stated);
}

std::string statistics_in_words(const Observations& study, const std::vector<Comparison>& comparisons) {
  const auto [fewest, most] =
      std::ranges::minmax(study.conditions, {}, [](const Condition& condition) { return condition.replicates.size(); });
  const std::string count = fewest.replicates.size() == most.replicates.size()
                                ? fmt::to_string(most.replicates.size())
                                : fmt::format("{} to {}", fewest.replicates.size(), most.replicates.size());
  const std::string replicate = study.design.replicate.empty() ? "image" : study.design.replicate;
  std::string text =
      fmt::format("Each {} was one replicate (n = {} per condition; {}{} images in all)", replicate, count,
                  study.are_regions ? with_commas(static_cast<double>(study.rows.size())) + " regions in " : "",
                  study.results.size());
  if (study.are_regions || !study.design.replicate.empty())
    text += fmt::format(", and its value was the mean over its {}", study.are_regions ? "regions" : "images");
  const StudyDesign& design = study.design;
  std::vector<std::string> tested;
  for (size_t condition = 1; condition < study.conditions.size(); ++condition) {
    const auto is_tested = [&](const Comparison& own) { return std::isfinite(own.groups[condition].p_adjusted); };
    if (std::ranges::any_of(comparisons, is_tested)) tested.push_back(study.conditions[condition].title());
  }
  const bool are_all =
      tested.size() > 1 &&
      std::ssize(tested) == std::ranges::count_if(std::views::iota(size_t{0}, study.conditions.size()),
                                                  [&](size_t condition) { return !study.is_control(condition); });
  text +=
      tested.empty()
          ? ". The replicates were too few for a statistical test. "
          : fmt::format(
                ". {} compared with {} {}by {}{}. ",
                are_all              ? "Each condition was"
                : tested.size() == 1 ? fmt::format("Condition {} was", tested[0])
                                     : fmt::format("Conditions {} were", fmt::join(tested, ", ")),
                study.conditions[0].name, design.within.empty() ? "" : fmt::format("within each {} ", design.within),
                design.pair.empty()
                    ? "Welch's two-sided t-test on the replicates"
                    : fmt::format("the two-sided paired t-test on the replicates' mean for each {}", design.pair),
                tested.size() > 1 ? ", and the p-values of each quantity were adjusted by Holm's method" : "");
  if (std::ranges::any_of(comparisons,
                          [](const Comparison& own) { return own.interaction && std::isfinite(own.interaction->p); }))
    text += fmt::format(
        "The interaction of {} and {} was tested by the F-test of a two-way analysis of variance{}. ", design.by,
        design.within,
        design.pair.empty() ? "" : fmt::format(", with each {} of each {} as a block", design.pair, design.within));
  if (design.threshold)
    text += fmt::format("The fraction of each replicate's {}s above {:g} was compared in the same way. ",
                        study.are_regions ? "region" : "image", *design.threshold);
  const auto any_has = [&](bool is_curve) {
    return std::ranges::any_of(comparisons,
                               [&](const Comparison& own) { return own.trend && (own.trend->curve || !is_curve); });
  };
  if (any_has(false))
    text += fmt::format("Replicates were fitted by least squares with a line{}. ",
                        any_has(true) ? ", or with a four-parameter logistic curve where an F-test favoured that" : "");
  return std::string(
      trim(text + (most.replicates.size() > 1 || any_has(false) ? "Intervals are 95% confidence intervals." : "")));
}

std::string exclusions_in_words(const Observations& study) {
  const size_t rows = study.design.excluded_rows;
  return rows == 0 ? ""
                   : fmt::format("Of {} {}s, {} {} excluded by the experimenter. ", rows + study.rows.size(),
                                 study.are_regions ? "region" : "image", rows, rows == 1 ? "was" : "were");
}

}  // namespace

std::string methods_text(const Observations& study, const std::vector<Comparison>& comparisons,
                         const std::vector<FitRecord>& records) {
  for (size_t file = 0; file < records.size(); ++file) {
    try {
      if (records[file].channels.empty()) continue;
      return analysis_in_words(study, records, file) + exclusions_in_words(study) +
             statistics_in_words(study, comparisons);
    } catch (const Error&) {
      continue;
    }
  }
  return exclusions_in_words(study) + statistics_in_words(study, comparisons);
}

}  // namespace annflim
