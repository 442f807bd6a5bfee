#include "deploy/study/file_fit.h"

#include <fmt/ranges.h>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/report/result_record.h"
#include "deploy/study/donor.h"
#include "deploy/study/file_writer.h"

namespace annflim {
namespace {

void warn_of_changes(const Sources& before, const Sources& after, Log& log) {
  for (const auto& [path, fingerprint] : before) {
    if (!after.contains(path) || after.at(path) != fingerprint)
      log.warn("{} changed while it was being fitted, so the result may mix two states of it; fit it again", path);
  }
}

void warn_of_doubled_channels(const std::vector<Summary>& channels, Log& log) {
  for (auto later = channels.begin(); later != channels.end(); ++later) {
    for (auto earlier = channels.begin(); earlier != later; ++earlier) {
      if (earlier->input == later->input && earlier->detector == later->detector &&
          earlier->pooled_photons == later->pooled_photons)
        log.warn("{} and {} are both detector {} of {}, with the same photons (--channel NAME=N)",
                 earlier->channel_name, later->channel_name, later->detector, later->input);
    }
  }
}

}  // namespace

Log log_of_channel(const std::string& name, Log& parent) {
  return Log([&parent, start = name.empty() ? "" : name + ": "](Log::Level level, std::string_view text) {
    level == Log::Level::kNote ? parent.note("{}{}", start, text) : parent.warn("{}{}", start, text);
  });
}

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

std::vector<ChannelRequest> read_channel_requests(std::span<const ChannelOptions> channels) {
  std::vector<ChannelRequest> requests;
  std::vector<std::string> names;
  for (const ChannelOptions& channel : channels) {
    for (const char* setting : {"regions", "cell-diameter", "derive"}) {
      if (channel.options.texts(setting) != channels[0].options.texts(setting))
        bad_call("--{} is of a whole file, but channels {} and {} differ in it", setting, channels[0].name,
                 channel.name);
    }
    requests.push_back({names.emplace_back(channel.name), read_fit_request(channel.options)});
  }
  for (const DerivedSetting& setting : requests[0].request.derived) channels_of_operands(setting, names);
  return requests;
}

void take_found_labels(const Source& first, Request& later) {
  const LabelSources& found = first.all_labels()->sources();
  LabelSources& labels = later.pixels.labels;
  if (labels.finds_mask && found.finds_mask) labels.mask_array = found.mask_array;
  labels.regions_array = found.regions_array;
  labels.regions_of_plane = found.regions_of_plane;
  if (!labels.mask_by_phasor.is_empty()) labels.mask_of_plane = found.mask_of_plane;
}

FileSummary fit_file(const FileJob& job, bool replace, Resources& resources, Log& log, const Progress& progress) {
  const Options options = job.options();
  const std::vector<ChannelOptions> channels = job.channels();
  std::vector<ChannelRequest> requests = read_channel_requests(channels);
  FileWriter writer(job.result, requests, Inputs({&job.input, 1}, options), replace);
  const Sources sources = job.sources.empty() ? job.read_sources() : job.sources;
  log.add({}, job.warnings);

  FileSummary summary{to_utf8(job.input)};
  std::vector<Calibration> calibrations;
  Attributes record;
  for (size_t index = 0; index < channels.size(); ++index) {
    const ChannelOptions& channel = channels[index];
    Request& request = requests[index].request;
    if (job.lifetimes.contains(channel.name)) share_lifetimes(job.lifetimes.at(channel.name), request);
    Log own = log_of_channel(channel.name, log);
    const Progress of_channel = [&](double share) {
      if (progress) progress((static_cast<double>(index) + share) / static_cast<double>(channels.size()));
    };
    Analysis analysis(request, resources, Input::open(channel.file.value_or(job.input), request.data), own,
                      context_of(job, channel));
    for (size_t later = 1; index == 0 && later < requests.size(); ++later)
      take_found_labels(analysis.source(), requests[later].request);
    summary.channels.push_back(writer.write_channel(analysis, own, of_channel));
    calibrations.push_back(analysis.calibration());
    const Attributes of_this = analysis.record(summary.channels.back(), own);
    channel.name.empty() ? void(record = of_this) : writer.end_named_channel(of_this);
  }
  const std::string title = to_utf8(job.input.filename());
  summary.derived = writer.write_derived(title, resources.threads(), log);
  if (const auto names = writer.left_over(); !names.empty() && std::filesystem::exists(job.result))
    log.note("from an earlier fit, and not made anew: {}", fmt::join(names, ", "));
  warn_of_doubled_channels(summary.channels, log);
  warn_of_changes(sources, job.read_sources(), log);

  summary.warnings = log.warnings();
  record.set("input", summary.input);
  record.set("settings", options.to_json());
  record.set("sources", to_json(sources));
  if (!job.batch_key.empty()) record.set("batch_key", job.batch_key);
  record.set("calibration", to_json(calibrations));
  record.set("summary", to_json(summary));
  add_messages(log, record);
  summary.files = writer.commit(record, title);
  return summary;
}

}  // namespace annflim
