// A TIFF file whose pages make up arrays of counts. The channels of all its arrays are its channels.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/arrays/array_file.h"
#include "deploy/io/cameras/cameras.h"
#include "deploy/io/filters/filters.h"
#include "deploy/io/readers.h"
#include "deploy/io/tiff/tiff_array.h"

namespace annflim {
namespace {

/// An array whose axes are settled.
struct Stack {
  TiffArray array;
  ArrayAxes axes;  ///< Their strides are in pages, and then in values.
  TiffPage page;
  CubeInfo info;
};

Stack stack_of(TiffArray array, TiffSource& source, const ReadOptions& options) {
  if (array.letters.empty() && options.axes.empty()) {
    if (array.has_named_channels && array.shape.size() == 3)
      bad_data("{} holds named channels, such as maps, and no decays; if they are bins, give --axes HYX", source.name);
    bad_data(
        "{} has several axes, of the sizes ({}), and none is marked as the lifetime axis; name them with --axes, as in "
        "ZHYX",
        source.name, fmt::join(array.shape, ", "));
  }
  std::vector<uint64_t> strides = packed_strides(std::span(array.shape).first(array.axes_across_pages()));
  strides.insert(strides.end(), array.page_strides.begin(), array.page_strides.end());
  ArrayAxes axes(options.axes.empty() ? array.letters : options.axes, array.shape, source.name, strides);
  TiffPage page = source.file.go_to(array.first_page);
  page.description.clear();
  CubeInfo info = CubeInfo::of(axes, source.name);
  info.type = page.numbers.sample_type();
  if (info.bins == array.timing.bins)
    std::tie(info.bin_width_ns, info.gates) = std::tie(array.timing.bin_width_ns, array.timing.gates);
  info.period_ns = array.timing.period_ns;
  info.pixel_size_um = array.timing.pixel_size_um;
  info.check(source.name);
  return {std::move(array), std::move(axes), std::move(page), info};
}

std::vector<Stack> stacks_in(TiffSource& source, const ReadOptions& options) {
  std::vector<TiffArray> arrays = arrays_in(source);
  if (arrays.empty())
    bad_data("{} is one picture or is in colour, but decays need a grey page for each bin", source.name);
  std::vector<std::string> names;
  for (size_t index = 0; index < std::min<size_t>(arrays.size(), 12); ++index)
    names.push_back(fmt::format("{} {:?}", index, arrays[index].name));
  if (!options.dataset.empty()) {
    auto index = static_cast<size_t>(std::ranges::find(arrays, options.dataset, &TiffArray::name) - arrays.begin());
    if (index == arrays.size())
      index = static_cast<size_t>(std::clamp(parse_number(options.dataset).value_or(1e9), 0.0, 1e9));
    if (index >= arrays.size())
      bad_call("choose one of the images of {} with --dataset: {}", source.name, fmt::join(names, ", "));
    arrays = {arrays[index]};
  }
  const auto is_unnamed = [](const TiffArray& array) { return array.letters.empty(); };
  if (options.axes.empty() && !std::ranges::all_of(arrays, is_unnamed)) std::erase_if(arrays, is_unnamed);
  if (arrays.size() > 1 && arrays[0].first_page != arrays[1].first_page)
    source.remarks.note("{}: its {} images are its channels, one after another (--dataset: {})", source.name,
                        arrays.size(), fmt::join(names, ", "));
  std::vector<Stack> stacks;
  stacks.reserve(arrays.size());
  for (TiffArray& array : arrays) stacks.push_back(stack_of(std::move(array), source, options));
  return stacks;
}

/// Each read goes through all pages of its slice.
class PagesCube : public Cube {
 public:
  PagesCube(TiffFile& file, const Stack& stack, const CubeInfo& info, const Slice& slice, std::string name,
            bool allow_negative)
      : Cube(info),
        file_(file),
        stack_(stack),
        slice_(slice),
        name_(std::move(name)),
        allow_negative_(allow_negative) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CubeInfo& cube = info();
    const std::span<const ArrayAxes::Axis> axes = stack_.axes.all();
    const size_t across = stack_.array.axes_across_pages();
    const size_t bytes = range.size() * cube.row_bytes();
    std::byte* counts = nullptr;
    for_each_index(axes.first(across), range, 0, 0, [&](uint64_t page, size_t first_cell) {
      const std::vector<double> values = read_page(page);
      // Only now, when a page has proved to be as large as the header says.
      if (counts == nullptr) std::memset(counts = buffer.reserve<std::byte>(bytes), 0, bytes);
      for_each_index(axes.subspan(across), range, stack_.array.first_value, first_cell,
                     [&](uint64_t value, size_t cell) {
                       if (values[value] != 0)
                         add_to_counts(&values[value], 1, cube.type, counts + cell * sample_bytes(cube.type),
                                       allow_negative_, name_);
                     });
    });
    return {counts, cube.type, range.size() * cube.width, cube.bins};
  }

