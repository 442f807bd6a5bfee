#include "deploy/study/batch/file_job.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/study/file_fit.h"

namespace annflim {
namespace {

/// The files of one channel.
struct Sharers {
  std::vector<FileJob*> jobs;
  std::vector<MeasuredDecay> decays;
  Ranges bounds;
};

void add_file(FileJob& job, ChannelOptions channel, Resources& resources, Sharers& sharers) {
  for (const char* needless : {"donor", "derive", "pictures"}) channel.options.erase(needless);
  Request request = read_request(without_orphans(channel.options));
  request.pixels.labels.find_nothing();
  request.ranges.components = request.ranges.components_or();
  request.ranges.chooses_components = false;
  Log repeated;
  Analysis analysis(request, resources, Input::of_sample(channel.file.value_or(job.input), request), repeated,
                    context_of(job, channel));
  sharers.decays.push_back(analysis.pooled_decay());
  if (sharers.jobs.empty()) sharers.bounds = analysis.plan().pooled.bounds;
  sharers.jobs.push_back(&job);
}

void fit_lifetimes_jointly(const std::string& channel, const Sharers& sharers, ThreadPool& threads, Log& log) {
  const JointFit fit = fit_jointly(sharers.decays, sharers.bounds, threads);
  std::vector<std::string> found(fit.lifetimes.tau_ns.size());
  for (size_t k = 0; k < found.size(); ++k)
    found[k] = fmt::format("tau{} {:.4g} +- {:.2g} ns", k + 1, fit.lifetimes.tau_ns[k], fit.sigma_ns(k));
  log.note("{} files share {}, from a joint fit of their pooled decays", sharers.jobs.size(),
           fmt::join(found, " and "));

  Log doubts;
  if (const int fewer = sharers.bounds.components - 1; fewer > 0) {
    // Each file has a fraction more, which gains about 1 by chance.
    const double lrt_statistic =
        fit_jointly(sharers.decays, with_components(sharers.bounds, fewer), threads).deviance - fit.deviance;
    if (lrt_statistic < kCriticalValue + 2 * static_cast<double>(sharers.decays.size()))
      doubts.diagnose("fewer_shared_components", fewer + 1);
  }
  for (FileJob* job : sharers.jobs) {
    job->lifetimes[channel] = fit.lifetimes;
    for (const Diagnostic& doubt : doubts.all()) job->warnings.push_back(doubt.about(channel));
  }
}

}  // namespace

bool shares_across_files(const FileJob& job) {
  return std::ranges::any_of(job.channels(),
                             [](const ChannelOptions& channel) { return channel.options.is_on("across-files"); });
}

std::string key_of_batch(std::span<FileJob* const> jobs) {
  std::vector<std::string> parts;
  for (const FileJob* job : jobs) {
    for (const auto& [path, fingerprint] : job->read_sources(true))
      parts.push_back(fingerprint.content + fingerprint.written);
  }
  std::ranges::sort(parts);
  return hash_of(fmt::to_string(fmt::join(parts, " ")));
}

void find_shared_lifetimes(std::span<FileJob* const> jobs, Resources& resources, Log& log) {
  std::vector<FileJob*> sorted(jobs.begin(), jobs.end());
  std::ranges::stable_sort(sorted, is_naturally_before, [](const FileJob* job) { return to_utf8(job->input); });
  std::map<std::string, Sharers> by_channel;
  for (FileJob* job : sorted) {
    for (const ChannelOptions& channel : job->channels()) {
      try {
        if (channel.options.is_on("across-files")) add_file(*job, channel, resources, by_channel[channel.name]);
      } catch (const Error&) {
        continue;
      }
    }
  }
  for (const auto& [channel, sharers] : by_channel) {
    Log own = log.about(channel);
    if (!sharers.jobs.empty()) fit_lifetimes_jointly(channel, sharers, resources.threads(), own);
  }
}

}  // namespace annflim
