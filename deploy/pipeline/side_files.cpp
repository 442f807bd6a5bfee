#include "deploy/pipeline/side_files.h"

#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/writers.h"
#include "deploy/pipeline/output_names.h"
#include "deploy/pipeline/region_table.h"
#include "deploy/pipeline/result_picture.h"

namespace annflim {

SideFiles::SideFiles(const std::filesystem::path& input, const std::filesystem::path& result, FitJob& job) : job_(job) {
  const Settings& settings = job.settings();
  const auto plan = [&](const std::string& ending) {
    const std::filesystem::path path = std::filesystem::path(result).replace_extension(ending);
    require_not_input(path, std::array{input, settings.pixels.mask.value_or(""), settings.pixels.regions.value_or("")});
    by_ending_.try_emplace(ending, path, job.options().is_on("force"));
  };
  plan(".png");
  for (const std::string& name : settings.pictures.names) plan("." + name + ".png");
  if (job.options().is_on("tiff")) plan(".ome.tif");
  if (settings.pixels.regions) plan(".regions.csv");
}

std::vector<std::string> SideFiles::write(const PreparedImage& image, const ImageFit& fit,
                                          const std::filesystem::path& stored) {
  const Settings& settings = job_.settings();
  by_ending_.at(".png").write(draw_result("", image, fit, settings).to_png());
  for (const std::string& name : settings.pictures.names)
    by_ending_.at("." + name + ".png").write(draw_result(name, image, fit, settings).to_png());
  if (by_ending_.contains(".ome.tif")) write_ome_tiff_maps(ResultReader(stored), by_ending_.at(".ome.tif"));
  if (image.regions) by_ending_.at(".regions.csv").write(region_table(image, fit.maps, job_.pool()));

  std::vector<std::string> names;
  for (auto& [ending, file] : by_ending_) {
    file.commit();
    names.push_back(to_utf8(file.path()));
  }
  return names;
}

}  // namespace annflim
