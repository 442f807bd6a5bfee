#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/file_in_use.h"
#include "deploy/io/photons/stream_headers.h"
#include "deploy/io/photons/t3_frames.h"
#include "deploy/live/frame_source.h"

namespace annflim {
namespace {

using HeaderReader = T3Header (*)(InputFile&, const HeaderOverrides&);

class StreamFollower : public FrameSource {
 public:
  StreamFollower(std::filesystem::path path, HeaderReader read_header, const FollowSettings& settings, Log& log)
      : path_(std::move(path)),
        read_header_(read_header),
        settings_(settings),
        log_(log),
        wanted_(settings.request.data.frames.value_or(IndexRange{0, SIZE_MAX})) {}

  std::optional<Frame> next() override {
    if (!frames_ && (is_stopped_ || !open())) return std::nullopt;
    while (index_ < wanted_.end) {
      // Frames are held until their photons show the channels.
      if (detector_ && !held_.empty()) {
        PhotonFrame photons = std::move(held_.front());
        held_.pop_front();

        if (index_++ >= wanted_.begin) return Frame{frames_->info(), photons.take(*detector_, frames_->info().height)};
      } else if (std::optional<PhotonFrame> photons = frames_->take()) {
        if (!detector_ && count_photons(*photons) >= kCalibrationPhotons) choose_detector();
        if (detector_ && frames_->detectors().lowest < lowest_detector_) {
          lowest_detector_ = frames_->detectors().lowest;
          log_.diagnose("channel_renumbered", *detector_ - lowest_detector_);
        }
        held_.push_back(std::move(*photons));
      } else if (read_some()) {
        continue;
      } else if (is_stopped_ && !std::exchange(is_finished_, true)) {
        frames_->finish();
        frames_->report(detector_, file_->name(), log_);
      } else if (is_finished_ && !detector_ && count_photons({}) > 0) {
        choose_detector();
      } else {
        break;
      }
    }
    return std::nullopt;
  }

  void read_ahead_during(const std::function<void()>& work) override {
    // Measuring may warn, and the log is this thread's.
    measure();
    if (frames_->has_ready() || unread_records() == 0) return work();
    std::future<void> reading = std::async(std::launch::async, [&] {
      while (!frames_->has_ready() && read_measured()) continue;
    });
    work();
    reading.get();
  }

  bool has_ended() override {
    if (index_ >= wanted_.end || was_cut_) return true;
    // Software names the number of records when it closes the file. The pause allows for one that keeps it up to date.
    const Clock::time_point now = Clock::now();
    if (!frames_ || now - std::max(last_change_.value_or(now), header_read_) < std::chrono::seconds(1)) return false;
    header_read_ = now;
    if (stays_in_use(path_, FileUse::kRead)) return false;
    // The open file outlives its name. What has that name now is another if only it has changed in size.
    const uint64_t named_bytes = std::filesystem::exists(path_) ? InputFile(path_).measure_again() : 0;
    const uint64_t bytes = file_->size();
    measure();
    if (named_bytes != bytes && file_->size() == bytes) {
      log_.diagnose("stream_replaced", file_->name());
      return true;
    }
    const double claimed = read_header_(*file_, settings_.request.data.overrides).claimed_records;
    return claimed > 0 && claimed <= static_cast<double>(records_read_);
  }

  void stop() override {
    if (frames_ || open(true)) measure();
    is_stopped_ = true;
  }

 private:
  /// False until the header is whole, and the records have shown what it does not say.
  bool open(bool is_last_chance = false) {
    if (!file_ && (!std::filesystem::exists(path_) || (!is_last_chance && stays_in_use(path_, FileUse::kRead))))
      return false;
    if (!file_) file_ = std::make_unique<InputFile>(path_);
    measure();
    if (std::exchange(tried_bytes_, file_->size()) == file_->size() && !is_last_chance) return false;
    try {
      const T3Header header = read_header_(*file_, settings_.request.data.overrides);
      const bool is_closed =
          header.claimed_records > 0 && header.claimed_records <= static_cast<double>(header.records_in(*file_));
      if (!header.is_resolved && !is_closed && !is_last_chance) return false;
      log_.add(header.remarks.all());
      records_at_ = header.records_at;
      frames_ = std::make_unique<T3Frames>(header, settings_.request.data.read_options().memory_bytes, file_->name());
      return true;
    } catch (const Truncated&) {
      return false;
    }
  }

