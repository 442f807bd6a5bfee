#include "deploy/io/photons/stream_headers.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/io/filters/filters.h"
#include "deploy/io/photons/t3_photon_cube.h"

namespace annflim {
namespace {

class T3File : public DataFile {
 public:
  T3File(InputFile file, T3Header header, uint64_t memory_bytes)
      : file_(std::move(file)), header_(std::move(header)), memory_bytes_(memory_bytes) {
    format_ = header_.format;
    remarks_ = header_.remarks;
    CubeInfo info = header_.cube_info(file_.name());
    if (const uint64_t records = header_.records_in(file_); header_.claimed_records > static_cast<double>(records)) {
      remarks_.diagnose("truncated_stream", file_.name(), records, header_.claimed_records);
    }
    // PicoQuant's programs name the number of records when they close the file.
    is_whole_ =
        header_.claimed_records > 0 && header_.claimed_records <= static_cast<double>(header_.records_in(file_));
    if (is_spc(header_.scan.layout)) is_whole_.reset();
    find_frames();
    if (takes_other_frame_marker()) find_frames();
    if (detectors_.end == 0)
      bad_data("{} holds no photons{}", file_.name(),
               header_.scan.line_start != 0 ? " between line markers; is it truncated?" : "");
    drop_partial_frames();
    drop_illegal_detectors();
    warn_of_flawed_records(flawed_records_, header_.scan.layout, file_.name(), remarks_);
    remark_on_lines(tally_.most_lines, header_.scan, file_.name(), remarks_);

    info.frames = frames_.size();
    if (const auto pulses = header_.pulses_per_pixel(tally_))
      info.pulses_per_pixel = *pulses * static_cast<double>(info.frames);
    info.check(file_.name());
    first_detector_ = detectors_.lowest;
    // Becker & Hickl's ticks need not be the laser's.
    for (size_t frame = 0; header_.period_ns && !is_spc(header_.scan.layout) && frame < frames_.size(); ++frame)
      frame_times_s_.push_back(static_cast<double>(frames_[frame].start_tick - frames_[0].start_tick) *
                               *header_.period_ns * 1e-9);
    channels_.assign(detectors_.end - detectors_.lowest, info);
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override {
    const size_t channel = slice.channel;
    const IndexRange frames = slice.frames;
    CubeInfo info = channels_[channel];
    if (info.pulses_per_pixel)
      *info.pulses_per_pixel *= static_cast<double>(frames.size()) / static_cast<double>(info.frames);
    // Then a list takes under half the memory of histograms.
    if (4 * records_of(frames).size() < info.pixels() * info.bins) {
      uint64_t late_photons = 0;
      auto cube = open_photons(
          info, header_.scan, detectors_.lowest + channel,
          [this, frames](const auto& visit) { scan_frames(frames, visit); }, memory_bytes_, late_photons);
      note_late_photons(late_photons, info.bins, file_.name(), log);
      return cube;
    }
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
      late_photons += detector == detectors_.lowest + channel && delay >= info.bins ? 1 : 0;
    });
    note_late_photons(late_photons, info.bins, file_.name(), log);
    return held_in_bands(std::make_unique<Bands>(*this, info, channel, frames), memory_bytes_);
  }

  std::vector<double> photons_by_channel() override {
    std::vector<uint64_t> photons(channels_.size());
    for_each_photon({0, frames_.size()},
                    [&, bins = channels_[0].bins](size_t /*x*/, uint32_t delay, uint32_t detector) {
                      if (detector - detectors_.lowest < photons.size() && delay < bins)
                        ++photons[detector - detectors_.lowest];
                    });
    return {photons.begin(), photons.end()};
  }

  std::optional<double> dead_time_ns(size_t channel) override {
    return channels_[channel].pulses_per_pixel ? find_dead_time_ns(header_, file_, detectors_.lowest + channel)
                                               : std::nullopt;
  }

 private:
  struct Frame {
    uint64_t first_record;
    size_t number;  ///< In the recording, which tells the backward ones.
    uint64_t start_tick;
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

  IndexRange records_of(IndexRange frames) {
    const uint64_t end = frames.end < frames_.size() ? frames_[frames.end].first_record : end_record_;
    return {frames_[frames.begin].first_record, std::min(end, header_.records_in(file_))};
  }

