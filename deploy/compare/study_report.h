#pragma once

#include "deploy/compare/comparison.h"
#include "deploy/compare/fit_records.h"
#include "deploy/compare/mean_traces.h"
#include "deploy/render/html_page.h"
#include "deploy/render/picture.h"

namespace annflim {

/// All that `compare` has found, in its three forms.
struct StudyReport {
  const Observations& study;
  std::vector<Comparison> comparisons;
  std::string methods;
  const Log& log;
  std::vector<MeanTraces> traces;

  std::string to_text() const;
  std::string to_json() const;
  std::string to_html() const;
  /// The plots of one quantity, with names that can end those of files.
  std::vector<NamedPicture> figures(const Comparison& comparison) const;
};

/// A paragraph for a paper, from what the results record and from the study's design.
std::string methods_text(const Observations& study, const std::vector<Comparison>& comparisons,
                         const std::vector<FitRecord>& records);

/// Typical maps of each condition on one colour scale: of several replicates, the file that is nearest to their mean.
/// Adds nothing where the results do not have this map.
void add_gallery(const Observations& study, const Comparison& comparison, HtmlPage& page);

/// A plot shows an even sample of each condition's rows, and of so many in all.
constexpr size_t kMostShownRows = 1500;

/// A SuperPlot: the rows as small dots and the replicates as large ones, in their replicates' colours, beside each
/// condition's mean and its interval.
Picture draw_super_plot(const Observations& study, const Comparison& comparison);

/// The replicates against the condition's number, with their line or curve.
Picture draw_trend(const Observations& study, const Comparison& comparison, const Trend& trend);

/// The cumulative distribution of each condition's rows.
Picture draw_distributions(const Observations& study, const Measure& measure);

/// Each condition's mean between the ends of its interval.
NamedPicture draw_mean_traces(const Observations& study, const MeanTraces& traces);

/// One that can end the name of a file.
std::string plain_name(std::string name);

/// Level by level, and in the order of their numbers, if they have any.
std::vector<size_t> conditions_as_shown(const Observations& study);

std::string p_in_words(double p);

}  // namespace annflim
