#include "deploy/study/file_fit.h"

#include <fmt/ranges.h>

#include <deque>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/text.h"
#include "deploy/report/result_record.h"
#include "deploy/study/donor.h"
#include "deploy/study/side_files.h"

namespace annflim {
namespace {

/// Fits each run of frames with the plan that their sum was calibrated for.
void write_series(Analysis& analysis, ResultWriter& writer, Log& log, const Progress& progress) {
  const size_t step = analysis.request().data.frames_per_image;
  const IndexRange frames = analysis.source().frames();
  const size_t images = frames.size() / step;
  for (size_t image = 0; image < images; ++image) {
    const IndexRange own{frames.begin + image * step, frames.begin + (image + 1) * step};
    const Result fit = analysis.fit([&](size_t /*plane*/, const Result& plane) { writer.append(plane.maps); }, {}, own);
    writer.write_series_values(image, series_values(own, fit));
    if (progress) progress(static_cast<double>(image + 1) / static_cast<double>(images));
  }
  log.note("the result has {} images; the summary and the picture are of all frames summed", images);
  if (frames.size() % step > 0)
    log.note("the last {} frames fill no image, and are left out of the series", frames.size() % step);
}

Summary write_channel(Analysis& analysis, ResultWriter& writer, SideFiles& side_files, Log& log,
                      const Progress& progress) {
  Source& source = analysis.source();
  const PictureSubject subject = analysis.picture_subject();
  const size_t step = analysis.request().data.frames_per_image;
  writer.begin_channel(analysis.calibration().name,
                       {step > 0 ? std::optional(source.frames().size() / step) : std::nullopt,
                        source.is_stack() ? std::optional(source.planes().size()) : std::nullopt});
  RegionTable regions;
  const auto store_plane = [&](size_t plane, const Result& fit) {
    regions.add_plane(source, plane, fit.maps);
    if (step == 0) writer.append(fit.maps);
    if (source.is_stack()) writer.write_plane_values(plane, plane_values(source.planes()[plane], fit));
  };
  const Result result = analysis.fit(store_plane, step > 0 ? Progress() : progress);
  Summary summary = analysis.review(result, log);
  side_files.write(analysis, subject, result, regions);
  if (step > 0) write_series(analysis, writer, log, progress);
  analysis.plan().estimator->report_device(log);
  return summary;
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

FileSummary fit_file(const FileJob& job, bool replace, Resources& resources, Log& log, const Progress& progress) {
  const Options options = job.options();
  const std::vector<ChannelOptions> channels = job.channels();
  const Inputs inputs({&job.input, 1}, options);
  OutputFile result_file(inputs.guard(job.result), replace);
  std::vector<Request> requests;
  std::deque<SideFiles> side_files;
  for (const ChannelOptions& channel : channels)
    side_files.emplace_back(job.result, channel.name, requests.emplace_back(read_fit_request(channel.options)), inputs,
                            replace);
  const Sources sources = job.sources.empty() ? job.read_sources() : job.sources;
  log.add({}, job.warnings);

  FileSummary summary{to_utf8(job.input)};
  std::unique_ptr<ResultWriter> writer;
  std::vector<Calibration> calibrations;
  Attributes record;
  for (size_t index = 0; index < channels.size(); ++index) {
    const ChannelOptions& channel = channels[index];
    Log own = log_of_channel(channel.name, log);
    const Progress of_channel = [&](double share) {
      if (progress) progress((static_cast<double>(index) + share) / static_cast<double>(channels.size()));
    };
    Analysis analysis(requests[index], resources, Input::open(channel.file.value_or(job.input), requests[index].data),
                      own, context_of(job, channel));
    if (!writer) writer = std::make_unique<ResultWriter>(result_file);
    summary.channels.push_back(write_channel(analysis, *writer, side_files[index], own, of_channel));
    calibrations.push_back(analysis.calibration());
    const Attributes of_this = analysis.record(summary.channels.back(), own);
    channel.name.empty() ? void(record = of_this) : writer->end_channel(of_this);
    if (const auto names = side_files[index].left_over(); !names.empty() && std::filesystem::exists(job.result))
      log.note("from an earlier fit, and not made anew: {}", fmt::join(names, ", "));
  }
  warn_of_doubled_channels(summary.channels, log);
  warn_of_changes(sources, job.read_sources(), log);

  summary.warnings = log.warnings();
  record.set("input", summary.input);
  record.set("settings", options.to_json());
  record.set("sources", to_json(sources));
  record.set("calibration", to_json(calibrations));
  record.set("summary", to_json(summary));
  add_messages(log, record);
  writer->finish(record);

  std::vector<OutputFile*> drafts;
  for (SideFiles& files : side_files) {
    files.write_tiff(result_file.draft());
    std::ranges::copy(files.drafts(), std::back_inserter(drafts));
  }
  summary.files = {to_utf8(job.result)};
  for (const OutputFile* draft : drafts) summary.files.push_back(to_utf8(draft->path()));
  // Last, since a batch takes it to mean that the file is done.
  drafts.push_back(&result_file);
  OutputFile::commit_together(drafts);
  return summary;
}

}  // namespace annflim