 private:
  /// The indices along an axis that belong to some rows, and the cells from one to the next.
  std::pair<IndexRange, size_t> along(const ArrayAxes::Axis& axis, IndexRange rows) const {
    switch (axis.letter) {
      case 'T':
        return {slice_.frames, 0};
      case 'C':
        return {{slice_.channel, slice_.channel + 1}, 0};
      case 'Z':
        return {{slice_.plane, slice_.plane + 1}, 0};
      case 'Y':
        return {rows, info().width * info().bins};
      default:
        return {{0, axis.size}, axis.letter == 'X' ? info().bins : 1};
    }
  }

  /// Calls `visit(place, cell)` with where each index of the slice is stored, and where it belongs.
  template <class Visit>
  // NOLINTNEXTLINE(misc-no-recursion): once for each axis.
  void for_each_index(std::span<const ArrayAxes::Axis> axes, IndexRange rows, uint64_t place, size_t cell,
                      const Visit& visit) const {
    if (axes.empty()) return visit(place, cell);
    const auto [wanted, step] = along(axes[0], rows);
    for (size_t index = wanted.begin; index < wanted.end; ++index, cell += step) {
      if (axes.size() == 1) {
        visit(place + index * axes[0].stride, cell);
      } else {
        for_each_index(axes.subspan(1), rows, place + index * axes[0].stride, cell, visit);
      }
    }
  }

  std::vector<double> read_page(size_t index) {
    const TiffArray& array = stack_.array;
    const TiffPage page = file_.go_to(array.pages.empty() ? array.first_page + index : array.pages[index]);
    if (page.height != stack_.page.height || page.width != stack_.page.width || page.samples != stack_.page.samples)
      bad_data("{} has pages of different sizes", name_);
    return file_.read_values(page);
  }

  TiffFile& file_;
  const Stack& stack_;
  Slice slice_;
  std::string name_;
  bool allow_negative_;
};

class TiffStacks : public DataFile {
 public:
  TiffStacks(TiffSource& source, std::vector<Stack> stacks, ReadOptions options)
      : name_(source.name), file_(std::move(source.file)), stacks_(std::move(stacks)), options_(std::move(options)) {
    format_ = source.first.description.starts_with("FLIMimage") ? "FLIMage" : "TIFF stack";
    remarks_ = source.remarks;
    for (const Stack& stack : stacks_) {
      for (size_t channel = 0; channel < stack.axes['C'].size; ++channel) places_.emplace_back(&stack, channel);
      if (places_.size() > limit::kChannels)
        bad_data("{} has more channels than the limit of {}", name_, limit::kChannels);
      channels_.resize(places_.size(), stack.info);
    }
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& /*log*/) override {
    const auto [stack, channel] = places_[slice.channel];
    CubeInfo info = channels_[slice.channel];
    info.type = stack->page.numbers.sample_type(slice.frames.size());
    return held_in_bands(std::make_unique<PagesCube>(file_, *stack, info, Slice{channel, slice.frames, slice.plane},
                                                     name_, options_.allow_negative),
                         options_.memory_bytes);
  }

 private:
  std::string name_;
  TiffFile file_;
  std::vector<Stack> stacks_;
  ReadOptions options_;
  std::vector<std::pair<const Stack*, size_t>> places_;
};

/// ImageJ writes a stack past 4 GB with one directory, and the other pages' values after the first's.
std::unique_ptr<DataFile> open_plain_array(InputFile input, const TiffFile& file, const Stack& stack,
                                           const ReadOptions& options) {
  const std::optional<uint64_t> values_at = file.plain_values_at();
  if (!values_at || stack.page.samples != 1)
    bad_data("{} is truncated: it has one page, but its description names more", input.name());
  NumberType numbers = stack.page.numbers;
  numbers.big_endian = file.is_big_endian();
  std::string letters;
  for (const ArrayAxes::Axis& axis : stack.axes.all()) letters += axis.letter;
  const ArrayAxes axes(letters, stack.array.shape, input.name());
  auto array = std::make_unique<ArrayFile>(std::move(input), "TIFF stack", options);
  array->add_channels(stack.info, numbers, *values_at, axes);
  return array;
}

}  // namespace

std::unique_ptr<DataFile> open_tiff_stack(InputFile file, const ReadOptions& options) {
  TiffFile tiff = TiffFile::to_read(file.path());
  Log remarks;
  TiffSource source{
      tiff, tiff.count_pages(), tiff.go_to(0), file.path(), file.name(), remarks, options.overrides.has_phase_steps};
  if (std::unique_ptr<DataFile> phasors = open_phasor_tiff(file.path(), source.first.description, options))
    return phasors;
  std::vector<Stack> stacks = stacks_in(source, options);
  const double interval_s = stacks[0].axes['T'].size > 1 ? stacks[0].array.frame_interval_s : 0;
  const auto [x_um, y_um] = stacks[0].array.stage_um;
  std::unique_ptr<DataFile> data = source.pages == 1 && stacks[0].array.count_pages() > 1
                                       ? open_plain_array(std::move(file), tiff, stacks[0], options)
                                       : std::make_unique<TiffStacks>(source, std::move(stacks), options);
  data->set_frame_interval_s(interval_s);
  data->set_stage_position_um(x_um, y_um);
  return data;
}

}  // namespace annflim
