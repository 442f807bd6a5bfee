#include "deploy/spatial/adaptive/guide.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "deploy/core/error.h"

namespace annflim {
namespace embedded {
std::string_view guide();
}

namespace {

using guide::kLayers;

/// The layer whose outputs are added to the inputs of one that goes up a level.
constexpr size_t skipped_from(size_t layer) {
  size_t earlier = layer - 1;
  while (kLayers[earlier].level != kLayers[layer].level) --earlier;
  return earlier;
}

/// The latest rows of an image, of which each is made when it or a later one is first asked for.
class RowRing {
 public:
  RowRing(size_t depth, size_t row_floats) : depth_(depth), row_floats_(row_floats), floats_(depth * row_floats) {}

  template <class Make>
  const float* row(size_t number, Make make) {
    for (size_t next = made_ ? *made_ + 1 : number; next <= number; made_ = next++) make(next, place_of(next));
    return place_of(number);
  }

 private:
  float* place_of(size_t number) { return &floats_[number % depth_ * row_floats_]; }

  size_t depth_, row_floats_;
  std::vector<float> floats_;
  std::optional<size_t> made_;
};

/// Pulls rows through the U-Net, so that memory follows the image's width and stays in the caches.
class RowStream {
 public:
  RowStream(std::span<const Convolution> layers, size_t height, size_t width, const Guide::ReadRows& read)
      : layers_(layers),
        image_height_(height),
        height_(round_up(height, guide::kCellPx)),
        width_(round_up(width, guide::kCellPx)),
        read_(read),
        input_floats_(Convolution::room_px(width_) * guide::kInputs),
        inputs_(kInputRows * input_floats_) {
    size_t most_floats = 0;
    for (size_t index = 0; index < kLayers.size(); ++index) {
      const auto [inputs, outputs, level] = kLayers[index];
      const size_t own_width = width_ >> level;
      const bool is_added_later = index + 1 < kLayers.size() && kLayers[index + 1].level > level;
      transforms_.emplace_back(3, Convolution::transformed_floats(own_width, inputs));
      outputs_.emplace_back(is_added_later ? guide::kSightPx >> level : 2, Convolution::room_px(own_width) * outputs);
      resampled_.emplace_back(index > 0 && kLayers[index - 1].level != level ? Convolution::room_px(own_width) * inputs
                                                                             : 0);
      most_floats = std::max(most_floats, Convolution::transformed_floats(own_width, std::max(inputs, outputs)));
    }
    zeros_.resize(most_floats);
    products_.resize(most_floats);
  }

  // NOLINTBEGIN(misc-no-recursion): each layer asks the one before it.
  const float* output(size_t layer, size_t number) {
    return outputs_[layer].row(number, [&](size_t y, float* row) {
      const size_t level = kLayers[layer].level;
      std::array<const float*, 3> around{};
      for (size_t k = 0; k < around.size(); ++k)
        around[k] = y + k == 0 || y + k > height_ >> level ? zeros_.data() : transformed(layer, y + k - 1);
      layers_[layer].apply(around, width_ >> level, products_.data(), row);
    });
  }

 private:
  static constexpr size_t kInputRows = 32;

  const float* transformed(size_t layer, size_t number) {
    return transforms_[layer].row(number, [&](size_t y, float* row) {
      layers_[layer].transform(input(layer, y), width_ >> kLayers[layer].level, row);
    });
  }

  const float* input(size_t layer, size_t y) {
    if (layer == 0) return first_input(y);
    const size_t level = kLayers[layer].level;
    if (level == kLayers[layer - 1].level) return output(layer - 1, y);
    const size_t channels = kLayers[layer].inputs;
    float* target = resampled_[layer].data() + channels;
    if (level > kLayers[layer - 1].level) {
      const float* upper = output(layer - 1, 2 * y) + channels;
      const float* lower = output(layer - 1, 2 * y + 1) + channels;
      for (size_t x = 0; x < width_ >> level; ++x, target += channels, upper += 2 * channels, lower += 2 * channels) {
        for (size_t k = 0; k < channels; ++k)
          target[k] = 0.25F * (upper[k] + upper[k + channels] + lower[k] + lower[k + channels]);
      }
    } else {
      // The coarse row first, since it starts higher up in the fine ones.
      const float* coarse = output(layer - 1, y / 2) + channels;
      const float* fine = output(skipped_from(layer), y) + channels;
      for (size_t x = 0; x < width_ >> level; ++x, target += channels, fine += channels) {
        for (size_t k = 0; k < channels; ++k) target[k] = fine[k] + coarse[x / 2 * channels + k];
      }
    }
    return resampled_[layer].data();
  }
  // NOLINTEND(misc-no-recursion)

