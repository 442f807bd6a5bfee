#include "deploy/study/side_files.h"

#include "deploy/core/text.h"
#include "deploy/io/writers.h"

namespace annflim {
namespace {

constexpr const char* kTiff = ".ome.tif";
constexpr const char* kRegions = ".regions.csv";

std::string picture_ending(std::string_view name) { return name.empty() ? ".png" : fmt::format(".{}.png", name); }

std::filesystem::path path_of(std::filesystem::path result, const std::string& channel_name,
                              const std::string& ending) {
  return result.replace_extension(channel_name.empty() ? ending : "." + channel_name + ending);
}

std::vector<std::string> endings_of(const Request& request) {
  std::vector<std::string> endings{picture_ending("")};
  for (const std::string& name : request.pictures.names) endings.push_back(picture_ending(name));
  if (request.pictures.writes_tiff) endings.emplace_back(kTiff);
  if (request.pixels.labels.regions) endings.emplace_back(kRegions);
  return endings;
}

}  // namespace

SideFiles::SideFiles(const std::filesystem::path& result, const std::string& channel_name, const Request& request,
                     const Inputs& inputs, bool replace)
    : result_(result), channel_name_(channel_name) {
  for (const std::string& ending : endings_of(request))
    by_ending_.try_emplace(ending, inputs.guard(path_of(result, channel_name, ending)), replace);
}

std::vector<std::filesystem::path> SideFiles::paths(const std::filesystem::path& result,
                                                    const std::string& channel_name, const Request& request) {
  std::vector<std::filesystem::path> all;
  for (const std::string& ending : endings_of(request)) all.push_back(path_of(result, channel_name, ending));
  return all;
}

void SideFiles::write(const Analysis& analysis, const PictureSubject& subject, const Result& fit,
                      const RegionTable& regions) {
  by_ending_.at(picture_ending("")).write(draw_result("", subject, fit).to_png());
  for (const std::string& name : subject.settings.names)
    by_ending_.at(picture_ending(name)).write(draw_result(name, subject, fit).to_png());
  if (by_ending_.contains(kRegions)) by_ending_.at(kRegions).write(regions.to_csv(analysis.plan(), analysis.threads()));
}

void SideFiles::write_tiff(const std::filesystem::path& stored) {
  if (by_ending_.contains(kTiff)) write_ome_tiff_maps(ResultReader(stored, channel_name_), by_ending_.at(kTiff));
}

std::vector<std::string> SideFiles::left_over() const {
  std::vector<std::string> endings{kTiff, kRegions};
  for (const QuantityInfo& quantity : kQuantities) endings.push_back(picture_ending(quantity.name));
  for (const std::string_view plot : PictureSettings::kPlots) endings.push_back(picture_ending(plot));
  std::vector<std::string> names;
  for (const std::string& ending : endings) {
    const std::filesystem::path path = path_of(result_, channel_name_, ending);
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
