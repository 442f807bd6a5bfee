#include "imaging/backproject/setup.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/io/text/text_table.h"
#include "deploy/io/units.h"

namespace annflim::imaging {
namespace {

/// "Sensor X (mm)" has the words sensor, x and mm.
std::vector<std::string> words_of(const std::string& heading) {
  std::string text = lowercase(heading);
  std::ranges::replace_if(
      text, [](char letter) { return std::string_view("#_()[]/-.").find(letter) != std::string_view::npos; }, ' ');
  return split_cells(trim(text), ' ');
}

bool heads_no_axis(const std::string& heading) {
  return std::ranges::none_of(words_of(heading),
                              [](const std::string& word) { return word == "x" || word == "y" || word == "z"; });
}

double metres_in(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (const auto micrometres = micrometres_in(word)) return *micrometres / 1e6;
  }
  return 1;
}

}  // namespace

Sensors read_sensors(const std::filesystem::path& path) {
  InputFile file(path);
  const TextTable table = read_text_table(file, {heads_no_axis, true});
  const size_t columns = table.columns.size();
  std::array<std::optional<size_t>, 3> found;
  for (size_t column = 0; column < columns; ++column) {
    for (size_t axis = 0; axis < 3; ++axis) {
      if (std::ranges::count(words_of(table.headings[column]), std::string(1, "xyz"[axis])) == 0) continue;
      if (std::exchange(found[axis], column)) bad_data("{} has two columns for {}", file.name(), "xyz"[axis]);
    }
  }
  if (!found[0] || !found[1]) {
    const bool is_numbered = is_even_axis(table.columns[0]) && table.columns[0][1] - table.columns[0][0] == 1;
    if (columns < 2 || columns > 3 || is_numbered || found != decltype(found){} || !table.headings[0].empty())
      bad_data("{} must have the columns x and y, and z for a volume, but has {} that are not headed so", file.name(),
               columns);
    for (size_t axis = 0; axis < columns; ++axis) found[axis] = axis;
  }

  Sensors sensors{std::vector<std::array<double, 3>>(table.columns[0].size()), found[2].has_value()};
  for (size_t axis = 0; axis < 3; ++axis) {
    const std::optional<size_t> column = found[axis];
    if (!column) continue;
    const double metres = metres_in(words_of(table.headings[*column]));
    for (size_t row = 0; row < sensors.places_m.size(); ++row) {
      sensors.places_m[row][axis] = metres * table.columns[*column][row];
      if (std::abs(sensors.places_m[row][axis]) > 1e4)
        bad_data("{} has a sensor {:g} m away; its places must be in metres", file.name(), sensors.places_m[row][axis]);
    }
  }
  return sensors;
}

BackProjection pose_projection(const Volume& signals, const Sensors& sensors, const Geometry& geometry, bool filters) {
  const double per_m = geometry.sample_rate_hz / geometry.sound_speed_m_per_s;
  const size_t samples = signals.extent.width;
  BackProjection job{{sensors.has_z ? geometry.size : 1, geometry.size, geometry.size},
                     static_cast<float>(geometry.pixel_m() * per_m),
                     {},
                     samples};
  const auto from_first = [&](double place_m) { return static_cast<float>((place_m - geometry.place_m(0)) * per_m); };
  for (const auto& [x, y, z] : sensors.places_m)
    job.sensors.push_back({from_first(x), from_first(y), sensors.has_z ? from_first(z) : 0});

  job.values.resize(job.sensors.size() * job.stride());
  job.slopes.resize(job.values.size());
  for (size_t sensor = 0; sensor < job.sensors.size(); ++sensor) {
    const float* pressure = &signals.values[sensor * samples];
    float* values = &job.values[sensor * job.stride()];
    for (size_t index = 0; index < samples; ++index) {
      const size_t before = index - std::min<size_t>(index, 1);
      const size_t after = std::min(index + 1, samples - 1);
      const float slope = (pressure[after] - pressure[before]) / static_cast<float>(after - before);
      values[index] = filters ? 2 * pressure[index] - 2 * static_cast<float>(index) * slope : pressure[index];
    }
    for (size_t index = 0; index < samples; ++index)
      job.slopes[sensor * job.stride() + index] = values[index + 1] - values[index];
  }
  return job;
}

double fraction_in_reach(const Sensors& sensors, const Geometry& geometry, size_t samples) {
  const double reach_m = static_cast<double>(samples) * geometry.sound_speed_m_per_s / geometry.sample_rate_hz;
  const auto count = std::ranges::count_if(
      sensors.places_m, [&](const auto& place) { return std::hypot(place[0], place[1], place[2]) < reach_m; });
  return static_cast<double>(count) / static_cast<double>(sensors.places_m.size());
}

}  // namespace annflim::imaging
