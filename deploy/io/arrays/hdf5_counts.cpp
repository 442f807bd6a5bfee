// Counts in HDF5: a dataset, and its timing in attributes.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/version.h"
#include "deploy/io/cameras/cameras.h"
#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/io/readers.h"
#include "deploy/io/writers.h"

namespace annflim {
namespace {

/// An open file's dataset of counts.
struct CountsDataset {
  const Hdf5File& file;
  Hdf5File::Dataset stored;
  ArrayAxes axes;
  bool allow_negative;
  std::string name;
};

class Hdf5Cube : public Cube {
 public:
  Hdf5Cube(const CountsDataset& dataset, const CubeInfo& info, const Slice& slice)
      : Cube(info), dataset_(dataset), slice_(slice) {
    for (const ArrayAxes::Axis& axis : dataset.axes.all()) {
      letters_ += axis.letter;
      if (axis.size > 1 && std::string_view("YXH").find(axis.letter) != std::string_view::npos) order_ += axis.letter;
    }
  }

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CubeInfo& cube = info();
    const CountsView view{buffer.reserve<std::byte>(range.size() * cube.row_bytes()), cube.type,
                          range.size() * cube.width, cube.bins};
    void* counts = buffer.reserve<std::byte>(0);
    const NumberType stored = dataset_.stored.numbers;
    // Y, X and H stand in descending order in the alphabet.
    const bool is_in_order = std::ranges::is_sorted(order_, std::greater());
    if (is_in_order && slice_.frames.size() == 1 && stored.kind == NumberType::Kind::kUnsigned && stored.bytes <= 4) {
      read(slice_.frames.begin, range, number_type_of(cube.type), counts);
      return view;
    }
    std::memset(counts, 0, view.bytes().size());
    auto* numbers = numbers_.reserve<double>(view.pixels * view.bins);
    for (size_t frame = slice_.frames.begin; frame < slice_.frames.end; ++frame) {
      const Hdf5File::Shape block = read(frame, range, kFloat64, numbers);
      add_to_counts(is_in_order ? numbers : transposed(numbers, ArrayAxes(letters_, block, dataset_.name)),
                    view.pixels * view.bins, cube.type, counts, dataset_.allow_negative, dataset_.name);
    }
    return view;
  }

 private:
  /// Returns the shape of what it has read.
  Hdf5File::Shape read(size_t frame, IndexRange rows, NumberType numbers, void* target) const {
    Hdf5File::Shape start;
    Hdf5File::Shape count;
    for (const auto& [letter, size, stride] : dataset_.axes.all()) {
      start.push_back(letter == 'T'   ? frame
                      : letter == 'C' ? slice_.channel
                      : letter == 'Z' ? slice_.plane
                      : letter == 'Y' ? rows.begin
                                      : 0);
      count.push_back(letter == 'Y' ? rows.size() : letter == 'X' || letter == 'H' ? size : 1);
    }
    dataset_.file.read(dataset_.stored.path, start, count, numbers, target);
    return count;
  }

  /// As (y, x, bin).
  const double* transposed(const double* numbers, const ArrayAxes& block) {
    const auto [rows, columns, bins] = std::tuple(block['Y'], block['X'], block['H']);
    auto* const ordered = ordered_.reserve<double>(rows.size * columns.size * bins.size);
    double* next = ordered;
    for (size_t y = 0; y < rows.size; ++y) {
      for (size_t x = 0; x < columns.size; ++x) {
        for (size_t bin = 0; bin < bins.size; ++bin)
          *next++ = numbers[y * rows.stride + x * columns.stride + bin * bins.stride];
      }
    }
    return ordered;
  }

