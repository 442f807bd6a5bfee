#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/source.h"

namespace annflim {

namespace {

std::shared_ptr<DataFile> join_files(const std::vector<FilePart>& files, const JoinSettings& join, TileLayout& layout) {
  if (!join.by_time) return open_mosaic(files, join.tiles_um, layout);
  std::map<double, std::vector<size_t>> at_time;
  for (size_t index = 0; index < files.size(); ++index)
    at_time[join.times_s.empty() ? static_cast<double>(index) : join.times_s[index]].push_back(index);
  std::vector<FilePart> moments;
  std::vector<double> times_s;
  std::vector<Point> first_places_um;
  for (auto& [time_s, members] : at_time) {
    if (!join.times_s.empty()) times_s.push_back(time_s);
    if (!join.by_tiles) {
      if (members.size() > 1)
        bad_call("{} and {} both have the time {:g} s", files[members[0]].name, files[members[1]].name, time_s);
      moments.push_back(files[members[0]]);
      continue;
    }
    if (!join.tiles_um.empty())
      std::ranges::sort(members, {},
                        [&](size_t tile) { return std::pair(join.tiles_um[tile].y, join.tiles_um[tile].x); });
    std::vector<FilePart> tiles;
    std::vector<Point> places_um;
    for (const size_t tile : members) {
      tiles.push_back(files[tile]);
      if (!join.tiles_um.empty()) places_um.push_back(join.tiles_um[tile]);
    }
    // All times have the layout of the first, so that their pixels are the same.
    if (moments.empty()) first_places_um = places_um;
    if (layout.empty()) open_mosaic(tiles, places_um, layout);
    const auto is_same = [](Point a, Point b) { return a.x == b.x && a.y == b.y; };
    if (tiles.size() != layout.size() || !std::ranges::equal(places_um, first_places_um, is_same))
      bad_data("the mosaic at {:g} s has other tiles than the first of its time course", time_s);
    moments.push_back({tiles[0].name, [tiles, layout]() mutable { return open_mosaic(tiles, {}, layout); }});
  }
  return open_time_course(moments, times_s, join.frames);
}

}  // namespace

Input Input::of_sample(const std::filesystem::path& path, const Request& request) {
  const JoinSettings& join = request.join;
  if (!join.by_time && !join.by_tiles) return open(path, request.data);
  Input input{.name = to_utf8(path), .layout = join.layout};
  for (size_t index = 0; index <= join.parts.size(); ++index) {
    const std::filesystem::path& file = index == 0 ? path : join.parts[index - 1];
    input.parts.push_back(
        {to_utf8(file), [file, options = request.data.read_options()] { return open_data_file(file, options); }});
  }
  for (const auto& [flag, count] : {std::pair("times", join.times_s.size()), {"tiles", join.tiles_um.size()}}) {
    if (count > 0 && count != input.parts.size())
      bad_call("--{} has {} values, but there are {} files", flag, count, input.parts.size());
  }
  input.join = [join](const std::vector<FilePart>& files, TileLayout& layout) {
    return join_files(files, join, layout);
  };
  input.file = input.join(input.parts, input.layout);
  return input;
}

}  // namespace annflim
