#include "deploy/study/output/side_files.h"

#include "deploy/core/text.h"
#include "deploy/io/regions/geojson.h"
#include "deploy/io/regions/imagej_roi.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/tiff/tiff_file.h"
#include "deploy/io/writers.h"
#include "deploy/render/map_picture.h"
#include "deploy/report/result_plots.h"
#include "deploy/spatial/outlines.h"

namespace annflim {
namespace {

constexpr const char* kTiff = ".ome.tif";
constexpr const char* kPhasorTiff = ".phasor.ome.tif";
constexpr const char* kDerivedTiff = ".derived.ome.tif";
constexpr const char* kRegionTable = ".regions.csv";
constexpr const char* kRegionImage = ".regions.tif";
constexpr const char* kRegionArchive = ".regions.zip";
constexpr const char* kRegionShapes = ".regions.geojson";
constexpr const char* kTraceTable = ".traces.csv";

std::filesystem::path path_of(std::filesystem::path result, const std::string& ending) {
  return result.replace_extension(ending);
}

/// Empty where there is nothing to check.
std::string ending_of_outlines(const Request& request) {
  const LabelSources& labels = request.pixels.labels;
  return labels.has_regions()                                                               ? ".regions"
         : (labels.finds_mask || !labels.mask_by_phasor.is_empty()) && !request.pixels.pool ? ".mask"
                                                                                            : "";
}

/// Other programs open an image of labels as it is.
bool are_drawn(const LabelSources& labels) {
  const std::string ending = lowercase(to_utf8(labels.regions.value_or("").extension()));
  return ending == ".geojson" || ending == ".json" || ending == ".roi" || ending == ".zip" ||
         !labels.drawn_regions.empty();
}

std::vector<std::string> endings_of(std::span<const ChannelRequest> channels) {
  std::vector<std::string> endings;
  const auto add_picture = [&](const std::string& ending, const Request& request) {
    endings.push_back(ending + ".png");
    if (request.pictures.writes_svg) endings.push_back(ending + ".svg");
  };
  for (const auto& [name, request] : channels) {
    add_picture(picture_ending(name, ""), request);
    for (const std::string& picture : request.pictures.names) add_picture(picture_ending(name, picture), request);
    if (request.pictures.writes_tiff) endings.push_back(picture_ending(name, "") + kTiff);
    if (request.pictures.writes_tiff && request.method.name == phasor_method().name)
      endings.push_back(picture_ending(name, "") + kPhasorTiff);
  }
  const Request& first = channels[0].request;
  for (const DerivedSetting& derived : first.derived) add_picture(picture_ending("", derived.name), first);
  if (!first.derived.empty() && first.pictures.writes_tiff) endings.emplace_back(kDerivedTiff);
  if (const std::string ending = ending_of_outlines(first); !ending.empty()) add_picture(ending, first);
  const LabelSources& labels = first.pixels.labels;
  if (!first.has_region_table()) return endings;
  endings.emplace_back(kRegionTable);
  if (labels.finds_regions || are_drawn(labels) || !labels.regions_by_phasor.is_empty())
    endings.emplace_back(kRegionImage);
  if (labels.finds_regions || !labels.drawn_regions.empty())
    endings.insert(endings.end(), {kRegionArchive, kRegionShapes});
  if (!first.has_traces()) return endings;
  endings.emplace_back(kTraceTable);
  add_picture(".traces", first);
  return endings;
}

}  // namespace

SideFiles::SideFiles(const std::filesystem::path& result, std::span<const ChannelRequest> channels,
                     const Inputs& inputs, bool replace)
    : result_(result) {
  for (const ChannelRequest& channel : channels) channel_names_.push_back(channel.name);

  for (const std::string& ending : endings_of(channels))
    by_ending_.try_emplace(ending, inputs.guard(path_of(result, ending)), replace);
}

std::vector<std::filesystem::path> SideFiles::paths(const std::filesystem::path& result,
                                                    std::span<const ChannelRequest> channels) {
  std::vector<std::filesystem::path> all;
  for (const std::string& ending : endings_of(channels)) all.push_back(path_of(result, ending));
  return all;
}

void SideFiles::write_picture(const std::string& ending, const Picture& picture) {
  by_ending_.at(ending + ".png").write(picture.to_png());
  if (by_ending_.contains(ending + ".svg")) by_ending_.at(ending + ".svg").write(picture.to_svg());
}

void SideFiles::write_channel(const Analysis& analysis, const Result& fit) {
  const PictureSubject subject = analysis.picture_subject();
  write_picture(picture_ending(subject.channel_name, ""), draw_result("", subject, fit));
  for (const std::string& name : subject.settings.names)
    write_picture(picture_ending(subject.channel_name, name), draw_result(name, subject, fit));
  if (subject.channel_name == channel_names_[0]) write_labels(analysis, fit);
}

void SideFiles::write_labels(const Analysis& analysis, const Result& fit) {
  const Source& source = analysis.source();
  if (const std::string ending = ending_of_outlines(analysis.request()); !ending.empty())
    write_picture(ending, draw_regions(analysis.picture_subject(), fit));
  const Labels& labels = *source.all_labels();
  if (by_ending_.contains(kRegionArchive)) {
    outlines_ = outlines_of(labels, source.planes()[0]);
    write_imagej_rois(outlines_, by_ending_.at(kRegionArchive));
    if (const auto nuclei = source.labels().nuclei_image) {
      nuclei_ = trace_outlines(*nuclei);
      for (Outline& outline : nuclei_) outline.name = nuclei->name_of(std::stoul(outline.name));
    }
  }
  if (!by_ending_.contains(kRegionImage)) return;
  if (const auto& tracks = labels.sources().tracks) {
    return write_tiff_labels(
        tracks->images.size(), [&](size_t image) { return labels.of_image(source.planes()[0], image).outlined(); },
        source.info().pixel_size_um.value_or(0), by_ending_.at(kRegionImage));
  }
  const size_t planes = analysis.request().pixels.labels.finds_regions ? 1 : source.planes().size();
  write_tiff_labels(
      planes, [&](size_t plane) { return source.labels(plane).outlined(); }, source.info().pixel_size_um.value_or(0),
      by_ending_.at(kRegionImage));
}

void SideFiles::write_regions(const Table& regions, std::string_view csv) {
  if (by_ending_.contains(kRegionShapes)) by_ending_.at(kRegionShapes).write(to_geojson(outlines_, nuclei_, regions));
  if (by_ending_.contains(kRegionTable)) by_ending_.at(kRegionTable).write(kByteOrderMark + std::string(csv));
}

void SideFiles::write_traces(const Table& traces, std::string_view csv, std::optional<double> stimulus_s,
                             const std::string& title) {
  if (!by_ending_.contains(kTraceTable)) return;
  if (traces.rows() == 0)
    bad_data("no image of {} has a pixel with an estimate, so there are no traces (--bin, --min-photons)", title);
  by_ending_.at(kTraceTable).write(kByteOrderMark + std::string(csv));
  write_picture(".traces", draw_traces(traces, stimulus_s, title));
}

void SideFiles::write_tiffs(const std::filesystem::path& stored) {
  for (const std::string& channel : channel_names_) {
    if (const auto file = by_ending_.find(picture_ending(channel, "") + kTiff); file != by_ending_.end())
      write_ome_tiff_maps(ResultReader(stored, channel), file->second);
    if (const auto file = by_ending_.find(picture_ending(channel, "") + kPhasorTiff); file != by_ending_.end())
      write_phasor_tiff(ResultReader(stored, channel), file->second);
  }
  if (by_ending_.contains(kDerivedTiff)) write_ome_tiff_derived(ResultReader(stored), by_ending_.at(kDerivedTiff));
}

std::vector<std::string> SideFiles::left_over() const {
  std::vector<std::string> endings{kDerivedTiff, kRegionTable, ".regions.png", ".mask.png", kTraceTable, ".traces.png"};
  for (const std::string& channel : channel_names_) {
    endings.push_back(picture_ending(channel, "") + kTiff);
    endings.push_back(picture_ending(channel, "") + kPhasorTiff);
    endings.push_back(picture_ending(channel, "") + ".svg");
    for (const QuantityInfo& quantity : kQuantities) endings.push_back(picture_ending(channel, quantity.name) + ".png");
    for (const std::string_view plot : PictureSettings::kPlots)
      endings.push_back(picture_ending(channel, plot) + ".png");
  }
  std::vector<std::string> names;
  for (const std::string& ending : endings) {
    const std::filesystem::path path = path_of(result_, ending);
    if (!by_ending_.contains(ending) && std::filesystem::exists(path)) names.push_back(to_utf8(path));
  }
  return names;
}

std::vector<OutputFile*> SideFiles::drafts() {
  std::vector<OutputFile*> files;
  files.reserve(by_ending_.size());
  for (auto& [ending, file] : by_ending_) files.push_back(&file);
  return files;
}

}  // namespace annflim