  const CountsDataset& dataset_;
  Slice slice_;
  std::string letters_;
  std::string order_;  ///< Of a plane's own axes.
  Buffer numbers_, ordered_;
};

Hdf5File::Dataset choose_dataset(const Hdf5File& file, const ReadOptions& options, const std::string& name) {
  std::string_view wanted = options.dataset;
  std::vector<Hdf5File::Dataset> datasets = file.datasets();
  std::erase_if(datasets, [](const auto& dataset) { return dataset.shape.empty(); });
  if (wanted.starts_with('/')) wanted.remove_prefix(1);
  const auto named = std::ranges::find(datasets, wanted.empty() ? "counts" : wanted, &Hdf5File::Dataset::path);
  if (named != datasets.end()) return *named;
  if (wanted.empty() && file.attributes("/", {"format"}).text("format") == "annflim result")
    bad_data("{} is a result, and holds no histograms", name);
  const auto needs_axes = [](const auto& dataset) { return dataset.shape.size() > 4; };
  if (options.axes.empty() && !std::ranges::all_of(datasets, needs_axes)) std::erase_if(datasets, needs_axes);
  const auto is_image = [](const auto& dataset) { return dataset.shape.size() >= 3; };
  if (wanted.empty() && std::ranges::any_of(datasets, is_image)) std::erase_if(datasets, std::not_fn(is_image));
  if (wanted.empty() && datasets.size() == 1) return datasets[0];
  if (datasets.empty()) bad_data("{} holds no dataset of counts", name);
  std::vector<std::string> names;
  for (size_t index = 0; index < std::min<size_t>(datasets.size(), 12); ++index) names.push_back(datasets[index].path);
  bad_call("choose one of the datasets of {} with --dataset: {}", name, fmt::join(names, ", "));
}

CountsDataset counts_in(const Hdf5File& file, const ReadOptions& options, const std::string& name) {
  const Hdf5File::Dataset stored = choose_dataset(file, options, name);
  return {file, stored, ArrayAxes(options.axes, stored.shape, name), options.allow_negative, name};
}

class Hdf5CountsFile : public DataFile {
 public:
  Hdf5CountsFile(const InputFile& file, const ReadOptions& options)
      : file_(file.path()), dataset_(counts_in(file_, options, file.name())) {
    format_ = "HDF5, dataset " + dataset_.stored.path;
    const Attributes attributes =
        file_.attributes(dataset_.stored.path, {"bin_width_ns", "period_ns", "pixel_size_um", "pulses_per_pixel",
                                                "frame_interval_s", "gates", "tile_x", "tile_y"});
    CubeInfo info = CubeInfo::of(dataset_.axes, file.name());
    info.type = dataset_.stored.numbers.sample_type();
    info.bin_width_ns = attributes.number("bin_width_ns");
    info.period_ns = attributes.number("period_ns");
    info.pixel_size_um = attributes.number("pixel_size_um");
    info.pulses_per_pixel = attributes.number("pulses_per_pixel");
    try {
      info.gates = gates_from_json(parse_json(attributes.text("gates").value_or("null")));
    } catch (const std::exception&) {
      // Another program may mean anything by that name.
      info.gates = nullptr;
    }
    info.check(file.name());
    channels_.assign(dataset_.axes['C'].size, info);
    set_frame_interval_s(attributes.number("frame_interval_s").value_or(0));
    set_stage_position_um(attributes.number("tile_x"), attributes.number("tile_y"));
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& /*log*/) override {
    CubeInfo info = channels_[0];
    info.type = dataset_.stored.numbers.sample_type(slice.frames.size());
    return std::make_unique<Hdf5Cube>(dataset_, info, slice);
  }

 private:
  Hdf5File file_;
  CountsDataset dataset_;
};

}  // namespace

std::unique_ptr<DataFile> open_hdf5_counts(InputFile file, const ReadOptions& options) {
  if (const auto opened = std::make_shared<const Hdf5File>(file.path());
      options.dataset.empty() && has_gate_images(opened->datasets()))
    return open_swissspad(opened, file.name(), options);
  return std::make_unique<Hdf5CountsFile>(file, options);
}

void write_hdf5_counts(Cube& cube, OutputFile& output) {
  const CubeInfo& info = cube.info();
  const NumberType numbers = number_type_of(info.type);
  Hdf5File file(output);
  file.create({"counts", {info.height, info.width, info.bins}, numbers}, true);
  cube.for_each_band([&](IndexRange rows, CountsView counts) {
    file.write("counts", {rows.begin, 0, 0}, {rows.size(), info.width, info.bins}, numbers, counts.data);
  });
  Attributes attributes;
  attributes.set("program", std::string(program_version()));
  if (info.bin_width_ns) attributes.set("bin_width_ns", *info.bin_width_ns);
  if (info.period_ns) attributes.set("period_ns", *info.period_ns);
  if (info.pixel_size_um) attributes.set("pixel_size_um", *info.pixel_size_um);
  if (info.pulses_per_pixel) attributes.set("pulses_per_pixel", *info.pulses_per_pixel);
  if (info.gates) attributes.set("gates", to_text(gates_json(info.gates)));
  file.set_attributes("counts", attributes);
  file.close();
}

}  // namespace annflim
