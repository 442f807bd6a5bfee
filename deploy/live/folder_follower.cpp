#include <algorithm>
#include <cmath>
#include <map>

#include "deploy/core/text.h"
#include "deploy/io/file_in_use.h"
#include "deploy/live/frame_source.h"
#include "deploy/study/batch/batch.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

/// A file that has not changed for this long, and opens, is taken as whole.
constexpr milliseconds kSettling(500);

/// The same for a stream that does not say how long it is, and so opens at any length.
constexpr milliseconds kSettlingOfStream(10'000);

struct NaturalOrder {
  bool operator()(const fs::path& a, const fs::path& b) const { return is_naturally_before(to_utf8(a), to_utf8(b)); }
};

class FolderFollower : public FrameSource {
 public:
  FolderFollower(fs::path folder, const FollowSettings& settings, Log& log)
      : folder_(std::move(folder)), settings_(settings), log_(log) {}

  std::optional<Frame> next() override {
    if (!is_stopped_ && Clock::now() - listed_ > milliseconds(100)) list();
    for (auto& [path, entry] : entries_) {
      if (entry.is_done) continue;
      if (!is_stopped_ && listed_ - entry.changed < kSettling) break;
      // An instrument writes one file at a time, so what is not whole when a later one has come never will be.
      const bool is_last_chance = is_stopped_ || newest_ > entry.written;
      const bool is_long_quiet = listed_ - entry.changed >= kSettlingOfStream;
      if (!is_last_chance &&
          ((entry.was_tried && !(entry.may_grow && is_long_quiet)) || stays_in_use(path, FileUse::kRead)))
        break;
      entry.was_tried = true;
      entry.may_grow = false;
      try {
        const Input input = Input::open(path, raw_request().data, true);
        const std::optional<bool> is_whole = input.file->is_whole();
        entry.may_grow = !is_whole.has_value();
        if (!is_last_chance && !is_whole.value_or(is_long_quiet)) break;
        Frame frame = read(input);
        entry.is_done = true;
        return frame;
      } catch (const Error& fault) {
        if (fault.kind() == Error::Kind::kBadCall && !first_) throw;
        if (!is_last_chance) break;
        log_.diagnose("file_failed", fault.what());
        entry.is_done = true;
      }
    }
    return std::nullopt;
  }

  bool has_ended() override { return false; }

  void stop() override {
    list();
    is_stopped_ = true;
  }

 private:
  struct Entry {
    uintmax_t bytes = 0;
    fs::file_time_type written;
    Clock::time_point changed;
    bool was_tried = false;
    bool may_grow = false;
    bool is_done = false;
  };

  void list() {
    listed_ = Clock::now();
    for (const fs::path& path : samples_in(folder_, settings_.request.given)) {
      std::error_code gone;
      Entry seen{fs::file_size(path, gone), fs::last_write_time(path, gone), listed_};
      Entry& entry = entries_[path];
      if (gone || (entry.bytes == seen.bytes && entry.written == seen.written)) continue;
      if (entry.is_done) log_.diagnose("watched_file_changed", to_utf8(path));
      seen.is_done = entry.is_done;
      entry = seen;
      newest_ = std::max(newest_, seen.written);
      last_change_ = listed_;
    }
  }

  Request raw_request() const {
    const Request& request = settings_.request;
    // The sum of the frames is corrected and rebinned, not each one.
    Request raw{.data = request.data, .pixels = request.pixels};
    raw.data.frames_per_image = 0;
    raw.data.rebin = 1;
    raw.data.dead_time_ns = 0;
    raw.data.pulses_per_pixel = raw.data.bin_width_ns = raw.data.period_ns = std::nullopt;
    if (first_) raw.data.planes = planes_;
    return raw;
  }

  Frame read(const Input& input) {
    const Request raw = raw_request();
    Log own;
    const ChannelChoice* known = first_ ? &channel_ : settings_.stored_channel;
    Source data = known != nullptr ? Source(input, raw, *known, own) : open_source(input, raw, settings_.trained, own);
    const CubeInfo& info = data.info();
    require_frame_fits(info, raw.data.read_options().memory_bytes, data.name());
    const auto differ = [](std::optional<double> a, std::optional<double> b) {
      return a && b && std::abs(*a / *b - 1) > 0.01;
    };
    if (first_ && (info.height != first_->height || info.width != first_->width || info.bins != first_->bins ||
                   differ(info.bin_width_ns, first_->bin_width_ns) || differ(info.period_ns, first_->period_ns))) {
      bad_data("{} has another size or timing than the first file", data.name());
    }
    Frame frame = Frame::of(data.cube());
    frame.info.frames = data.frames().size();
    frame.file = data.name();

    log_.add(first_ ? warnings_among(own.all()) : own.all());
    if (!first_) {
      first_ = info;
      channel_ = data.choice();
      // All frames are of one plane.
      planes_ = data.planes();
    }
    return frame;
  }

  fs::path folder_;
  FollowSettings settings_;
  std::vector<size_t> planes_;
  Log& log_;
  std::map<fs::path, Entry, NaturalOrder> entries_;
  std::optional<CubeInfo> first_;
  fs::file_time_type newest_ = fs::file_time_type::min();
  Clock::time_point listed_;
  bool is_stopped_ = false;
};

}  // namespace

std::unique_ptr<FrameSource> follow_folder(const fs::path& folder, const FollowSettings& settings, Log& log) {
  return std::make_unique<FolderFollower>(folder, settings, log);
}

}  // namespace annflim
