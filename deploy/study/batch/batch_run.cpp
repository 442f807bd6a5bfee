#include "deploy/core/text.h"
#include "deploy/study/batch/batch.h"

namespace annflim {
namespace {

/// Most of the time for an image of up to so many pixels is taken by steps that one thread does.
constexpr size_t kSmallPixels = size_t{256} * 256;
constexpr size_t kFilesForEachThread = 8;

JobOutcome outcome_of(const FileJob& job, const std::string& error, Resources& resources, Log& log,
                      const Progress& progress) try {
  if (!error.empty()) return {.error = error};
  if (!resources.colour_ranges) resources.colour_ranges = std::make_unique<OwnRanges>();
  return run_job(job, resources, log, progress);
} catch (const std::exception& fault) {
  return {.error = message_of(fault)};
}

/// 0 for one that must be fitted alone.
uintmax_t bytes_of(const FileJob& job) {
  const Options options = job.options();
  std::error_code unknown;
  const uintmax_t bytes = std::filesystem::file_size(job.input, unknown);
  return unknown || options.has("parts") || options.has("memory") ||
                 lowercase(options.text("device").value_or("")) == "cuda"
             ? 0
             : bytes;
}

}  // namespace

std::vector<std::string> Batch::run(Resources& resources, const BatchSink& sink) const {
  std::vector<std::string> errors;
  std::vector<std::unique_ptr<Resources>> workers(resources.threads().threads());
  uintmax_t small_bytes = 0;  // of a file that proved to be small
  const auto is_small = [&](size_t index) { return index < size() && bytes_of(job(index)) - 1 < 2 * small_bytes; };
  while (errors.size() < size()) {
    const size_t first = errors.size();
    size_t count = 0;
    while (workers.size() > 1 && count < kFilesForEachThread * workers.size() && is_small(first + count)) ++count;
    if (count < 2) {
      sink.begin_file(first);
      Log log(sink.take_diagnostic);
      const JobOutcome outcome = outcome_of(job(first), errors_[first], resources, log, sink.progress);
      if (outcome.summary && outcome.summary->channels[0].pixels <= kSmallPixels)
        small_bytes = std::max(small_bytes, bytes_of(job(first)));
      errors.push_back(outcome.error);
      sink.end_file(first, outcome);
      continue;
    }
    std::vector<JobOutcome> outcomes(count);
    std::vector<Log> logs(count);
    resources.threads().parallel_for(count, [&](size_t index, size_t worker) {
      if (!workers[worker]) workers[worker] = std::make_unique<Resources>(1);
      outcomes[index] = outcome_of(job(first + index), errors_[first + index], *workers[worker], logs[index], {});
    });
    for (size_t index = 0; index < count; ++index) {
      sink.begin_file(first + index);
      Log(sink.take_diagnostic).add(logs[index].all());
      errors.push_back(outcomes[index].error);
      sink.end_file(first + index, outcomes[index]);
    }
  }
  return errors;
}

}  // namespace annflim
