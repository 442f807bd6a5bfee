#include "deploy/viewer/folder_listing.h"

#include <algorithm>

#include "deploy/calibrate/decay_shape.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/engine/image_fit.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/text/sheet.h"
#include "deploy/render/map_picture.h"
#include "deploy/render/plot.h"
#include "deploy/viewer/fit_flags.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

constexpr double kThumbnailSide = 128;

/// An array may as well be a picture of labels, or an IRF.
std::string_view kind_of_array(const fs::path& path, const Options& flags) {
  try {
    if (is_result(path)) return "result";
    const CubeInfo info = open_data_file(path, read_request(reading_flags(flags)).data.read_options())->channels()[0];
    if (info.pixels() == 1) return "decay";
    if (info.height > 1 && info.bins >= 4) return "data";
  } catch (const Error&) {
    // Opening it tells the user which setting it needs. A TIFF file that is no stack is a picture.
    if (!lowercase(to_utf8(path.extension())).starts_with(".t")) return "data";
  }
  return "labels";
}

std::string_view kind_of(const fs::path& path, const Options& flags) {
  const std::string ending = lowercase(to_utf8(path.extension()));
  const auto ends_in = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::count(endings, ending) > 0;
  };
  if (ends_in({".h5", ".hdf5", ".tif", ".tiff", ".btf", ".tf8", ".npy"})) return kind_of_array(path, flags);
  if (is_listed(path)) return "data";
  if (ends_in({".safetensors"})) return "model";
  if (ends_in({".roi", ".zip", ".png", ".geojson"})) return "labels";
  return ends_in({".txt", ".csv", ".tsv", ".asc", ".dat"}) ? "decay" : "";
}

/// To keep a listing quick, it reads only files that are named like an IRF, and small ones while `bytes_left` last.
bool holds_irf(const fs::path& path, const Options& flags, uintmax_t& bytes_left) try {
  const uintmax_t bytes = fs::file_size(path);
  if (lowercase(to_utf8(path.filename())).find("irf") == std::string::npos) {
    if (8 * bytes > bytes_left) return false;
    bytes_left -= std::min(std::max<uintmax_t>(bytes, 1U << 17U), bytes_left);
  }
  const Request request = read_request(reading_flags(flags));
  Log quiet;
  ThreadPool caller_only(1);
  return is_shaped_like_irf(
      open_source(Input::open(path, request.data, true), request, nullptr, quiet).pooled_decay(caller_only),
      to_utf8(path));
} catch (const std::exception&) {
  return false;
}

/// Later sheets count over earlier ones.
void take_conditions(const fs::path& sheet, const Workspace& workspace, std::vector<ListedFile>& files) {
  std::map<std::string, ListedFile*> by_name;
  for (ListedFile& file : files) by_name[file.name] = &file;
  try {
    const Sheet table = read_sheet_of_files(sheet);
    const auto names =
        static_cast<size_t>(std::ranges::find(table.headings, "file", lowercase) - table.headings.begin());
    for (const Sheet::Row& row : table.rows) {
      const auto file = names < row.cells.size()
                            ? by_name.find(workspace.name_of(typed_path(sheet.parent_path(), row.cells[names])))
                            : by_name.end();
      for (size_t column = 0; file != by_name.end() && column < row.cells.size(); ++column) {
        std::string name = lowercase(table.headings[column]);
        if (name == "dish" || name == "animal") name = "replicate";
        if (name == "condition" || name == "replicate" || name == "pair" || name == "group" || name == "time")
          file->second->cells[name] = as_typed(row.cells[column]);
      }
    }
  } catch (const Error&) {
    return;  // It is only a help in filling in the table.
  }
}

/// A result's pictures and tables, but not its regions, which can be loaded again.
void leave_out_side_files(std::vector<ListedFile>& files) {
  std::vector<std::string> stems;
  for (const ListedFile& file : files) {
    if (file.kind == "result") stems.push_back(file.name.substr(0, file.name.rfind('.') + 1));
  }
  std::ranges::sort(stems);
  std::erase_if(files, [&](const ListedFile& file) {
    const std::string_view name = file.name;
    const auto after = std::ranges::upper_bound(stems, file.name);
    return after != stems.begin() && name.starts_with(*std::prev(after)) &&
           (name.ends_with(".png") || name.ends_with(".csv") || name.ends_with(".ome.tif") ||
            name.ends_with(".regions.tif") || name.ends_with(".regions.geojson"));
  });
}

