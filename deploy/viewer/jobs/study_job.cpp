#include "deploy/viewer/jobs/jobs.h"

#include <algorithm>
#include <set>

#include "deploy/compare/compare_study.h"
#include "deploy/core/text.h"
#include "deploy/io/output_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/options/output_names.h"
#include "deploy/study/batch/batch.h"
#include "deploy/study/batch/file_job.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;
using Row = StudyPlan::Row;

bool any_has(const std::vector<Row>& rows, std::string Row::* cell) {
  return std::ranges::any_of(rows, [&](const Row& row) { return !(row.*cell).empty(); });
}

Batch batch_of(const StudyPlan& plan, bool may_replace, Log& log) {
  Options flags = plan.fit_flags;
  const auto listed = [&] {
    return Batch(list_batch({&plan.sheet, 1}, flags, log), {&plan.sheet, 1}, plan.results / "");
  };
  Batch batch = listed();
  for (size_t index = 0; may_replace && index < batch.size(); ++index) {
    if (find_earlier_result(batch.job(index)).state != EarlierResult::State::kForeign) continue;
    flags.set("force", "true");
    return listed();
  }
  return batch;
}

/// Returns how many files have a result.
size_t fit_all(Batch& batch, Resources& resources, BackgroundJob& job, Log& log) {
  job.begin_stage("calibrating on all files");
  batch.calibrate(resources, log, [&](std::span<const SurveyQuestion> questions, const auto& take) {
    for (size_t index = 0; index < questions.size(); ++index) {
      job.pace().progress()(static_cast<double>(index) / static_cast<double>(questions.size()));
      take(answer(questions[index]));
    }
  });
  std::string name;
  const auto begin_file = [&](size_t index) {
    name = to_utf8(batch.job(index).input.filename());
    job.begin_stage(fmt::format("file {} of {}: {}", index + 1, batch.size(), name));
    job.pace().progress()(static_cast<double>(index) / static_cast<double>(batch.size()));
  };
  const auto take = [&](const Diagnostic& found) { log.add(found.about(name)); };
  const auto end_file = [&](size_t /*index*/, const JobOutcome& outcome) {
    job.pace().check();
    if (!outcome.error.empty()) take(Diagnostic::of("file_failed", {outcome.error}));
  };
  const std::vector<std::string> errors = batch.run(resources, {begin_file, take, {}, end_file});
  job.begin_stage("tables and pictures");
  batch.finish(errors, log);
  return std::ranges::count(errors, "");
}

}  // namespace

std::string StudyPlan::sheet_text() const {
  std::vector<std::pair<std::string, std::string Row::*>> columns{
      {"replicate", &Row::replicate}, {"pair", &Row::pair},       {"group", &Row::group},
      {"time", &Row::time},           {"regions", &Row::regions}, {"leave-out", &Row::left_out}};
  std::erase_if(columns, [&](const auto& column) { return !any_has(rows, column.second); });
  CsvWriter table;
  table.text("file").text("condition");
  for (const auto& [heading, cell] : columns) table.text(heading);
  table.end_row();
  // A name that starts as a formula does would get a mark before it.
  const auto as_path = [](const std::string& name) { return name.find_first_of("=+-@") == 0 ? "./" + name : name; };
  for (const Row& row : rows) {
    table.text(as_path(row.file)).typed(row.condition);
    for (const auto& [heading, cell] : columns)
      cell == &Row::regions ? table.text(as_path(row.regions)) : table.typed(row.*cell);
    table.end_row();
  }
  return table.take();
}

std::optional<Options> StudyPlan::compare_flags() const {
  std::set<std::string> conditions;
  for (const Row& row : rows) conditions.insert(row.condition);
  conditions.erase("");
  if (conditions.size() < 2) return std::nullopt;
  Options flags;
  flags.set("by", "condition");
  if (any_has(rows, &Row::replicate)) flags.set("replicate", "replicate");
  if (any_has(rows, &Row::pair)) flags.set("pair", "pair");
  if (any_has(rows, &Row::group)) flags.set("within", "group");
  if (!quantity.empty()) flags.set("quantities", quantity);
  if (!threshold.empty()) flags.set("threshold", threshold);
  flags.set("output", to_utf8(page));
  return flags;
}

std::vector<fs::path> StudyPlan::taken() const {
  std::vector<fs::path> paths{sheet, results, page, fs::path(page).replace_extension(".json")};
  std::erase_if(paths, [](const fs::path& path) { return !fs::exists(fs::symlink_status(path)); });
  return paths;
}

std::string run_study(const StudyPlan& plan, bool may_replace, BackgroundJob& job) {
  Inputs inputs({}, plan.fit_flags);
  for (const Row& row : plan.rows) inputs.add(std::array{plan.sheet.parent_path() / utf8_path(row.file)}, {});
  OutputFile sheet(inputs.guard(plan.sheet), may_replace);
  sheet.write(kByteOrderMark + plan.sheet_text());
  sheet.commit();

  Log log([&](const Diagnostic& found) {
    if (found.is_warning()) job.warn(found.text);
  });
  Batch batch = batch_of(plan, may_replace, log);
  Resources resources(plan.fit_flags.count("threads", 1, 128).value_or(0));
  resources.threads().set_checkpoint([&] { job.pace().check(); });
  const size_t fitted = fit_all(batch, resources, job, log);
  std::string report =
      fmt::format("{} of {} files are fitted, into {}.\n", fitted, batch.size(), to_utf8(plan.results));

  std::optional<Options> flags = plan.compare_flags();
  if (!flags) return report + "With two conditions or more, they would also be compared.";
  job.begin_stage("comparing");
  if (may_replace) flags->set("force", "true");
  Log of_comparison;
  report += compare_study(plan.results, *flags, of_comparison).text;
  log.add(of_comparison.all());
  return report;
}

}  // namespace annflim
