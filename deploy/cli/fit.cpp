#include <cstdio>

#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/writers.h"
#include "deploy/study/batch/batch.h"
#include "deploy/study/file_fit.h"

namespace annflim {
namespace {

int fit_batch(Batch& batch, bool is_json, Resources& resources, Console& overall) {
  batch.calibrate(resources, overall.log());
  const Progress progress = overall.progress("batch");
  progress(0);
  std::unique_ptr<Console> console;
  std::string label;
  const auto begin_file = [&](size_t index) {
    label = fmt::format("file {} of {}", index + 1, batch.size());
    fmt::print(stderr, "{}: {}\n", label, to_utf8(batch.job(index).input));
    console = std::make_unique<Console>();
  };
  const auto end_file = [&](size_t index, const JobOutcome& outcome) {
    if (outcome.error.empty()) {
      if (outcome.summary_text.empty()) console->log().note("{} was done before", to_utf8(batch.job(index).result));
      console->release();
      fmt::print("{}", is_json ? outcome.summary_json + "\n" : outcome.summary_text);
      std::fflush(stdout);
    }
    console.reset();
    if (!outcome.error.empty()) fmt::print(stderr, "error: {}\n", outcome.error);
    progress(static_cast<double>(index + 1) / static_cast<double>(batch.size()));
    overall.release();
  };
  const std::vector<std::string> errors =
      batch.run(resources, {begin_file, [&](const Diagnostic& found) { console->log().add(found); },
                            [&](double done) { console->progress(label)(done); }, end_file});
  for (const std::filesystem::path& table : batch.finish(errors, overall.log())) {
    if (!is_json) fmt::print("Wrote {}\n", to_utf8(table));
  }
  return std::ranges::all_of(errors, &std::string::empty) ? 0 : static_cast<int>(Error::Kind::kBadData);
}

int fit(const Call& call) {
  const std::filesystem::path output = call.options.output("result.h5");
  const bool is_json = call.options.is_on("json");
  Console console;
  std::vector<BatchItem> items = list_batch(call.inputs, call.options, console.log());
  const Request first = read_fit_request(items[0].job.channels()[0].options);
  Resources resources(first.threads);
  resources.model_of(first);
  if (!is_hdf5_name(output)) {
    Batch batch(std::move(items), call.inputs, output);
    return fit_batch(batch, is_json, resources, console);
  }
  if (items.size() > 1)
    bad_call("{} inputs need a folder for their results, but -o is {}", items.size(), to_utf8(output));
  items[0].job.result = call.guarded(output);
  const FileSummary summary =
      fit_file(items[0].job, call.options.is_on("force"), resources, console.log(), console.progress("fitting"));
  console.release();
  fmt::print("{}", is_json ? to_json(summary) + "\n" : to_text(summary));
  return 0;
}

}  // namespace

const Command kFitCommand{
    "fit",  command::kFit, "Turn files, a folder or a sample sheet of histograms into lifetime maps",
    "DATA", true,          "annflim fit cells.sdt --model scope.safetensors -o result.h5",
    fit,    true};

}  // namespace annflim