Picture sketch_of(const std::vector<double>& decay) {
  Series line{"", {}, {kSeriesColours[2], 1.5}};
  for (const double count : decay) line.points.push_back({static_cast<double>(line.points.size()), count});
  const Plot plot{.x = {.range = Interval{0, static_cast<double>(decay.size())}},
                  .y = {.is_log = true},
                  .series = {line},
                  .has_grid = false};
  return {kThumbnailSide, kThumbnailSide, [plot](Surface& surface) {
            surface.fill({0, 0, kThumbnailSide, kThumbnailSide}, kWhite);
            draw_plot(plot, {0, 0, kThumbnailSide, kThumbnailSide}, 0.01, surface);
          }};
}

}  // namespace

FolderListing list_folder(const Workspace& workspace, const Options& flags) {
  FolderListing listing;
  std::vector<fs::path> sheets;
  size_t seen = 0;
  uintmax_t bytes_left = uintmax_t{8} << 20U;
  for (auto entry = fs::recursive_directory_iterator(workspace.folder(), fs::directory_options::skip_permission_denied);
       entry != fs::recursive_directory_iterator() && !listing.is_cut; ++entry) {
    const fs::path& path = entry->path();
    const bool is_hidden = to_utf8(path.filename()).starts_with('.');
    const bool has_gates = entry->is_directory() && !is_folder_of_data(path);
    if (is_hidden || has_gates || entry.depth() == FolderListing::kMostDepth) entry.disable_recursion_pending();
    listing.is_cut = ++seen == FolderListing::kMostFiles;
    if (std::error_code unknown; is_hidden || !(has_gates || entry->is_regular_file(unknown)) || !workspace.holds(path))
      continue;
    try {
      const std::string_view kind = kind_of(path, flags);
      if (kind == "decay" && is_sheet_of_files(path)) {
        if (entry.depth() == 0) sheets.push_back(path);
      } else if (!kind.empty()) {
        const bool is_irf = (kind == "data" || kind == "decay") && holds_irf(path, flags, bytes_left);
        listing.files.push_back({workspace.name_of(path), is_irf ? "irf" : kind});
      }
    } catch (const Error&) {
      continue;  // It cannot be read.
    }
  }
  leave_out_side_files(listing.files);
  std::ranges::sort(listing.files, is_naturally_before, &ListedFile::name);
  std::ranges::sort(sheets, {}, [](const fs::path& sheet) { return fs::last_write_time(sheet); });
  for (const fs::path& sheet : sheets) take_conditions(sheet, workspace, listing.files);
  return listing;
}

Thumbnail thumbnail_of(const fs::path& path, const Options& flags) {
  if (is_result(path)) {
    const Maps maps = ResultReader(path).read();
    const MapStyle style{.quantity = maps.outputs().empty() ? Quantity::kPhotons : maps.outputs().front().quantity};
    return {png_url(draw_bare_map(maps, style, kThumbnailSide)), "result"};
  }
  const Request request = read_request(reading_flags(flags));
  Log quiet;
  Source source = open_source(Input::open(path, request.data, true), request, nullptr, quiet);
  const CubeInfo& info = source.info();
  ThreadPool caller_only(1);
  if (info.pixels() == 1) return {svg_url(sketch_of(source.pooled_decay(caller_only))), "one decay"};
  const Maps maps = keep_pixels(source.cube(), {0, info.bins}, {.min_photons = 0}, {}, caller_only).maps;
  const double bright = std::fmax(quantile(maps.value(Quantity::kPhotons), 0.99), 1);
  const MapStyle style{.quantity = Quantity::kPhotons, .range = Interval{0, bright}, .colours = "grey"};
  std::string facts = fmt::format("{} × {}", info.width, info.height);
  for (const auto& [count, what] :
       {std::pair(source.detectors().count, "channels"), {info.planes, "planes"}, {info.frames, "frames"}})
    facts += count > 1 ? fmt::format(", {} {}", count, what) : "";
  return {png_url(draw_bare_map(maps, style, kThumbnailSide)), facts};
}

}  // namespace annflim
