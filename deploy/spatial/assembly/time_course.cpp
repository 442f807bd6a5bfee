#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/io/photon_cube.h"
#include "deploy/spatial/assembly/joined_files.h"

namespace annflim {
namespace {

class TimeCourse : public JoinedFile {
 public:
  TimeCourse(const std::vector<FilePart>& parts, std::span<const double> times_s, const FramesOfParts& frames) {
    take_parts(parts, "one time course; if they are not, give a sheet's column time another name",
               [&](size_t part, const DataFile& file) {
                 const size_t own = file.channels()[0].frames;
                 const IndexRange chosen = frames.chosen.value_or(IndexRange{0, own});
                 const size_t step = frames.per_image > 0 ? frames.per_image : chosen.size();
                 if (chosen.end > own || step > chosen.size())
                   bad_call("{} has {} frames, which are too few for --frames and --frames-per-image", parts[part].name,
                            own);
                 if (frames.must_be_single && step > 1)
                   bad_call(
                       "--offset, --dark, --binary-frames and --pulses-per-pixel hold for one frame, but each time of "
                       "this course sums {}; add --frames-per-image 1",
                       step);
                 for (size_t first = chosen.begin; first + step <= chosen.end; first += step) {
                   images_.emplace_back(part, IndexRange{first, first + step});
                   const double within_s = first < file.frame_times_s().size() ? file.frame_times_s()[first]
                                           : first == chosen.begin             ? 0
                                                                               : NAN;
                   if (!times_s.empty()) frame_times_s_.push_back(times_s[part] + within_s);
                 }
               });
    if (std::ranges::any_of(frame_times_s_, [](double time_s) { return std::isnan(time_s); }))
      bad_call("the files of this time course do not say when their frames began; leave out --frames-per-image");
    for (CubeInfo& channel : channels_) channel.frames = images_.size();
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override {
    const auto open_image = [&](size_t image) {
      return open_part(images_[image].first, {slice.channel, images_[image].second, slice.plane}, log);
    };
    if (slice.frames.size() == 1) return open_image(slice.frames.begin);
    CubeSum sum(channels_[slice.channel]);
    for (size_t image = slice.frames.begin; image < slice.frames.end; ++image) sum.add(*open_image(image));
    return sum.release();
  }

 private:
  std::vector<std::pair<size_t, IndexRange>> images_;  ///< Each one's part, and its frames there.
};

}  // namespace

std::shared_ptr<DataFile> open_time_course(const std::vector<FilePart>& parts, std::span<const double> times_s,
                                           const FramesOfParts& frames) {
  return std::make_shared<TimeCourse>(parts, times_s, frames);
}

}  // namespace annflim