  const float* first_input(size_t y) {
    if (y >= image_height_) return zeros_.data();
    if (y >= read_rows_.end) {
      read_rows_ = {y, std::min(y + kInputRows, image_height_)};
      read_(read_rows_, &inputs_[guide::kInputs], input_floats_);
    }
    return &inputs_[(y - read_rows_.begin) * input_floats_];
  }

  std::span<const Convolution> layers_;
  size_t image_height_, height_, width_;
  const Guide::ReadRows& read_;
  size_t input_floats_;
  std::vector<float> inputs_;
  IndexRange read_rows_;
  std::vector<RowRing> transforms_, outputs_;
  std::vector<std::vector<float>> resampled_;
  std::vector<float> zeros_, products_;
};

}  // namespace

Guide::Guide(GuideWeights weights) : weights_(std::move(weights)) {
  for (size_t index = 0; index < kLayers.size(); ++index)
    layers_.emplace_back(kLayers[index], weights_.layers[index], index + 1 == kLayers.size());
  constexpr size_t kSide = GuideWeights::kCheckSide;
  std::vector<float> outputs;
  run(
      kSide, kSide, {0, kSide},
      [&](IndexRange rows, float* inputs, size_t row_floats) {
        for (size_t y = rows.begin; y < rows.end; ++y, inputs += row_floats)
          std::copy_n(&weights_.check_inputs[y * kSide * guide::kInputs], kSide * guide::kInputs, inputs);
      },
      [&](size_t /*row*/, const float* row) { outputs.insert(outputs.end(), row, row + kSide * guide::kOutputs); });
  if (!weights_.passes_check(outputs)) bad_data("the guide of --bin auto fails its self-check on this processor");
}

const Guide& Guide::built_in() {
  static const Guide kGuide(GuideWeights::parse(embedded::guide(), "the built-in guide"));
  return kGuide;
}

void Guide::run(size_t height, size_t width, IndexRange rows, const ReadRows& read, const WriteRow& write) const {
  RowStream stream(layers_, height, width, read);
  for (size_t y = rows.begin; y < rows.end; ++y) write(y, stream.output(kLayers.size() - 1, y) + guide::kOutputs);
}

void Guide::guide(const PhotonImage& image, ThreadPool& pool, Guidance* guidance) const {
  // The rows around each band are computed twice.
  const size_t bands = std::min(pool.threads(), divide_up(image.height, guide::kSightPx));
  pool.parallel_for(bands, [&](size_t band, size_t /*worker*/) {
    run(
        image.height, image.width, {band * image.height / bands, (band + 1) * image.height / bands},
        [&](IndexRange rows, float* inputs, size_t row_floats) { fill_guide_inputs(image, rows, inputs, row_floats); },
        [&](size_t y, const float* outputs) { to_guidance(outputs, image.width, guidance + y * image.width); });
  });
}

void to_guidance(const float* outputs, size_t pixels, Guidance* guidance) {
  for (Guidance& own : std::span(guidance, pixels)) {
    const auto exponential = [&](size_t k) {
      return std::exp(std::min(outputs[Guidance::kTraits + k] + guide::kLogOffsets[k], guide::kMostLog));
    };
    own = {{}, exponential(0), exponential(1), exponential(2)};
    std::copy_n(outputs, Guidance::kTraits, own.traits.begin());
    outputs += guide::kOutputs;
  }
}

}  // namespace annflim
