#include "deploy/io/picoquant/t3_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/held_cube.h"

namespace annflim {
namespace {

class T3File : public DataFile {
 public:
  T3File(InputFile file, T3Header header, uint64_t memory_bytes)
      : file_(std::move(file)),
        header_(std::move(header)),
        memory_bytes_(memory_bytes),
        records_((file_.size() - header_.records_at) / sizeof(uint32_t)) {
    format_ = header_.format;
    const ScanSetup& scan = header_.scan;
    CubeInfo info = header_.cube_info(file_.name());
    const DetectorRange detectors = find_frames_and_detectors();
    info.frames = frames_.size();
    if (scan.line_start != 0)
      info.pulses_per_pixel =
          tally_.mean_line_ticks / static_cast<double>(scan.width) * static_cast<double>(info.frames);
    info.check(file_.name());
    first_detector_ = lowest_detector_ = detectors.lowest;
    channels_.assign(detectors.end - detectors.lowest, info);
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override {
    const size_t channel = slice.channel;
    const IndexRange frames = slice.frames;
    const auto held = static_cast<double>(records_);
    if (header_.claimed_records > held) {
      log.warn("{} may be truncated: it holds {} of the {:.0f} records that its header names", file_.name(), records_,
               header_.claimed_records);
    }
    note_partial_frames(partial_frames_, file_.name(), log);
    if (tally_.most_lines > header_.scan.height + 1) {
      log.warn("{} has frames of up to {} lines, but its header says {}; the others are left out", file_.name(),
               tally_.most_lines, header_.scan.height);
    }
    CubeInfo info = channels_[channel];
    if (info.pulses_per_pixel)
      *info.pulses_per_pixel *= static_cast<double>(frames.size()) / static_cast<double>(info.frames);
    // Most images fit in 16 bits. One in bands would be found out too late, so it takes 32.
    for (const SampleType type : {SampleType::kUint16, SampleType::kUint32}) {
      info.type = type;
      if (info.height * info.row_bytes() > memory_bytes_) break;
      auto cube = std::make_unique<MemoryCube>(info);
      const LineTally tally = gather(info, channel, frames, {0, info.height}, cube->data<std::byte>());
      if (tally.has_overflowed) continue;
      note_late_photons(tally.late_photons, info.bins, file_.name(), log);
      return cube;
    }
    info.type = SampleType::kUint32;
    info.check(file_.name());
    uint64_t late_photons = 0;
    for_each_photon(frames, [&](size_t /*x*/, uint32_t delay, uint32_t detector) {
      late_photons += detector == lowest_detector_ + channel && delay >= info.bins ? 1 : 0;
    });
    note_late_photons(late_photons, info.bins, file_.name(), log);
    return held_in_bands(std::make_unique<Bands>(*this, info, channel, frames), memory_bytes_);
  }

  std::vector<double> photons_by_channel() override {
    std::vector<uint64_t> photons(channels_.size());
    for_each_photon({0, frames_.size()},
                    [&, bins = channels_[0].bins](size_t /*x*/, uint32_t delay, uint32_t detector) {
                      if (detector - lowest_detector_ < photons.size() && delay < bins)
                        ++photons[detector - lowest_detector_];
                    });
    return {photons.begin(), photons.end()};
  }

 private:
  struct Frame {
    uint64_t first_record;
    size_t lines = 0;
  };

  /// Each read goes through all records.
  class Bands : public Cube {
   public:
    Bands(T3File& file, const CubeInfo& info, size_t channel, IndexRange frames)
        : Cube(info), file_(file), channel_(channel), frames_(frames) {}

    CountsView rows(IndexRange range, Buffer& buffer) override {
      auto* counts = buffer.reserve<std::byte>(range.size() * info().row_bytes());
      std::fill_n(counts, range.size() * info().row_bytes(), std::byte{0});
      if (file_.gather(info(), channel_, frames_, range, counts).has_overflowed)
        bad_data("{} has more photons in one bin than the limit of 32 bits", file_.file_.name());
      return {counts, info().type, range.size() * info().width, info().bins};
    }

   private:
    T3File& file_;
    size_t channel_;
    IndexRange frames_;
  };

  /// Until the records end, or `is_done` turns true.
  void scan_from(uint64_t first, const bool& is_done, bool keeps_records,
                 std::function<void(const ScanLine&)> on_line) {
    T3Scanner scanner(header_.scan, std::move(on_line), keeps_records);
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
    scan_from(first, is_done, true, [&](const ScanLine& line) {
      is_done |= first + line.first_record >= end;
      if (!is_done && line.y < header_.scan.height) on_line(line);
    });
  }

  template <class Visit>
  void for_each_photon(IndexRange frames, Visit visit) {
    scan_frames(frames, [&](const ScanLine& line) { line.for_each_photon(header_.scan, visit); });
  }

  DetectorRange find_frames_and_detectors() {
    DetectorRange detectors;

    scan_from(0, false, false, [&](const ScanLine& line) {
      if (line.frame >= frames_.size()) frames_.push_back({line.first_record});
      if (frames_.size() > limit::kFrames)
        bad_data("{} has more frames than the limit of {}", file_.name(), limit::kFrames);
      frames_.back().lines = line.y + 1;
      tally_.add(line);
      detectors.add(line.detectors);
    });
    if (detectors.end == 0)
      bad_data("{} holds no photons{}", file_.name(),
               header_.scan.line_start != 0 ? " between line markers; is it truncated?" : "");

    const auto is_partial = [&](const Frame& frame) {
      return frames_.size() > 1 && header_.scan.is_partial(frame.lines, tally_.most_lines);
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

  LineTally gather(const CubeInfo& info, size_t channel, IndexRange frames, IndexRange rows, std::byte* counts) {
    LineTally tally;
    scan_frames(frames, [&](const ScanLine& line) {
      if (line.y < rows.begin || line.y >= rows.end) return;
      void* row = counts + (line.y - rows.begin) * info.row_bytes();
      if (info.type == SampleType::kUint16)
        return add_line(line, header_.scan, lowest_detector_ + channel, info.bins, static_cast<uint16_t*>(row), tally);
      add_line(line, header_.scan, lowest_detector_ + channel, info.bins, static_cast<uint32_t*>(row), tally);
    });
    return tally;
  }

  InputFile file_;
  T3Header header_;
  uint64_t memory_bytes_;
  uint64_t records_;
  uint64_t end_record_ = std::numeric_limits<uint64_t>::max();
  std::vector<Frame> frames_;
  size_t lowest_detector_ = 0;
  size_t partial_frames_ = 0;
  ScanTally tally_;
};

}  // namespace

CubeInfo T3Header::cube_info(std::string_view file_name) const {
  // What the vendor's software keeps. In doubles 12.5 / 0.1 falls just short of 125.
  const double bins = std::min(std::floor(period_ns / bin_width_ns + 1e-6), static_cast<double>(scan.delay_bins()));
  CubeInfo info{.height = scan.height,
                .width = scan.width,
                .bins = static_cast<size_t>(bins),
                .bin_width_ns = bin_width_ns,
                .period_ns = period_ns,
                .pixel_size_um = pixel_size_um};
  info.check(file_name);
  // A header alone must not be able to ask for hours of empty bands.
  if (info.height * info.row_bytes() > limit::kScanBytes)
    bad_data("{} has an image of {} GiB, past the limit of {} GiB", file_name, info.height * info.row_bytes() >> 30U,
             limit::kScanBytes >> 30U);
  return info;
}

void note_partial_frames(size_t frames, std::string_view file_name, Log& log) {
  if (frames > 0)
    log.note("{}: {} partial frame{} at its start or end left out", file_name, frames, frames > 1 ? "s" : "");
}

void note_late_photons(uint64_t photons, size_t bins, std::string_view file_name, Log& log) {
  if (photons > 0)
    log.note("{}: {} photons lie past the period's {} whole bins, and are left out", file_name,
             with_commas(static_cast<double>(photons)), bins);
}

std::unique_ptr<DataFile> open_t3_records(InputFile file, T3Header header, const ReadOptions& options) {
  file.require(header.records_at, 0, "the header");
  return std::make_unique<T3File>(std::move(file), std::move(header), options.memory_bytes);
}

}  // namespace annflim
