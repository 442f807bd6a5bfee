#include "deploy/live/frame_sum.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"

namespace annflim {
namespace {

template <class Visit>
decltype(auto) with_samples(MemoryCube& cube, Visit visit) {
  if (cube.info().type == SampleType::kUint16) return visit(cube.data<uint16_t>());
  if (cube.info().type == SampleType::kUint32) return visit(cube.data<uint32_t>());
  return visit(cube.data<float>());
}

IndexRange cells_in(const Frame& frame, size_t row) {
  const auto before = [&](size_t y) {
    return static_cast<size_t>(
        std::ranges::partition_point(frame.cells,
                                     [&](uint32_t cell) { return cell < y * frame.info.width * frame.info.bins; }) -
        frame.cells.begin());
  };
  return {before(row), before(row + 1)};
}

template <class Sample>
void remove_cells(const Frame& frame, IndexRange range, Sample* sums) {
  for (size_t index = range.begin; index < range.end; ++index)
    sums[frame.cells[index]] -= frame.counts.empty() ? Sample{1} : static_cast<Sample>(frame.counts[index]);
}

/// Returns the cells that are left, from one that would overflow on.
template <class Sample>
IndexRange add_cells(const Frame& frame, IndexRange range, Sample* sums) {
  constexpr Sample kMost = std::numeric_limits<Sample>::max();
  const bool are_photons = frame.counts.empty();
  for (; range.begin < range.end; ++range.begin) {
    Sample& sum = sums[frame.cells[range.begin]];
    if (are_photons ? sum == kMost : sum + frame.counts[range.begin] > kMost) break;
    sum += are_photons ? Sample{1} : static_cast<Sample>(frame.counts[range.begin]);
  }
  return range;
}

}  // namespace

Frame Frame::of(Cube& cube) {
  Frame frame{cube.info()};
  cube.for_each_band([&](IndexRange rows, CountsView band) {
    band.visit([&](const auto* samples) {
      for (size_t cell = 0; cell < band.pixels * band.bins; ++cell) {
        if (samples[cell] == 0) continue;
        frame.cells.push_back(static_cast<uint32_t>(rows.begin * frame.info.width * band.bins + cell));
        frame.counts.push_back(samples[cell]);
      }
    });
  });
  return frame;
}

void Frame::add_to(std::vector<double>& decay, std::span<const uint8_t> outside) const {
  decay.resize(info.bins);
  for (size_t index = 0; index < cells.size(); ++index) {
    if (outside.empty() || outside[cells[index] / info.bins] == 0)
      decay[cells[index] % info.bins] += counts.empty() ? 1 : counts[index];
  }
}

bool can_calibrate_on(std::span<const double> decay) {
  std::vector<double> parts(std::min<size_t>(decay.size(), 16));
  const size_t part_bins = decay.size() / std::max<size_t>(parts.size(), 1);
  for (size_t bin = 0; bin < parts.size() * part_bins; ++bin) parts[bin / part_bins] += decay[bin];
  const double flat = quantile(parts, 0.5);
  double above_flat = 0;
  for (const double part : parts) above_flat += std::max(part - flat, 0.0);
  const double photons = std::reduce(decay.begin(), decay.end());
  return photons >= kCalibrationPhotons && above_flat >= std::max(kCalibrationPhotons / 4, photons / 20);
}

void FrameSum::widen(SampleType type) {
  info_.type = type;
  auto wider = std::make_unique<MemoryCube>(info_);
  if (cube_) {
    with_samples(*cube_, [&](const auto* from) {
      with_samples(*wider, [&](auto* to) { std::copy_n(from, info_.pixels() * info_.bins, to); });
    });
  }
  cube_ = std::move(wider);
}

void FrameSum::exchange(const Frame& leaving, const Frame& coming, ThreadPool& pool) {
  const size_t row_cells = info_.width * info_.bins;
  // Subtracting floats would leave rounding errors behind, and clearing is quicker where nothing stays.
  const bool starts_anew = !leaving.cells.empty() && (info_.type == SampleType::kFloat || held_.empty());
  std::vector<IndexRange> left(info_.height);
  with_samples(*cube_, [&](auto* sums) {
    pool.parallel_for(info_.height, [&](size_t row, size_t /*worker*/) {
      if (starts_anew) {
        std::fill_n(sums + row * row_cells, row_cells, 0);
        for (const Frame& frame : held_) add_cells(frame, cells_in(frame, row), sums);
      } else {
        remove_cells(leaving, cells_in(leaving, row), sums);
      }
      left[row] = add_cells(coming, cells_in(coming, row), sums);
    });
  });
  for (IndexRange rest : left) {
    if (rest.size() > 0 && info_.type == SampleType::kUint16) widen(SampleType::kUint32);
    if (with_samples(*cube_, [&](auto* sums) { return add_cells(coming, rest, sums); }).size() > 0)
      bad_data("one bin has more photons than the limit of 32 bits");
  }
}

void FrameSum::add(Frame frame, ThreadPool& pool) {
  if (!cube_) {
    info_ = frame.info;
    info_.frames = 0;
    widen(SampleType::kUint16);
  }
  if (frame.info.type == SampleType::kFloat && info_.type != SampleType::kFloat) widen(SampleType::kFloat);
  Frame leaving;
  if (most_frames_ > 0 && held_.size() == most_frames_) {
    leaving = std::move(held_.front());
    held_.pop_front();
    info_.frames -= leaving.info.frames;
  }
  exchange(leaving, frame, pool);
  info_.frames += frame.info.frames;
  info_.pulses_per_pixel = frame.info.pulses_per_pixel;
  if (info_.pulses_per_pixel)
    *info_.pulses_per_pixel *= static_cast<double>(info_.frames) / static_cast<double>(frame.info.frames);
  if (most_frames_ > 0) held_.push_back(std::move(frame));
}

}  // namespace annflim
