#include "deploy/study/file_fit.h"

#include <fmt/ranges.h>

#include "deploy/core/text.h"
#include "deploy/report/result_record.h"
#include "deploy/study/output/file_writer.h"
#include "deploy/study/reference_decays.h"

namespace annflim {
namespace {

void warn_of_changes(const Sources& before, const Sources& after, Log& log) {
  for (const auto& [path, fingerprint] : before) {
    if (!after.contains(path) || after.at(path) != fingerprint) log.diagnose("file_changed", path);
  }
}

}  // namespace

Context context_of(const FileJob& job, const ChannelOptions& channel) {
  Context context{.channel_name = channel.name};
  if (const auto shared = job.calibrations.find(channel.name); shared != job.calibrations.end())
    context.calibration = shared->second;
  if (!channel.options.has("donor") || job.row.all().empty()) return context;
  Options flags;
  for (const ChannelOptions& own : channels_of(job.flags)) {
    if (own.name.empty() || lowercase(own.name) == lowercase(channel.name)) flags = own.options;
  }
  context.donor_options = donor_options(flags, channel.options);
  return context;
}

FileSummary fit_file(const FileJob& job, bool replace, Resources& resources, Log& log, const Progress& progress) {
  const Options options = job.options();
  const std::vector<ChannelOptions> channels = job.channels();
  std::vector<ChannelRequest> requests = read_channel_requests(channels);
  for (ChannelRequest& own : requests) own.request.pictures.earlier_ranges = resources.colour_ranges.get();
  FileWriter writer(job.result, requests, Inputs({&job.input, 1}, options), replace, to_utf8(job.input.filename()));
  const Sources sources = job.sources.empty() ? job.read_sources() : job.sources;
  log.add(job.warnings);

  const auto open = [&](size_t place, Request request, Log& own) {
    const ChannelOptions& channel = channels[place];
    if (job.lifetimes.contains(channel.name)) share_lifetimes(job.lifetimes.at(channel.name), request);
    return Analysis(request, resources, Input::of_sample(channel.file.value_or(job.input), request), own,
                    context_of(job, channel));
  };
  FittedChannels fitted = fit_channels(requests, open, writer, resources.threads(), log, progress);
  FileSummary& summary = fitted.summary;
  summary.input = to_utf8(job.input);
  if (const auto names = writer.left_over(); !names.empty() && std::filesystem::exists(job.result))
    log.note("from an earlier fit, and not made anew: {}", fmt::join(names, ", "));
  warn_of_changes(sources, job.read_sources_like(sources), log);

  summary.diagnostics = log.all();
  Attributes& record = writer.record();
  add_file_record({options, requests[0].request.derived, writer.calibrations(), summary, to_json(sources)}, log,
                  record);
  if (!job.batch_key.empty()) record.set("batch_key", job.batch_key);
  summary.files = writer.commit(fitted);
  return summary;
}

}  // namespace annflim
