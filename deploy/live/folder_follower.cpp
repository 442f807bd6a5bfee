#include <algorithm>
#include <cmath>
#include <utility>

#include "deploy/core/text.h"
#include "deploy/live/frame_source.h"
#include "deploy/study/batch/batch.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

class FolderFollower : public FrameSource {
 public:
  FolderFollower(fs::path folder, const FollowSettings& settings, Log& log)
      : folder_(std::move(folder)), settings_(settings), log_(log), arrivals_(listener()) {}

  std::optional<Frame> next() override {
    arrivals_.take_next();
    last_change_ = arrivals_.last_change();
    return std::exchange(taken_, std::nullopt);
  }

  bool has_ended() override { return false; }
  void stop() override { arrivals_.stop(); }

 private:
  Arrivals::Listener listener() {
    return {[this] { return samples_in(folder_, settings_.request.given); },
            [this](const fs::path& path) { return Input::open(path, raw_request().data, true); },
            [this](const fs::path& /*path*/, const Input& input) { taken_ = read(input); },
            [this](const fs::path& /*path*/, const Error& fault, bool is_final) {
              if (fault.kind() == Error::Kind::kBadCall && !first_) throw Error(fault);
              if (is_final) log_.diagnose("file_failed", fault.what());
            },
            [this](const fs::path& path) {
              log_.diagnose("watched_file_changed", to_utf8(path));
              return false;
            }};
  }

  Request raw_request() const {
    const Request& request = settings_.request;
    // The sum of the frames is corrected and rebinned, not each one.
    Request raw{.data = request.data, .pixels = request.pixels};
    raw.data.frames_per_image = 0;
    raw.data.rebin = 1;
    raw.data.camera.keeps_levels = true;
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
  Arrivals arrivals_;
  std::optional<Frame> taken_;
  std::optional<CubeInfo> first_;
};

}  // namespace

std::unique_ptr<FrameSource> follow_folder(const fs::path& folder, const FollowSettings& settings, Log& log) {
  return std::make_unique<FolderFollower>(folder, settings, log);
}

}  // namespace annflim
