#include "deploy/io/cameras/image_sequence.h"

#include <cmath>
#include <cstring>

#include "deploy/core/error.h"
#include "deploy/io/filters/filters.h"
#include "deploy/io/numbers.h"

namespace annflim {
namespace {

class SequenceCube : public Cube {
 public:
  SequenceCube(const ImageSequence& sequence, const CubeInfo& info, const Slice& slice, bool allow_negative)
      : Cube(info), sequence_(sequence), slice_(slice), allow_negative_(allow_negative) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CubeInfo& cube = info();
    const size_t pixels = range.size() * cube.width;
    const size_t bytes = sample_bytes(cube.type);
    auto* counts = buffer.reserve<std::byte>(range.size() * cube.row_bytes());
    std::vector<std::byte> image(pixels * bytes);
    for (size_t gate = 0; gate < cube.bins; ++gate) {
      std::ranges::fill(image, std::byte{});
      for (size_t frame = slice_.frames.begin; frame < slice_.frames.end; ++frame) {
        const std::vector<double> values = sequence_.read(slice_.channel, frame, gate);
        if (values.size() != cube.pixels()) bad_data("{} has images of different sizes", sequence_.name);
        add_to_counts(&values[range.begin * cube.width], pixels, cube.type, image.data(), allow_negative_,
                      sequence_.name);
      }
      CountsView{image.data(), cube.type}.visit([&]<class Sample>(const Sample* values) {
        for (size_t pixel = 0; pixel < pixels; ++pixel)
          buffer.reserve<Sample>(0)[pixel * cube.bins + gate] = values[pixel];
      });
    }
    return {counts, cube.type, pixels, cube.bins};
  }

 private:
  const ImageSequence& sequence_;
  Slice slice_;
  bool allow_negative_;
};

class SequenceFile : public DataFile {
 public:
  SequenceFile(ImageSequence sequence, ReadOptions options)
      : sequence_(std::move(sequence)), options_(std::move(options)) {
    sequence_.info.check(sequence_.name);
    format_ = sequence_.format;
    channels_.assign(sequence_.channels, sequence_.info);
    remarks_ = sequence_.remarks;
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& /*log*/) override {
    CubeInfo info = sequence_.info;
    if (info.type == SampleType::kUint16 && slice.frames.size() > 1) info.type = SampleType::kUint32;
    return held_in_bands(std::make_unique<SequenceCube>(sequence_, info, slice, options_.allow_negative),
                         options_.memory_bytes);
  }

 private:
  ImageSequence sequence_;
  ReadOptions options_;
};

}  // namespace

std::unique_ptr<DataFile> as_data_file(ImageSequence sequence, const ReadOptions& options) {
  return std::make_unique<SequenceFile>(std::move(sequence), options);
}

std::unique_ptr<DataFile> phasors_as_data_file(ImageSequence sequence, ReadOptions options) {
  constexpr size_t kSteps = 4;
  Gates steps = Gates::at_even_steps(kSteps, 0, 1, 1);
  steps.kind = Gates::Kind::kPhasors;
  sequence.info.bins = kSteps;
  sequence.info.type = SampleType::kFloat;
  sequence.info.gates = std::make_shared<Gates>(steps);
  sequence.read = [of_file = std::move(sequence.read)](size_t channel, size_t frame, size_t step) {
    std::vector<double> values = of_file(channel, frame, 0);
    const std::vector<double> g = of_file(channel, frame, 1);
    const std::vector<double> s = of_file(channel, frame, 2);
    if (g.size() != values.size() || s.size() != values.size()) return std::vector<double>();
    for (size_t pixel = 0; pixel < values.size(); ++pixel) {
      const double part = step % 2 == 0 ? g[pixel] : s[pixel];
      // Programs mark the pixels that they have left out with NaN.
      const bool is_kept = std::isfinite(values[pixel] + g[pixel] + s[pixel]) && values[pixel] > 0;
      values[pixel] = is_kept ? values[pixel] * (1 + (step < 2 ? part : -part)) / kSteps : 0;
    }
    return values;
  };
  options.allow_negative = true;
  return as_data_file(std::move(sequence), options);
}

}  // namespace annflim
