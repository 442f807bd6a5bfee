#include "deploy/io/filters/camera.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "deploy/core/error.h"

namespace annflim {
namespace {

CubeInfo with_floats(CubeInfo info) {
  info.type = SampleType::kFloat;
  return info;
}

class PhotonsOfLevels : public Cube {
 public:
  PhotonsOfLevels(std::unique_ptr<Cube> levels, std::shared_ptr<const Camera> camera, size_t frames)
      : Cube(with_floats(levels->info())),
        levels_(std::move(levels)),
        camera_(std::move(camera)),
        frames_(static_cast<float>(frames)),
        own_(info().bins) {
    for (size_t step = 0; step < own_.size() && !camera_->calibration.empty(); ++step)
      waves_.push_back(
          std::polar(1.0F, 2 * std::numbers::pi_v<float> * static_cast<float>(step) / static_cast<float>(own_.size())));
  }

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const Camera& camera = *camera_;
    const CountsView counts = levels_->rows(range, stored_);
    const size_t values = counts.pixels * counts.bins;
    auto* photons = buffer.reserve<float>(values);
    const auto offset = static_cast<float>(camera.offset) * frames_;
    const auto per_level = static_cast<float>(1 / camera.gain);
    const auto pedestal = static_cast<float>(camera.pedestal) * frames_;
    const bool is_plain = camera.order.empty() && camera.binary_frames == 0 && camera.dark.empty() && waves_.empty();
    counts.visit([&](const auto* levels) {
      for (size_t at = 0; at < values; ++at)
        photons[at] = (static_cast<float>(levels[at]) - offset) * per_level + (is_plain ? pedestal : 0);
    });
    for (size_t index = 0; index < counts.pixels && !is_plain; ++index) {
      const std::span own(photons + index * counts.bins, counts.bins);
      if (!correct(range.begin * info().width + index, own)) std::ranges::fill(own, 0.0F);
      for (float& value : own) value += pedestal;
    }
    return {photons, SampleType::kFloat, counts.pixels, counts.bins};
  }

 private:
  /// False for a pixel that has no estimate.
  bool correct(size_t pixel, std::span<float> values) {
    const Camera& camera = *camera_;
    if (!camera.is_blind.empty() && camera.is_blind[pixel] != 0) return false;
    if (const float trials = static_cast<float>(camera.binary_frames) * frames_; trials > 0) {
      const float most = std::ranges::max(values);
      if (most > trials) bad_call("a pixel counts {:g}, which is more than the {:g} of --binary-frames", most, trials);
      if (most == trials) return false;
      for (float& value : values) value = -trials * std::log1p(-value / trials);
    }
    const size_t each = camera.dark.size() / info().pixels();
    for (size_t bin = 0; bin < values.size() && each > 0; ++bin)
      values[bin] -= frames_ * camera.dark[pixel * each + std::min(bin, each - 1)];
    std::ranges::copy(values, own_.begin());
    for (size_t gate = 0; gate < camera.order.size(); ++gate) values[gate] = own_[camera.order[gate]];
    if (waves_.empty()) return true;
    // Higher harmonics go, since the reference does not calibrate them.
    float sum = 0;
    std::complex<float> first;
    for (size_t step = 0; step < values.size(); ++step) {
      sum += values[step];
      first += values[step] * waves_[step];
    }
    first *= camera.calibration[std::min(pixel, camera.calibration.size() - 1)];
    for (size_t step = 0; step < values.size(); ++step)
      values[step] = (sum + 2 * (first.real() * waves_[step].real() + first.imag() * waves_[step].imag())) /
                     static_cast<float>(values.size());
    return true;
  }

  std::unique_ptr<Cube> levels_;
  std::shared_ptr<const Camera> camera_;
  float frames_;
  std::vector<float> own_;
  std::vector<std::complex<float>> waves_;
  Buffer stored_;
};

class SumOfPair : public Cube {
 public:
  SumOfPair(std::array<std::unique_ptr<Cube>, 2> pair, const TotalEmission& total)
      : Cube(with_floats(pair[0]->info())), pair_(std::move(pair)), total_(total) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CountsView first = pair_[0]->rows(range, stored_[0]);
    const CountsView second = pair_[1]->rows(range, stored_[1]);
    auto* sums = buffer.reserve<float>(first.pixels * first.bins);
    first.visit([&](const auto* parallel) {
      second.visit([&](const auto* perpendicular) {
        for (size_t at = 0; at < first.pixels * first.bins; at += first.bins)
          total_.add(parallel + at, perpendicular + at, first.bins, sums + at);
      });
    });
    return {sums, SampleType::kFloat, first.pixels, first.bins};
  }

 private:
  std::array<std::unique_ptr<Cube>, 2> pair_;
  TotalEmission total_;
  std::array<Buffer, 2> stored_;
};

}  // namespace

std::unique_ptr<Cube> as_photons(std::unique_ptr<Cube> levels, std::shared_ptr<const Camera> camera, size_t frames) {
  if (!camera) return levels;
  const CubeInfo& info = levels->info();
  if ((!camera->is_blind.empty() && camera->is_blind.size() != info.pixels()) ||
      (camera->gates && camera->gates->all.size() != info.bins))
    bad_data("a file has other pixels or gates than those that the camera was measured with");
  if (camera->gates) levels->set_gates(camera->gates);
  return camera->changes_counts() ? std::make_unique<PhotonsOfLevels>(std::move(levels), std::move(camera), frames)
                                  : std::move(levels);
}

std::unique_ptr<Cube> summed(std::array<std::unique_ptr<Cube>, 2> pair, const TotalEmission& total) {
  return std::make_unique<SumOfPair>(std::move(pair), total);
}

}  // namespace annflim
