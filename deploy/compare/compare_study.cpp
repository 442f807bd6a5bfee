#include "deploy/compare/compare_study.h"

#include <deque>

#include "deploy/compare/fit_records.h"
#include "deploy/compare/study_report.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/output_file.h"
#include "deploy/options/output_names.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

/// Returns the names of the files.
std::string write_report(const StudyReport& report, const fs::path& page, const Inputs& inputs,
                         const Options& options) {
  std::deque<OutputFile> files;
  const auto add = [&](const std::string& ending, const std::string& bytes) {
    files.emplace_back(inputs.guard(fs::path(page).replace_extension(ending)), options.is_on("force")).write(bytes);
  };
  add(to_utf8(page.extension()), report.to_html());
  add(".json", report.to_json() + "\n");
  for (size_t index = 0; options.is_on("svg") && index < report.comparisons.size(); ++index) {
    for (const auto& [name, picture] : report.figures(report.comparisons[index])) {
      add("." + name + ".svg", picture.to_svg());
      add("." + name + ".png", picture.to_png());
    }
  }
  for (size_t index = 0; options.is_on("svg") && index < report.traces.size(); ++index) {
    const auto [name, picture] = draw_mean_traces(report.study, report.traces[index]);
    add("." + name + ".svg", picture.to_svg());
    add("." + name + ".png", picture.to_png());
  }
  std::vector<OutputFile*> drafts;
  std::string names;
  for (OutputFile& file : files) names += (names.empty() ? "" : ", ") + to_utf8(drafts.emplace_back(&file)->path());
  OutputFile::commit_together(drafts);
  return names;
}

}  // namespace

StudyOutcome compare_study(const fs::path& input, const Options& options, Log& log) {
  const std::optional<fs::path> page = options.path("output");
  const std::string ending = lowercase(to_utf8(page.value_or("").extension()));
  if (page && ending != ".html" && ending != ".htm") bad_call("-o is {}, but must be an .html file", to_utf8(*page));
  if (!page) options.forbid({"svg"}, "a comparison without -o");

  const bool is_table = input.filename() == "regions.csv" || input.filename() == "summary.csv";
  const StudyDesign design{options.text("by").value_or("condition"),  options.text("replicate").value_or(""),
                           options.text("against").value_or(""),      options.list("quantities"),
                           options.text("within").value_or(""),       options.text("pair").value_or(""),
                           options.number("threshold", {-1e30, 1e30})};
  for (const std::string& other : {design.within, design.pair}) {
    if (lowercase(other) == lowercase(design.by) ||
        (!other.empty() && lowercase(design.within) == lowercase(design.pair)))
      bad_call("--by, --within and --pair each need a column of their own, but two name {}", other);
  }
  const Observations study = read_observations(is_table ? input.parent_path() / "." : input, design, log);
  StudyReport report{study, compare_conditions(study, log), "", log};
  const std::vector<FitRecord> records = read_fit_records(study, log);
  check_confounders(study, records, log);
  report.traces = read_mean_traces(study, records);
  report.methods = methods_text(study, report.comparisons, records);

  const std::string last_line = page ? "Wrote " + write_report(report, *page, Inputs({&input, 1}, options), options)
                                     : "Add -o study.html for the plots.";
  return {report.to_text() + last_line, report.to_json()};
}

}  // namespace annflim
