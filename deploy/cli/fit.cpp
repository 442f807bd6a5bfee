#include <cstdio>

#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/catalogue.h"
#include "deploy/io/text/sheet.h"
#include "deploy/io/writers.h"
#include "deploy/report/answer.h"
#include "deploy/study/batch/batch.h"
#include "deploy/study/file_fit.h"

namespace annflim {
namespace {

enum class Style : uint8_t { kBrief, kVerbose, kJson };

Style style_of(const Options& options) {
  if (options.is_on("json")) return Style::kJson;
  // These two ask for a table.
  const bool is_verbose =
      options.is_on("verbose") || options.has("truth") || lowercase(options.text("components").value_or("")) == "auto";
  return is_verbose ? Style::kVerbose : Style::kBrief;
}

std::filesystem::path output_of(const Call& call) {
  if (const auto given = call.options.path("output")) return *given;
  const std::filesystem::path& first = call.inputs[0];
  if (call.inputs.size() > 1 || is_folder_of_data(first) || is_sheet_of_files(first)) return "results/";
  if (std::filesystem::is_directory(first)) return std::filesystem::canonical(first).filename() += ".result.h5";
  return first.filename().replace_extension(".result.h5");
}

void print_outcome(const FileJob& job, const JobOutcome& outcome, Style style, Console& console) {
  const std::string input = to_utf8(job.input);
  console.end_bar();
  if (!outcome.error.empty()) {
    const bool is_named = style != Style::kBrief || outcome.error.find(input) != std::string::npos;
    return fmt::print(stderr, "error: {}{}\n", is_named ? "" : input + ": ", outcome.error);
  }
  if (style == Style::kBrief) {
    fmt::print("{}", outcome.summary ? answer_lines(*outcome.summary) : input + ": done before\n");
  } else {
    if (!outcome.summary) console.log().note("{} was done before", to_utf8(job.result));
    console.release();
    fmt::print("{}", style == Style::kJson ? outcome.summary_json + "\n"
                     : outcome.summary     ? to_text(*outcome.summary)
                                           : "");
  }
  std::fflush(stdout);
  console.release();
}

int fit(const Call& call) {
  const Style style = style_of(call.options);
  Console console(style == Style::kBrief);
  std::vector<BatchItem> items = list_batch(call.inputs, call.options, console.log());
  const std::filesystem::path output = output_of(call);
  const Request first = read_request(items[0].job.channels()[0].options);
  Resources resources(first.threads);
  resources.model_of(first);

  if (!is_hdf5_name(output)) {
    Batch batch(std::move(items), call.inputs, output);
    return fit_batch(batch, call.options, resources, console);
  }
  if (items.size() > 1)
    bad_call("{} inputs need a folder for their results, but -o is {}", items.size(), to_utf8(output));
  items[0].job.result = call.guarded(output);
  const FileSummary summary =
      fit_file(items[0].job, call.options.is_on("force"), resources, console.log(), console.progress("fitting"));
  style == Style::kBrief ? console.end_bar() : console.release();
  fmt::print("{}", style == Style::kJson      ? to_json(summary) + "\n"
                   : style == Style::kVerbose ? to_text(summary)
                                              : short_answer(summary));
  std::fflush(stdout);
  console.release();
  return 0;
}

}  // namespace

int fit_batch(Batch& batch, const Options& options, Resources& resources, Console& overall) {
  const Style style = style_of(options);
  const bool is_brief = style == Style::kBrief;
  batch.calibrate(resources, overall.log(), [&](std::span<const SurveyQuestion> questions, const auto& take) {
    for (size_t index = 0; index < questions.size(); ++index) {
      take(answer(questions[index]));
      if (questions[index].kind == SurveyQuestion::Kind::kDecay)
        overall.progress("calibrating")(static_cast<double>(index + 1) / static_cast<double>(questions.size()));
    }
  });
  const Progress progress = overall.progress("batch");
  progress(0);
  std::unique_ptr<Console> console;
  std::string label;
  Diagnostics assumed = overall.log().all();
  const auto begin_file = [&](size_t index) {
    label = fmt::format("file {} of {}", index + 1, batch.size());
    if (!is_brief) fmt::print(stderr, "{}: {}\n", label, to_utf8(batch.job(index).input));
    console = std::make_unique<Console>(is_brief);
  };
  const auto end_file = [&](size_t index, const JobOutcome& outcome) {
    print_outcome(batch.job(index), outcome, style, *console);
    if (outcome.summary) std::ranges::copy_if(outcome.summary->diagnostics, std::back_inserter(assumed), is_assumption);
    console.reset();
    if (!is_brief) progress(static_cast<double>(index + 1) / static_cast<double>(batch.size()));
    overall.release();
  };
  const std::vector<std::string> errors =
      batch.run(resources, {begin_file, [&](const Diagnostic& found) { console->log().add(found); },
                            [&](double done) { console->progress(label)(done); }, end_file});
  if (is_brief) fmt::print("{}", assumptions_in_words(assumed));
  for (const std::filesystem::path& table : batch.finish(errors, overall.log())) {
    if (style != Style::kJson && std::ranges::count(errors, "") > 0)
      fmt::print("Wrote {}{}\n", to_utf8(table),
                 is_brief && table == batch.table().path() ? ", beside each file's result and picture" : "");
  }
  return std::ranges::all_of(errors, &std::string::empty) ? 0 : static_cast<int>(Error::Kind::kBadData);
}

const Command kFitCommand{
    "fit",  command::kFit, "Turn files, a folder or a sample sheet of histograms into lifetime maps",
    "DATA", true,          "annflim fit cells.sdt",
    fit,    true};

}  // namespace annflim
