#include "deploy/core/array_axes.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/core/error.h"

namespace annflim {

std::vector<uint64_t> packed_strides(std::span<const size_t> shape, bool is_first_fastest) {
  constexpr double kMostStride = 1e15;
  std::vector<uint64_t> strides(shape.size());
  double stride = 1;
  for (size_t step = 0; step < shape.size(); ++step) {
    const size_t axis = is_first_fastest ? step : shape.size() - 1 - step;
    strides[axis] = static_cast<uint64_t>(stride);
    stride = std::min(stride * static_cast<double>(shape[axis]), kMostStride);
  }
  return strides;
}

ArrayAxes::ArrayAxes(std::string_view letters, std::span<const size_t> shape, std::string_view file_name,
                     std::span<const uint64_t> strides) {
  constexpr std::string_view kUsual = "TYXH";
  if (letters.empty()) {
    if (shape.empty() || shape.size() > kUsual.size()) {
      bad_data(
          "{} has {} axes, but counts are (y, x, bin), or have 1, 2 or 4 with the bins last; name others with "
          "--axes, as in CZYXH",
          file_name, shape.size());
    }
    letters = kUsual.substr(kUsual.size() - shape.size());
  }
  const bool names_all = letters.size() == shape.size();
  if (!names_all && std::ssize(letters) != std::ssize(shape) - std::ranges::count(shape, 1))
    bad_call("--axes {} names {} axes, but {} has the shape ({})", letters, letters.size(), file_name,
             fmt::join(shape, ", "));
  const std::vector<uint64_t> packed = packed_strides(shape);
  for (size_t axis = 0, next = 0; axis < shape.size(); ++axis) {
    axes_.push_back({names_all || shape[axis] != 1 ? letters[next++] : '-', shape[axis],
                     strides.empty() ? packed[axis] : strides[axis]});
  }
}

ArrayAxes::Axis ArrayAxes::operator[](char letter) const {
  const auto axis = std::ranges::find(axes_, letter, &Axis::letter);
  return axis != axes_.end() ? *axis : Axis{letter, 1, 0};
}

}  // namespace annflim
