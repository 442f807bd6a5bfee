#include "deploy/study/output/file_writer.h"

#include <future>

#include "deploy/core/text.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/report/result_record.h"

namespace annflim {

FileWriter::FileWriter(const std::filesystem::path& result, std::span<const ChannelRequest> channels,
                       const Inputs& inputs, bool replace, std::string title)
    : first_(channels[0].request),
      title_(std::move(title)),
      file_(inputs.guard(result), replace),
      side_files_(result, channels, inputs, replace) {}

void FileWriter::begin_channel(const Analysis& analysis, LeadingAxes axes) {
  if (!result_) result_ = std::make_unique<ResultWriter>(file_);
  result_->begin_channel(analysis.calibration().name, axes);
}

void FileWriter::take_plane(const Analysis& analysis, const Result& fit, ImagePlace place) {
  const Source& source = analysis.source();
  if (place.time) {
    result_->write(fit.maps, place);
    if (!source.all_labels()->sources().tracks) return;
    const auto image = source.all_labels()->of_image(source.planes()[place.plane], *place.time).regions_image;
    result_->write({std::string(kStoredTracks), "label", kUint32, image->labels.data()}, image->height, image->width,
                   place);
  } else if (source.is_stack()) {
    write_sum_of_frames(fit.maps, source.labels(place.plane), place.plane);
    result_->write_plane_values(place.plane, plane_values(source.planes()[place.plane], fit));
  }
}

void FileWriter::write_sum_of_frames(const Maps& maps, const PixelLabels& labels, size_t plane) {
  result_->write(maps, {std::nullopt, plane});
  if (labels.regions_image) result_->write_labels(kStoredRegions, *labels.regions_image, plane);
  if (labels.nuclei_image) result_->write_labels(kStoredNuclei, *labels.nuclei_image, plane);
  if (labels.mask_image) result_->write_labels(kStoredMask, PixelLabels{labels.mask_image}.outlined(), plane);
}

void FileWriter::end_time(size_t time, IndexRange frames, const Result& fit) {
  result_->write_series_values(time, series_values(frames, fit));
}

void FileWriter::end_channel(const Analysis& analysis, Result& whole, const Summary& summary, const Log& log) {
  // A single plane is written only now, while it is drawn: neither can use more than one core.
  std::future<void> written;
  if (!analysis.source().is_stack()) {
    written = std::async(analysis.threads().threads() > 1 ? std::launch::async : std::launch::deferred,
                         [&, labels = analysis.source().labels(0)] { write_sum_of_frames(whole.maps, labels, 0); });
  }
  side_files_.write_channel(analysis, whole);
  const Curves curves = analysis.curves(whole);
  const Attributes own = analysis.record(summary, log);
  if (written.valid()) written.get();
  result_->write(curves);
  calibrations_.emplace_back(analysis.calibration()).name.empty() ? void(record_ = own) : result_->end_channel(own);
}

std::shared_ptr<const Maps> FileWriter::read_back(size_t channel, ImagePlace place) const {
  return std::make_shared<Maps>(result_->read_back(channel, place));
}

void FileWriter::take_derived(const Derivation& derivation, const DerivedImage& image, ImagePlace place) {
  const DerivedSetting& setting = derivation.setting();
  result_->write_derived({setting.name, "", kFloat32, image.values.data()}, place);
  if (!image.sigmas.empty())
    result_->write_derived({setting.name + "_sigma", "", kFloat32, image.sigmas.data()}, place);
  if (place.time || place.plane > 0) return;
  const PictureSettings& pictures = first_.pictures;
  const auto range = pictures.derived_ranges.find(setting.name);
  derived_figures_.push_back(
      {.ending = picture_ending("", setting.name),
       .channel = derivation.first_channel().name,
       .map = setting.name,
       .range = range != pictures.derived_ranges.end() ? std::optional(range->second) : std::nullopt,
       .colours = pictures.colours,
       .caption = fmt::format("{}: {} = {}", title_, setting.name, setting.typed),
       .shows_outlines = pictures.shows_outlines,
       .shade = pictures.shade,
       .earlier = pictures.earlier_ranges});
}

std::vector<std::string> FileWriter::commit(const FittedChannels& fitted) {
  const std::string regions = to_csv(fitted.regions.table());
  const std::string traces = to_csv(fitted.traces.table());
  result_->write_region_table(regions);
  result_->write_trace_table(traces);
  result_->finish(record_);
  side_files_.write_regions(fitted.regions.table(), regions);
  side_files_.write_traces(fitted.traces.table(), traces, first_.stimulus_s, title_);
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
