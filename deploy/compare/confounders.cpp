#include "deploy/compare/fit_records.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "deploy/compare/significance.h"
#include "deploy/core/quantity.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/options/option_catalogue.h"
#include "deploy/report/responses.h"

namespace annflim {
namespace {

/// How far two conditions differ. From 1 on it matters.
using Distance = std::function<double(const SampleMean&, const SampleMean&)>;

Distance by_factor(double factor) {
  return
      [=](const SampleMean& a, const SampleMean& b) { return std::abs(std::log(a.mean / b.mean)) / std::log(factor); };
}

/// Only a difference that the replicates agree on: one that scatters among them is in the test already.
Distance by_steady(double difference) {
  return [=](const SampleMean& a, const SampleMean& b) {
    return welch_test(a, b).p > 0.05 ? 0 : std::abs(a.mean - b.mean) / difference;
  };
}

/// How far down the analysis a column lies. What moves one kind also moves the later ones.
enum class Reach : uint8_t {
  kCount,   ///< Of pixels or photons, or a column of the user's.
  kPhasor,  ///< Of the summed decay, which needs the instrument but no model.
  kFit,     ///< Of the summed decay.
  kPixels,  ///< A statistic of a map.
};

Reach reach_of(const Measure& measure) {
  using enum Quantity;
  const std::string name = lowercase(measure.name.substr(measure.name.rfind('.') + 1));
  if (measure.map.empty())
    return name.starts_with("mean_") || name.starts_with("sd_") || name == "fitted_pixels" ? Reach::kPixels
           : name.starts_with("pooled_") || measure.is_fraction_above ||
                   std::ranges::any_of(kResponseFeatures,
                                       [&](std::string_view start) { return name.starts_with(start); })
               ? Reach::kFit
               : Reach::kCount;
  const auto quantity = find_quantity(measure.map);
  return quantity >= kG && quantity <= kShare3 ? Reach::kPhasor : Reach::kFit;
}

class Checker {
 public:
  Checker(const Observations& study, const std::vector<FitRecord>& records, Log& log)
      : study_(study), records_(records), log_(log) {}

  void check_columns() const {
    for (const auto& [heading, values] : study_.circumstances) {
      const std::string start = heading.substr(0, heading.rfind('.') + 1);
      const std::string channel = start.substr(0, start.size() - 1);
      if (channel.ends_with("nucleus") || channel.ends_with("cytoplasm")) continue;
      if (!moves(channel, heading == start + "supported_components" ? Reach::kFit : Reach::kPixels)) continue;
      if (heading == start + "photons") {
        check(channel, "photons a pixel", divided(values, study_.are_regions ? "pixels" : start + "fitted_pixels"),
              by_factor(threshold::kBrightnessFactor));
      } else if (heading == start + "fitted_pixels" && study_.are_regions) {
        check(channel, "the fraction of their regions' pixels that are bright enough to fit", divided(values, "pixels"),
              by_steady(threshold::kFlaggedDifference));
      } else if (heading == start + "mean_effective_radius") {
        check(channel, "the radius of their adaptive binning", values, by_factor(threshold::kRadiusFactor));
      } else if (heading == start + "supported_components") {
        check(channel, "the number of components that their data support", values,
              by_steady(threshold::kComponentsDifference));
      }
    }
  }

  void check_records() const {
    const auto first = std::ranges::find_if(records_, [](const FitRecord& record) { return !record.channels.empty(); });
    if (first == records_.end()) return;
    for (const auto& item : first->channels) {
      const std::string& name = item.first;
      if (!moves(name, Reach::kPhasor)) continue;
      check(name, "the IRF's shift, in ns", of_files(name, [](const FitRecord::Channel& own) { return own.shift_ns; }),
            by_steady(threshold::kShiftDifferenceNs));
      if (!moves(name, Reach::kPixels)) continue;
      for (const auto& flag : item.second.flagged) {
        check(name, "the fraction of pixels flagged as " + flag.first,
              of_files(name, [&](const FitRecord::Channel& own) { return own.flagged.at(flag.first); }),
              by_steady(threshold::kFlaggedDifference));
      }
    }
  }

  void check_settings() const {
    std::set<std::string> names;
    for (const FitRecord& record : records_) {
      for (const auto& [name, value] : record.settings.all()) names.insert(name);
    }
    std::vector<std::set<size_t>> files(study_.conditions.size());
    for (size_t row = 0; row < study_.rows.size(); ++row) files[study_.condition_of(row)].insert(study_.rows[row].file);
    for (const std::string& name : names) {
      const size_t start = name.rfind('.') + 1;
      const std::optional<Reach> reach = reach_of_setting(name.substr(start));
      if (reach && moves(name.substr(0, std::max<size_t>(start, 1) - 1), *reach)) check_setting(name, files);
    }
  }

