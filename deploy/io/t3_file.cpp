#include "deploy/io/t3_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

constexpr size_t kDetectors = 64;

class T3File : public DataFile {
 public:
  T3File(InputFile file, T3Header header)
      : file_(std::move(file)),
        header_(std::move(header)),
        records_((file_.size() - header_.records_at) / sizeof(uint32_t)) {
    format_ = header_.format;
    const ScanSetup& scan = header_.scan;
    // What the vendor's software keeps. In doubles 12.5 / 0.1 falls just short of 125.
    const double bins =
        std::min(std::floor(header_.period_ns / header_.bin_width_ns + 1e-6), static_cast<double>(scan.delay_bins()));
    CubeInfo info{.height = scan.height,
                  .width = scan.width,
                  .bins = static_cast<size_t>(bins),
                  .bin_width_ns = header_.bin_width_ns,
                  .period_ns = header_.period_ns,
                  .pixel_size_um = header_.pixel_size_um};
    info.check(file_.name());
    require_memory(static_cast<double>(info.height * info.row_bytes()), file_.name());

    const IndexRange detectors = find_frames_and_detectors();
    info.frames = frames_.size();
    if (scan.line_start != 0)
      info.pulses_per_pixel = mean_line_ticks_ / static_cast<double>(scan.width) * static_cast<double>(info.frames);
    info.check(file_.name());
    first_detector_ = detectors.begin;
    channels_.assign(detectors.size(), info);
  }

  std::unique_ptr<Cube> open(size_t channel, IndexRange frames, Log& log) override {
    const auto held = static_cast<double>(records_);
    if (header_.claimed_records > held) {
      log.warn("{} may be truncated: it holds {} of the {:.0f} records that its header names", file_.name(), records_,
               header_.claimed_records);
    }
    if (partial_frames_ > 0)
      log.note("{}: {} partial frame{} at its start or end left out", file_.name(), partial_frames_,
               partial_frames_ > 1 ? "s" : "");
    if (most_lines_ > header_.scan.height + 1) {
      log.warn("{} has frames of up to {} lines, but its header says {}; the others are left out", file_.name(),
               most_lines_, header_.scan.height);
    }
    CubeInfo info = channels_[channel];
    if (info.pulses_per_pixel)
      *info.pulses_per_pixel *= static_cast<double>(frames.size()) / static_cast<double>(info.frames);
    if (auto cube = gather<uint16_t>(info, channel, frames, log)) return cube;
    if (auto cube = gather<uint32_t>(info, channel, frames, log)) return cube;
    bad_data("{} has more photons in one bin than the limit of 32 bits", file_.name());
  }

  std::vector<double> photons_by_channel() override {
    std::vector<double> photons(channels_.size());
    scan_frames({0, frames_.size()}, [&](const ScanLine& line) {
      for (const Photon& photon : line.photons) {
        const size_t channel = photon.detector - first_detector_;
        if (channel < photons.size() && photon.delay < channels_[0].bins &&
            line.x_of(photon, header_.scan) < header_.scan.width)
          ++photons[channel];
      }
    });
    return photons;
  }

 private:
  struct Frame {
    uint64_t first_record;
    size_t lines = 0;
  };

  /// Until the records end, or `is_done` turns true.
  void scan_from(uint64_t first, const bool& is_done, std::function<void(const ScanLine&)> on_line) {
    T3Scanner scanner(header_.scan, std::move(on_line));
    std::vector<uint32_t> records;
    for (uint64_t at = first; at < records_ && !is_done; at += records.size()) {
      records.resize(std::min<uint64_t>(1 << 16, records_ - at));
      file_.read(header_.records_at + at * sizeof(uint32_t), records.data(), records.size() * sizeof(uint32_t),
                 "the records");
      scanner.push(records);
    }
  }

  void scan_frames(IndexRange frames, const std::function<void(const ScanLine&)>& on_line) {
    bool is_done = false;
    const uint64_t first = frames_[frames.begin].first_record;
    const uint64_t end = frames.end < frames_.size() ? frames_[frames.end].first_record : end_record_;
    scan_from(first, is_done, [&](const ScanLine& line) {
      is_done |= first + line.first_record >= end;
      if (!is_done && line.y < header_.scan.height) on_line(line);
    });
  }

  IndexRange find_frames_and_detectors() {
    IndexRange detectors{kDetectors, 0};
    double whole_lines = 0;
    scan_from(0, false, [&](const ScanLine& line) {
      if (line.frame >= frames_.size()) frames_.push_back({line.first_record});
      if (frames_.size() > limit::kFrames)
        bad_data("{} has more frames than the limit of {}", file_.name(), limit::kFrames);
      most_lines_ = std::max(most_lines_, frames_.back().lines = line.y + 1);
      if (line.stop_tick > line.start_tick)
        mean_line_ticks_ += (static_cast<double>(line.stop_tick - line.start_tick) - mean_line_ticks_) / ++whole_lines;
      for (const Photon& photon : line.photons) {
        detectors = {std::min<size_t>(detectors.begin, photon.detector),
                     std::max<size_t>(detectors.end, photon.detector + 1)};
      }
    });
    if (detectors.end == 0)
      bad_data("{} holds no photons{}", file_.name(),
               header_.scan.line_start != 0 ? " between line markers; is it truncated?" : "");

    // A recording often starts and stops within a frame. The lines of the first would land in the wrong rows.
    const auto is_partial = [&](const Frame& frame) {
      return frames_.size() > 1 && frame.lines + 2 <= std::min(header_.scan.height, most_lines_);
    };
    if (is_partial(frames_.back())) {
      end_record_ = frames_.back().first_record;
      frames_.pop_back();
      ++partial_frames_;
    }
    if (is_partial(frames_.front())) {
      frames_.erase(frames_.begin());
      ++partial_frames_;
    }
    return detectors;
  }

  /// Null if a bin overflows this type.
  template <class Sample>
  std::unique_ptr<Cube> gather(CubeInfo info, size_t channel, IndexRange frames, Log& log) {
    info.type = kSampleType<Sample>;
    require_memory(static_cast<double>(info.height * info.row_bytes()), file_.name());
    auto cube = std::make_unique<MemoryCube>(info);
    bool has_overflowed = false;
    double late = 0;
    scan_frames(frames, [&](const ScanLine& line) {
      Sample* row = cube->template data<Sample>() + line.y * info.width * info.bins;
      for (const Photon& photon : line.photons) {
        const size_t x = photon.detector == first_detector_ + channel ? line.x_of(photon, header_.scan) : info.width;
        if (x == info.width) continue;
        if (photon.delay < info.bins) {
          has_overflowed |= ++row[x * info.bins + photon.delay] == 0;
        } else {
          ++late;
        }
      }
    });
    if (has_overflowed) return nullptr;
    if (late > 0)
      log.note("{}: {} photons lie past the period's {} whole bins, and are left out", file_.name(), with_commas(late),
               info.bins);
    return cube;
  }

  InputFile file_;
  T3Header header_;
  uint64_t records_;
  uint64_t end_record_ = std::numeric_limits<uint64_t>::max();
  std::vector<Frame> frames_;
  size_t first_detector_ = 0;
  size_t partial_frames_ = 0;
  size_t most_lines_ = 0;
  double mean_line_ticks_ = 0;
};

}  // namespace

std::unique_ptr<DataFile> open_t3_records(InputFile file, T3Header header) {
  file.require(header.records_at, 0, "the header");
  return std::make_unique<T3File>(std::move(file), std::move(header));
}

}  // namespace annflim
