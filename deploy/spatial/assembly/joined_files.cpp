#include "deploy/spatial/assembly/joined_files.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

class CubeOfPart : public Cube {
 public:
  CubeOfPart(std::shared_ptr<DataFile> file, std::unique_ptr<Cube> cube)
      : Cube(cube->info()), file_(std::move(file)), cube_(std::move(cube)) {}

  CountsView rows(IndexRange range, Buffer& buffer) override { return cube_->rows(range, buffer); }
  bool lists_photons() const override { return cube_->lists_photons(); }
  PhotonRows photons(IndexRange range) override { return cube_->photons(range); }

 private:
  std::shared_ptr<DataFile> file_;
  std::unique_ptr<Cube> cube_;
};

/// Empty if nothing does.
std::string_view what_differs(const CubeInfo& first, const CubeInfo& other) {
  const auto differ = [](std::optional<double> a, std::optional<double> b) {
    return a.has_value() != b.has_value() || std::abs(a.value_or(1) / b.value_or(1) - 1) > threshold::kSameTiming;
  };
  if (std::tie(first.height, first.width, first.planes) != std::tie(other.height, other.width, other.planes))
    return "rows, columns or planes";
  if (first.bins != other.bins || differ(first.bin_width_ns, other.bin_width_ns) ||
      differ(first.period_ns, other.period_ns))
    return "time bins";
  return differ(first.pixel_size_um, other.pixel_size_um) ? "pixel sizes" : "";
}

}  // namespace

void JoinedFile::take_parts(std::vector<FilePart> parts, std::string_view remedy,
                            const std::function<void(size_t, DataFile&)>& inspect) {
  parts_ = std::move(parts);
  opened_.resize(parts_.size());
  for (size_t index = 0; index < parts_.size(); ++index) {
    const std::shared_ptr<DataFile> file = file_of(index);
    if (index == 0) {
      format_ = fmt::format("{} files of {}", parts_.size(), file->format());
      channels_ = file->channels();
      first_detector_ = file->first_detector();
      skipped_detectors_ = file->skipped_detectors();
    }
    std::string_view difference = file->channels().size() != channels_.size() ||
                                          file->first_detector() != first_detector_ ||
                                          file->skipped_detectors() != skipped_detectors_
                                      ? "channels"
                                      : "";
    for (size_t channel = 0; channel < channels_.size() && difference.empty(); ++channel) {
      difference = what_differs(channels_[channel], file->channels()[channel]);
      if (file->channels()[channel].type == SampleType::kFloat) channels_[channel].type = SampleType::kFloat;
    }
    if (!difference.empty())
      bad_data("{} has other {} than {}, so they cannot be {}", parts_[index].name, difference, parts_[0].name, remedy);
    remarks_.add(index == 0 ? file->remarks().all() : warnings_among(file->remarks().all()));
    inspect(index, *file);
  }
  for (CubeInfo& channel : channels_) channel.duration_s.reset();
}

std::shared_ptr<DataFile> JoinedFile::file_of(size_t index) {
  // Adaptive binning reads the images on both sides of each.
  constexpr size_t kKeptOpen = 5;
  if (std::shared_ptr<DataFile> file = opened_[index].lock()) return file;
  if (recent_.size() == kKeptOpen) recent_.erase(recent_.begin());
  opened_[index] = recent_.emplace_back(parts_[index].open());
  return recent_.back();
}

std::unique_ptr<Cube> JoinedFile::open_part(size_t index, const Slice& slice, Log& log) {
  const std::shared_ptr<DataFile> file = file_of(index);
  return std::make_unique<CubeOfPart>(file, file->open(slice, log));
}

}  // namespace annflim
