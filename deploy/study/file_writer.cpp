#include "deploy/study/file_writer.h"

#include <deque>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/report/result_record.h"

namespace annflim {

FileWriter::FileWriter(const std::filesystem::path& result, std::span<const ChannelRequest> channels,
                       const Inputs& inputs, bool replace)
    : channels_(channels), file_(inputs.guard(result), replace), side_files_(result, channels, inputs, replace) {}

void FileWriter::write_labels(const Source& source, size_t plane) {
  const PixelLabels labels = source.labels(plane);
  if (labels.regions_image) result_->write_labels(kStoredRegions, *labels.regions_image, plane);
  if (labels.mask_image) result_->write_labels(kStoredMask, PixelLabels{labels.mask_image}.outlined(), plane);
}

Summary FileWriter::write_channel(Analysis& analysis, Log& log, const Progress& progress) {
  Source& source = analysis.source();
  const Request& request = analysis.request();
  if (!result_) {
    result_ = std::make_unique<ResultWriter>(file_);
    labels_ = source.all_labels();
    planes_ = source.planes();
  }
  const size_t step = request.data.frames_per_image;
  result_->begin_channel(analysis.calibration().name,
                         {step > 0 ? std::optional(source.frames().size() / step) : std::nullopt,
                          source.is_stack() ? std::optional(source.planes().size()) : std::nullopt});
  RegionSums sums;
  const auto store_plane = [&](size_t plane, const Result& fit) {
    sums.add_plane(source, plane, source.frames(), fit.maps);
    result_->write(fit.maps, {std::nullopt, plane});
    write_labels(source, plane);
    if (source.is_stack()) result_->write_plane_values(plane, plane_values(source.planes()[plane], fit));
  };
  const Result whole = analysis.fit(store_plane, step > 0 ? Progress() : progress);
  Summary summary = analysis.review(whole, log);
  side_files_.write_channel(analysis, whole);
  regions_.add_channel(facts_.size(), analysis, whole, sums);
  if (step > 0) write_series(analysis, whole, log, progress);
  facts_.push_back(ChannelFacts::of(analysis.calibration().name, analysis.plan(), whole, request.derived));
  analysis.plan().estimator->report_device(log);
  return summary;
}

void FileWriter::write_series(Analysis& analysis, const Result& whole, Log& log, const Progress& progress) {
  const size_t step = analysis.request().data.frames_per_image;
  const IndexRange frames = analysis.source().frames();
  const size_t images = frames.size() / step;
  for (size_t image = 0; image < images; ++image) {
    const IndexRange own{frames.begin + image * step, frames.begin + (image + 1) * step};
    RegionSums sums;
    const auto store_plane = [&](size_t plane, const Result& fit) {
      sums.add_plane(analysis.source(), plane, own, fit.maps);
      result_->write(fit.maps, {image, plane});
    };
    result_->write_series_values(image, series_values(own, analysis.fit(store_plane, {}, own)));
    traces_.add_channel(facts_.size(), analysis, whole, sums, {{image, own.begin}});
    if (progress) progress(static_cast<double>(image + 1) / static_cast<double>(images));
  }
  log.note("the result has {} images; the summary and the picture are of all frames summed", images);
  if (frames.size() % step > 0)
    log.note("the last {} frames fill no image, and are left out of the series", frames.size() % step);
}

void FileWriter::derive_image(Derivation& derivation, std::optional<size_t> time, ThreadPool& threads) {
  const std::string& name = derivation.setting().name;
  std::map<uint32_t, Moments> by_region;
  for (size_t plane = 0; plane < planes_.size(); ++plane) {
    const ImagePlace place{time, plane};
    std::deque<Maps> held;
    std::vector<const Maps*> maps(facts_.size());
    for (size_t channel = 0; channel < maps.size(); ++channel) {
      if (derivation.uses(channel)) maps[channel] = &held.emplace_back(result_->read_back(channel, place));
    }
    const DerivedImage image = derivation.image(maps, !time, threads);
    result_->write_derived({name, "", kFloat32, image.values.data()}, place);
    if (!image.sigmas.empty()) result_->write_derived({name + "_sigma", "", kFloat32, image.sigmas.data()}, place);
    if (const auto regions = labels_->of_plane(planes_[plane]).regions_image)
      add_by_region(*regions, image.values, by_region);
  }
  (time ? traces_ : regions_).add_derived(derivation, by_region, time.value_or(0));
}

std::vector<DerivedSummary> FileWriter::write_derived(const std::string& title, ThreadPool& threads, Log& log) {
  const Request& request = channels_[0].request;
  const MapLayout& first = result_->layouts()[0];
  std::vector<DerivedSummary> summaries;
  for (const DerivedSetting& setting : request.derived) {
    for (const MapLayout& other : result_->layouts()) {
      if (other.height != first.height || other.width != first.width || other.axes.planes != first.axes.planes ||
          other.axes.times != first.axes.times)
        bad_data("--derive needs channels with the same pixels, planes and times, but those of {} differ", title);
    }
    Derivation derivation(setting, facts_, log);
    derive_image(derivation, std::nullopt, threads);
    for (size_t time = 0; time < first.axes.times.value_or(0); ++time) derive_image(derivation, time, threads);
    summaries.push_back(derivation.summary());

    const PictureSettings& pictures = request.pictures;
    const auto range = pictures.derived_ranges.find(setting.name);
    derived_figures_.push_back(
        {.ending = picture_ending("", setting.name),
         .channel = facts_[derivation.first_channel()].name,
         .map = setting.name,
         .range = range != pictures.derived_ranges.end() ? std::optional(range->second) : std::nullopt,
         .colours = pictures.colours,
         .caption = fmt::format("{}: {} = {}", title, setting.name, setting.typed),
         .shows_outlines = pictures.shows_outlines,
         .shade = pictures.shade});
  }
  return summaries;
}

std::vector<std::string> FileWriter::commit(Attributes record, const std::string& title) {
  std::string expressions;
  for (const DerivedSetting& setting : channels_[0].request.derived)
    expressions += fmt::format("{}{}={}", expressions.empty() ? "" : "\n", setting.name, setting.typed);
  if (!expressions.empty()) record.set("derived", expressions);
  const std::string regions = to_csv(regions_.table());
  result_->write_region_table(regions);
  result_->finish(std::move(record));

  side_files_.write_regions(regions);
  side_files_.write_traces(traces_.table(), title);
  side_files_.write_tiffs(file_.draft());
  for (const MapFigure& figure : derived_figures_)
    side_files_.write_picture(figure.ending, draw_figure(figure, file_.draft()));
  std::vector<OutputFile*> drafts = side_files_.drafts();
  std::vector<std::string> names{to_utf8(file_.path())};
  for (const OutputFile* draft : drafts) names.push_back(to_utf8(draft->path()));
  // Last, since a batch takes it to mean that the file is done.
  drafts.push_back(&file_);
  OutputFile::commit_together(drafts);
  return names;
}

}  // namespace annflim
