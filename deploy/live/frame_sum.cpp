#include "deploy/live/frame_sum.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/io/photon_cube.h"

namespace annflim {
namespace {

template <class Visit>
decltype(auto) with_samples(MemoryCube& cube, Visit visit) {
  if (cube.info().type == SampleType::kUint16) return visit(cube.data<uint16_t>());
  if (cube.info().type == SampleType::kUint32) return visit(cube.data<uint32_t>());
  return visit(cube.data<float>());
}

template <class Sample>
auto cells_of_row(const CubeInfo& info, size_t row, Sample* cube) {
  return [code = PhotonCode(info.bins), bins = info.bins, cells = cube + row * info.width * info.bins](
             Photon photon) -> Sample& { return cells[code.x_of(photon) * bins + code.bin_of(photon)]; };
}

template <class Sample>
void remove_row(const Frame& frame, size_t row, Sample* cube) {
  const auto cell = cells_of_row(frame.info, row, cube);
  for (size_t index = 0; index < frame.photons[row].size(); ++index)
    cell(frame.photons[row][index]) -= frame.counts.empty() ? Sample{1} : static_cast<Sample>(frame.counts[row][index]);
}

/// From the photon at `index` on. Returns where it has stopped: at the end, or at one that would overflow.
template <class Sample>
size_t add_row(const Frame& frame, size_t row, size_t index, Sample* cube) {
  constexpr Sample kMost = std::numeric_limits<Sample>::max();
  const auto cell = cells_of_row(frame.info, row, cube);
  const std::span photons = frame.photons[row];
  const double* counts = frame.counts.empty() ? nullptr : frame.counts[row].data();
  for (; index < photons.size(); ++index) {
    Sample& sum = cell(photons[index]);
    if (counts == nullptr ? sum == kMost : sum + counts[index] > kMost) break;
    sum += counts == nullptr ? Sample{1} : static_cast<Sample>(counts[index]);
  }
  return index;
}

}  // namespace

BufferFile::Counts FrameSum::counts() {
  if (list_) return list_;
  return cube_->data<std::byte>();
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

bool FrameSum::exchange_in_list(const Frame* leaving, Frame& coming, ThreadPool& pool) {
  constexpr size_t kBinsForEachPhoton = 8;
  PhotonList& list = *list_;
  const bool is_alone = most_frames_ == 1;
  if (is_alone) list.assign(list.size(), {});
  pool.parallel_for(leaving != nullptr && !is_alone ? list.size() : 0, [&](size_t row, size_t /*worker*/) {
    list[row].erase(list[row].begin(), list[row].begin() + std::ssize(leaving->photons[row]));
  });
  if (!coming.counts.empty() ||
      kBinsForEachPhoton * (photons_in(list) + photons_in(coming.photons)) > info_.pixels() * info_.bins)
    return false;
  if (is_alone) list.swap(coming.photons);
  pool.parallel_for(is_alone ? 0 : list.size(), [&](size_t row, size_t /*worker*/) {
    list[row].insert(list[row].end(), coming.photons[row].begin(), coming.photons[row].end());
  });
  info_.type = type_for(list);
  return true;
}

void FrameSum::exchange_in_cube(const Frame* leaving, const Frame& coming, ThreadPool& pool) {
  if (coming.info.type == SampleType::kFloat && info_.type != SampleType::kFloat) widen(SampleType::kFloat);
  const size_t row_cells = info_.width * info_.bins;
  // Subtracting floats would leave rounding errors behind, and clearing is quicker where nothing stays.
  const bool starts_anew = leaving != nullptr && (info_.type == SampleType::kFloat || held_.empty());
  std::vector<size_t> added(info_.height);
  with_samples(*cube_, [&](auto* sums) {
    pool.parallel_for(info_.height, [&](size_t row, size_t /*worker*/) {
      if (starts_anew) {
        std::fill_n(sums + row * row_cells, row_cells, 0);
        for (const Frame& frame : held_) add_row(frame, row, 0, sums);
      } else if (leaving != nullptr) {
        remove_row(*leaving, row, sums);
      }
      added[row] = add_row(coming, row, 0, sums);
    });
  });
  for (size_t row = 0; row < added.size(); ++row) {
    const size_t all = coming.photons[row].size();
    if (added[row] < all && info_.type == SampleType::kUint16) widen(SampleType::kUint32);
    if (with_samples(*cube_, [&](auto* sums) { return add_row(coming, row, added[row], sums); }) < all)
      bad_data("one bin has more photons than the limit of 32 bits");
  }
}

void FrameSum::add(Frame frame, ThreadPool& pool) {
  if (!list_ && !cube_) {
    info_ = frame.info;
    info_.frames = 0;
    list_ = std::make_shared<PhotonList>(info_.height);
  }
  std::unique_ptr<Frame> leaving;
  if (most_frames_ > 0 && held_.size() == most_frames_) {
    leaving = std::make_unique<Frame>(std::move(held_.front()));
    held_.pop_front();
    info_.frames -= leaving->info.frames;
  }
  if (list_ && !exchange_in_list(leaving.get(), frame, pool)) {
    leaving.reset();
    widen(SampleType::kUint16);
    exchange_in_cube(nullptr, {info_, std::move(*std::exchange(list_, nullptr))}, pool);
  }
  if (cube_) exchange_in_cube(leaving.get(), frame, pool);
  info_.frames += frame.info.frames;
  info_.pulses_per_pixel = frame.info.pulses_per_pixel;
  if (info_.pulses_per_pixel)
    *info_.pulses_per_pixel *= static_cast<double>(info_.frames) / static_cast<double>(frame.info.frames);
  if (most_frames_ > 0) held_.push_back(std::move(frame));
}

}  // namespace annflim