 private:
  /// Whether something of this channel, or of all, can move a quantity that is compared.
  bool moves(const std::string& channel, Reach from) const {
    return std::ranges::any_of(study_.measures, [&](const Measure& measure) {
      const std::string name = lowercase(measure.name.substr(0, measure.name.find(' ')));
      const bool is_of_all =
          name.find('.') == std::string::npos || name.starts_with("nucleus.") || name.starts_with("cytoplasm.");
      return reach_of(measure) >= from && (channel.empty() || is_of_all || name.starts_with(lowercase(channel) + "."));
    });
  }

  /// Nothing for one that rightly differs from file to file.
  std::optional<Reach> reach_of_setting(std::string_view name) const {
    const OptionSpec* option = find_option(name);
    if (option == nullptr) return std::nullopt;
    // A region's sum has all its pixels, and a file's those that were fitted.
    if (name == "min-photons") return study_.are_regions ? Reach::kPixels : Reach::kCount;
    if (name == "bin" || name == "weights" || name == "refine") return Reach::kPixels;
    if (option->group == "Instrument" || option->group == "Phasor" || name == "rebin" || name == "align" ||
        name == "dead-time" || name == "background" || name == "background-decay" || name == "model")
      return Reach::kPhasor;
    return option->group == "Method" || option->group == "Ranges" ? std::optional(Reach::kFit) : std::nullopt;
  }

  void check_setting(const std::string& name, const std::vector<std::set<size_t>>& files) const {
    const auto values_in = [&](size_t condition) {
      std::set<std::string> values;
      for (const size_t file : files[condition]) {
        const FitRecord& record = records_[file];
        if (!record.channels.empty())
          values.insert(record.settings.has(name) ? fmt::to_string(fmt::join(record.settings.texts(name), ","))
                                                  : "the default");
      }
      return values;
    };
    for (size_t condition = 0; condition < files.size(); ++condition) {
      const size_t control = study_.conditions[condition].control;
      const std::set<std::string> of_control = values_in(control);
      const std::set<std::string> own = values_in(condition);
      if (own == of_control || own.empty() || of_control.empty()) continue;
      const auto listed = [](const std::set<std::string>& values) {
        return *values.begin() + (values.size() > 1 ? " and others" : "");
      };
      return log_.diagnose("confounded", study_.conditions[condition].title(), study_.conditions[control].title(),
                           fmt::format("their {}--{}", name.ends_with("bin") ? "binning, " : "", name), listed(own),
                           listed(of_control));
    }
  }

  std::vector<double> divided(std::vector<double> values, const std::string& heading) const {
    const auto divisors = study_.circumstances.find(heading);
    for (size_t row = 0; row < values.size(); ++row)
      values[row] /= divisors != study_.circumstances.end() ? divisors->second[row] : NAN;
    return values;
  }

  /// For each row, what its file has.
  std::vector<double> of_files(const std::string& channel,
                               const std::function<double(const FitRecord::Channel&)>& value_of) const {
    std::vector<double> by_file(records_.size(), NAN);
    for (size_t file = 0; file < records_.size(); ++file) {
      if (records_[file].channels.contains(channel)) by_file[file] = value_of(records_[file].channels.at(channel));
    }
    std::vector<double> values(study_.rows.size());
    std::ranges::transform(study_.rows, values.begin(), [&](Observations::Row row) { return by_file[row.file]; });
    return values;
  }

  /// Names the condition that is farthest from the control.
  void check(const std::string& channel, const std::string& what, const std::vector<double>& values,
             const Distance& distance) const {
    const std::vector<double> means = study_.replicate_means(values);
    const auto sample_of = [&](size_t condition) { return SampleMean(study_.of_condition(condition, means)); };

    size_t farthest = 0;
    double most = 1;
    for (size_t condition = 1; condition < study_.conditions.size(); ++condition) {
      const double own = distance(sample_of(condition), sample_of(study_.conditions[condition].control));
      if (!(own > most)) continue;
      most = own;
      farthest = condition;
    }
    if (farthest == 0) return;
    const size_t control = study_.conditions[farthest].control;
    log_.about(channel).diagnose("confounded", study_.conditions[farthest].title(), study_.conditions[control].title(),
                                 what, fmt::format("{:.3g}", sample_of(farthest).mean),
                                 fmt::format("{:.3g}", sample_of(control).mean));
  }

  const Observations& study_;
  const std::vector<FitRecord>& records_;
  Log& log_;
};

}  // namespace

void check_confounders(const Observations& study, const std::vector<FitRecord>& records, Log& log) {
  const Checker checker(study, records, log);
  checker.check_columns();
  checker.check_records();
  checker.check_settings();
  const auto is_by_phasor = [](const FitRecord& record) {
    return std::ranges::any_of(record.settings.all(), [](const auto& setting) {
      const std::string value = lowercase(setting.second.back());
      return value.starts_with("phasor:") || value.starts_with("clusters:");
    });
  };
  const auto is_of_decay = [](const Measure& measure) { return reach_of(measure) > Reach::kCount; };
  if (std::ranges::any_of(records, is_by_phasor) && std::ranges::any_of(study.measures, is_of_decay))
    log.diagnose("chosen_by_phasor");
}

}  // namespace annflim
