// Counts in HDF5: a dataset with the bins last, and its timing in attributes.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "deploy/core/error.h"
#include "deploy/core/version.h"
#include "deploy/io/hdf5_file.h"
#include "deploy/io/readers.h"
#include "deploy/io/writers.h"

namespace annflim {
namespace {

class Hdf5Cube : public Cube {
 public:
  Hdf5Cube(const Hdf5File& file, Hdf5File::Dataset dataset, const CubeInfo& info, IndexRange frames,
           bool allow_negative, std::string name)
      : Cube(info),
        file_(file),
        dataset_(std::move(dataset)),
        frames_(frames),
        allow_negative_(allow_negative),
        name_(std::move(name)) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CubeInfo& cube = info();
    const CountsView view{buffer.reserve<std::byte>(range.size() * cube.row_bytes()), cube.type,
                          range.size() * cube.width, cube.bins};
    void* counts = buffer.reserve<std::byte>(0);
    if (frames_.size() == 1 && dataset_.numbers.kind == NumberType::Kind::kUnsigned && dataset_.numbers.bytes <= 4) {
      read(frames_.begin, range, number_type_of(cube.type), counts);
      return view;
    }
    std::memset(counts, 0, view.bytes().size());
    auto* numbers = numbers_.reserve<double>(view.pixels * view.bins);
    for (size_t frame = frames_.begin; frame < frames_.end; ++frame) {
      read(frame, range, kFloat64, numbers);
      add_to_counts(numbers, view.pixels * view.bins, cube.type, counts, allow_negative_, name_);
    }
    return view;
  }

 private:
  void read(size_t frame, IndexRange range, NumberType numbers, void* target) const {
    const Hdf5File::Shape start{frame, range.begin, 0, 0};
    const Hdf5File::Shape count{1, range.size(), info().width, info().bins};
    const auto axes = std::ssize(dataset_.shape);
    file_.read(dataset_.path, {start.end() - axes, start.end()}, {count.end() - axes, count.end()}, numbers, target);
  }

  const Hdf5File& file_;
  Hdf5File::Dataset dataset_;
  IndexRange frames_;
  bool allow_negative_;
  std::string name_;
  Buffer numbers_;
};

Hdf5File::Dataset choose_dataset(const Hdf5File& file, std::string_view wanted, const std::string& name) {
  std::vector<Hdf5File::Dataset> datasets = file.datasets();
  std::erase_if(datasets, [](const auto& dataset) { return dataset.shape.empty() || dataset.shape.size() > 4; });
  if (wanted.starts_with('/')) wanted.remove_prefix(1);
  const auto named = std::ranges::find(datasets, wanted.empty() ? "counts" : wanted, &Hdf5File::Dataset::path);
  if (named != datasets.end()) return *named;
  if (wanted.empty() && file.attributes("/", {"format"}).text("format") == "annflim result")
    bad_data("{} is a result, and holds no histograms", name);
  const auto is_image = [](const auto& dataset) { return dataset.shape.size() >= 3; };
  if (wanted.empty() && std::ranges::any_of(datasets, is_image)) std::erase_if(datasets, std::not_fn(is_image));
  if (wanted.empty() && datasets.size() == 1) return datasets[0];
  if (datasets.empty()) bad_data("{} holds no dataset of counts", name);
  std::vector<std::string> names;
  for (size_t index = 0; index < std::min<size_t>(datasets.size(), 12); ++index) names.push_back(datasets[index].path);
  bad_call("choose one of the datasets of {} with --dataset: {}", name, fmt::join(names, ", "));
}

class Hdf5CountsFile : public DataFile {
 public:
  Hdf5CountsFile(const InputFile& file, const ReadOptions& options)
      : name_(file.name()),
        file_(file.path()),
        dataset_(choose_dataset(file_, options.dataset, name_)),
        allow_negative_(options.allow_negative) {
    format_ = "HDF5, dataset " + dataset_.path;
    Hdf5File::Shape shape = dataset_.shape;
    shape.insert(shape.begin(), 4 - shape.size(), 1);
    const Attributes attributes =
        file_.attributes(dataset_.path, {"bin_width_ns", "period_ns", "pixel_size_um", "pulses_per_pixel"});
    CubeInfo info{.height = shape[1],
                  .width = shape[2],
                  .bins = shape[3],
                  .frames = shape[0],
                  .type = dataset_.numbers.sample_type(),
                  .bin_width_ns = attributes.number("bin_width_ns"),
                  .period_ns = attributes.number("period_ns"),
                  .pixel_size_um = attributes.number("pixel_size_um"),
                  .pulses_per_pixel = attributes.number("pulses_per_pixel")};
    info.check(name_);
    channels_ = {info};
  }

  std::unique_ptr<Cube> open(size_t /*channel*/, IndexRange frames, Log& /*log*/) override {
    CubeInfo info = channels_[0];
    info.type = dataset_.numbers.sample_type(frames.size());
    return std::make_unique<Hdf5Cube>(file_, dataset_, info, frames, allow_negative_, name_);
  }

 private:
  std::string name_;
  Hdf5File file_;
  Hdf5File::Dataset dataset_;
  bool allow_negative_;
};

}  // namespace

std::unique_ptr<DataFile> open_hdf5_counts(InputFile file, const ReadOptions& options) {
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
  file.set_attributes("counts", attributes);
  file.close();
}

}  // namespace annflim
