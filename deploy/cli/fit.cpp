#include <algorithm>
#include <cstdio>

#include "deploy/cli/commands.h"
#include "deploy/cli/console.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/io/writers.h"
#include "deploy/pipeline/batch_table.h"
#include "deploy/pipeline/fit_job.h"
#include "deploy/pipeline/option_catalogue.h"
#include "deploy/pipeline/output_names.h"

namespace annflim {
namespace {

/// Prints the summary, and returns it as JSON.
std::string fit_one(FitJob& job, const BatchItem& item, const std::filesystem::path& result, const std::string& label) {
  Console console;
  const Summary summary = job.run(item.input, result, console.log(), console.progress(label));
  console.release();
  fmt::print("{}", item.options.is_on("json") ? to_json(summary) + "\n" : to_text(summary));
  std::fflush(stdout);
  return to_json(summary);
}

/// A bad file is reported, and the rest go on.
int fit_batch(const std::vector<BatchItem>& items, const std::vector<std::filesystem::path>& results,
              const Call& call) {
  const auto table = open_batch_table(call.options.output("results/"), call.inputs, call.options.is_on("force"));

  FitJob job(items[0].options);
  std::vector<BatchOutcome> outcomes(items.size());
  int exit_status = 0;
  Console overall;
  const Progress progress = overall.progress("batch");
  progress(0);
  for (size_t index = 0; index < items.size(); ++index) {
    const BatchItem& item = items[index];
    const std::string label = fmt::format("file {} of {}", index + 1, items.size());
    try {
      job.change_options(item.options);
      const auto done = summary_if_done(item, results[index]);
      fmt::print(stderr, "{}: {}{}\n", label, to_utf8(item.input), done ? ", done before" : "");
      if (done) job.continue_from(results[index]);
      if (done && call.options.is_on("json")) fmt::print("{}\n", *done);
      outcomes[index].summary_json = done ? *done : fit_one(job, item, results[index], label);
    } catch (const std::exception& fault) {
      report_fault(fault);
      outcomes[index].error = fault.what();
      exit_status = static_cast<int>(Error::Kind::kBadData);
    }
    progress(static_cast<double>(index + 1) / static_cast<double>(items.size()));
    overall.release();
  }
  table->write(batch_table(items, outcomes));
  table->commit();
  if (!call.options.is_on("json")) fmt::print("Wrote {}\n", to_utf8(table->path()));
  return exit_status;
}

int fit(const Call& call) {
  const std::filesystem::path output = call.options.output("result.h5");
  read_settings(call.options);
  const std::vector<BatchItem> items = list_batch(call.inputs, call.options);
  std::vector<std::filesystem::path> inputs(items.size());
  std::ranges::transform(items, inputs.begin(), &BatchItem::input);
  const std::vector<std::filesystem::path> results = result_paths(inputs, output);
  if (!is_hdf5_name(output)) return fit_batch(items, results, call);
  FitJob job(items[0].options);
  fit_one(job, items[0], results[0], "fitting");
  return 0;
}

}  // namespace

const Command kFitCommand{
    "fit",  command::kFit, "Turn files, a folder or a sample sheet of histograms into lifetime maps",
    "DATA", true,          "annflim fit cells.sdt --model scope.safetensors -o result.h5",
    fit};

}  // namespace annflim