  void scan_frames(IndexRange frames, const std::function<void(const ScanLine&, size_t row)>& on_line) {
    bool is_done = false;
    const Frame& first = frames_[frames.begin];
    const uint64_t end = frames.end < frames_.size() ? frames_[frames.end].first_record : end_record_;
    const auto take = [&](const ScanLine& line) {
      is_done |= first.first_record + line.first_record >= end;
      if (const auto row = header_.scan.row_of(line.y); row && !is_done) on_line(line, *row);
    };
    T3Scanner scanner(header_.scan, take, true, first.number);
    header_.read_records(file_, first.first_record, [&](std::span<const uint32_t> records) {
      scanner.push(records);
      return !is_done;
    });
    scanner.finish();
  }

  template <class Visit>
  void for_each_photon(IndexRange frames, Visit visit) {
    scan_frames(frames, [&](const ScanLine& line, size_t /*row*/) { line.for_each_photon(header_.scan, visit); });
  }

  void find_frames() {
    frames_.clear();
    tally_ = {};
    const auto take = [&](const ScanLine& line) {
      if (line.frame >= frames_.size()) frames_.push_back({line.first_record, line.frame, line.start_tick});
      if (frames_.size() > limit::kFrames)
        bad_data("{} has more frames than the limit of {}", file_.name(), limit::kFrames);
      frames_.back().lines = line.y + 1;
      tally_.add(line);
      detectors_.add(line.detectors);
    };
    T3Scanner scanner(header_.scan, take, false);
    header_.read_records(file_, 0, [&](std::span<const uint32_t> records) {
      scanner.push(records);
      return true;
    });
    scanner.finish();
    flawed_records_ = scanner.flawed_records();
    markers_ = scanner.markers();
  }

  /// Some software writes the frame marker's mask in place of its number.
  bool takes_other_frame_marker() {
    ScanSetup& scan = header_.scan;
    const unsigned others = markers_ & ~(scan.line_start | scan.line_stop);
    if (scan.frame == 0 || is_spc(scan.layout) || others == scan.frame || !std::has_single_bit(others) ||
        tally_.most_lines <= scan.lines_per_frame() + 1)
      return false;
    remarks_.note("{}: frames end at marker {}, since marker {} of its header never comes", file_.name(),
                  std::bit_width(others), std::bit_width(scan.frame));
    scan.frame = others;
    return true;
  }

  void drop_partial_frames() {
    const size_t all = frames_.size();
    const auto is_partial = [&](const Frame& frame) {
      return frames_.size() > 1 && header_.scan.is_partial(frame.lines, tally_.most_lines);
    };
    if (is_partial(frames_.back())) {
      end_record_ = frames_.back().first_record;
      frames_.pop_back();
    }
    if (is_partial(frames_.front())) frames_.erase(frames_.begin());
    note_partial_frames(all - frames_.size(), file_.name(), remarks_);
  }

  /// A few photons of inputs that the instrument lacks are damaged records. With more, the header is wrong.
  void drop_illegal_detectors() {
    const size_t inputs = header_.inputs.value_or(detectors_.end);
    if (detectors_.end <= inputs) return;
    DetectorRange legal;
    uint64_t all = 0;
    uint64_t illegal = 0;
    for_each_photon({0, frames_.size()}, [&](size_t /*x*/, uint32_t /*delay*/, uint32_t detector) {
      ++all;
      illegal += detector >= inputs ? 1 : 0;
      if (detector < inputs) legal.add({detector, detector + 1});
    });
    if (100 * illegal >= all) return;
    flawed_records_ += illegal;
    detectors_ = legal;
  }

  LineTally gather(const CubeInfo& info, size_t channel, IndexRange frames, IndexRange rows, std::byte* counts) {
    LineTally tally;
    scan_frames(frames, [&](const ScanLine& line, size_t y) {
      if (y < rows.begin || y >= rows.end) return;
      void* row = counts + (y - rows.begin) * info.row_bytes();
      if (info.type == SampleType::kUint16)
        return add_line(line, header_.scan, detectors_.lowest + channel, info.bins, static_cast<uint16_t*>(row), tally);
      add_line(line, header_.scan, detectors_.lowest + channel, info.bins, static_cast<uint32_t*>(row), tally);
    });
    return tally;
  }

  InputFile file_;
  T3Header header_;
  uint64_t memory_bytes_;
  uint64_t end_record_ = std::numeric_limits<uint64_t>::max();
  std::vector<Frame> frames_;
  DetectorRange detectors_;
  uint64_t flawed_records_ = 0;
  unsigned markers_ = 0;
  ScanTally tally_;
};

}  // namespace

std::unique_ptr<DataFile> open_t3_records(InputFile file, T3Header header, const ReadOptions& options) {
  return std::make_unique<T3File>(std::move(file), std::move(header), options.memory_bytes);
}

}  // namespace annflim