  void measure() {
    const uint64_t before = file_->size();
    if (is_stopped_ || was_cut_ || (file_->measure_again() == before && last_change_)) return;
    last_change_ = Clock::now();
    was_cut_ = file_->size() < before;
    if (was_cut_) log_.diagnose("stream_replaced", file_->name());
  }

  /// Whole records only.
  uint64_t unread_records() const {
    return was_cut_ ? 0 : (file_->size() - records_at_) / sizeof(uint32_t) - records_read_;
  }

  bool read_some() {
    if (unread_records() == 0) measure();
    return read_measured();
  }

  bool read_measured() {
    records_.resize(std::min<uint64_t>(unread_records(), 1 << 16));
    if (records_.empty()) return false;
    file_->read(records_at_ + records_read_ * sizeof(uint32_t), records_.data(), records_.size() * sizeof(uint32_t),
                "the records");
    records_read_ += records_.size();
    frames_->push(records_);
    return true;
  }

  /// Returns all that have been counted within the mask and the regions.
  double count_photons(const PhotonFrame& frame) {
    const CubeInfo info = frames_->info();
    if (!outside_) outside_ = Labels(settings_.request.pixels.labels, info, file_->name()).of_plane(0).outside();
    const std::vector<Status>& outside = *outside_;
    const PhotonCode code(info.bins);
    for (size_t detector = 0; detector < frame.by_detector.size(); ++detector) {
      const PhotonList& rows = frame.by_detector[detector];
      for (size_t y = 0; y < rows.size(); ++y) {
        first_photons_.at(detector) += static_cast<double>(std::ranges::count_if(rows[y], [&](Photon photon) {
          return outside.empty() || outside[y * info.width + code.x_of(photon)] == 0;
        }));
      }
    }
    return std::reduce(first_photons_.begin(), first_photons_.end());
  }

  void choose_detector() {
    const DataSettings& given = settings_.request.data;
    const DetectorRange seen = frames_->detectors();
    lowest_detector_ = seen.lowest;
    Detectors so_far{seen.lowest, seen.end - seen.lowest, true};
    // One that is named may begin to count later.
    const std::optional<size_t> named =
        settings_.stored_channel != nullptr ? settings_.stored_channel->detector : given.detector;
    if (named && *named < first_photons_.size()) so_far.add({*named, 1, true});
    const auto photons = [&] {
      return std::vector<double>(&first_photons_.at(so_far.first), &first_photons_.at(so_far.first) + so_far.count);
    };
    channel_ = choose_channel(so_far, {.channel = given.channel, .detector = named}, settings_.trained, photons,
                              file_->name(), log_);
    detector_ = channel_.detector;
    frames_->keep_only(channel_.detector);
  }

  std::filesystem::path path_;
  HeaderReader read_header_;
  FollowSettings settings_;
  Log& log_;
  IndexRange wanted_;
  std::unique_ptr<InputFile> file_;
  std::unique_ptr<T3Frames> frames_;
  std::deque<PhotonFrame> held_;
  std::vector<uint32_t> records_;
  std::optional<size_t> detector_;
  size_t lowest_detector_ = 0;
  std::optional<std::vector<Status>> outside_;
  std::array<double, 64> first_photons_{};
  uint64_t tried_bytes_ = 0;
  uint64_t records_at_ = 0;
  uint64_t records_read_ = 0;
  size_t index_ = 0;
  Clock::time_point header_read_;
  bool is_stopped_ = false;
  bool is_finished_ = false;
  bool was_cut_ = false;
};

}  // namespace

std::unique_ptr<FrameSource> follow_stream(const std::filesystem::path& path, const FollowSettings& settings,
                                           Log& log) {
  const std::string ending = lowercase(to_utf8(path.extension()));
  if (ending != ".ptu" && ending != ".spc")
    bad_call("{} is neither a .ptu or .spc file nor a folder, so it cannot be followed", to_utf8(path));
  return std::make_unique<StreamFollower>(path, ending == ".ptu" ? read_ptu_header : read_spc_header, settings, log);
}

}  // namespace annflim
