#pragma once

#include "deploy/report/map_figure.h"
#include "deploy/study/output/side_files.h"

namespace annflim {

/// Writes one input's result, and the files beside it. They appear together or not at all.
class FileWriter : public MapSink {
 public:
  /// Throws if an output may not be written. `channels` must outlive it. `title` heads the pictures.
  FileWriter(const std::filesystem::path& result, std::span<const ChannelRequest> channels, const Inputs& inputs,
             bool replace, std::string title);

  void begin_channel(const Analysis& analysis, LeadingAxes axes) override;
  void take_plane(const Analysis& analysis, const Result& fit, ImagePlace place) override;
  void end_time(size_t time, IndexRange frames, const Result& fit) override;
  void end_channel(const Analysis& analysis, Result& whole, const Summary& summary, const Log& log) override;
  std::shared_ptr<const Maps> read_back(size_t channel, ImagePlace place) const override;
  void take_derived(const Derivation& derivation, const DerivedImage& image, ImagePlace place) override;

  /// The root's attributes, to which the caller adds its own.
  Attributes& record() { return record_; }
  std::span<const Calibration> calibrations() const { return calibrations_; }
  /// Returns the names of all files, the result's first.
  std::vector<std::string> commit(const FittedChannels& fitted);
  std::vector<std::string> left_over() const { return side_files_.left_over(); }

 private:
  void write_sum_of_frames(const Maps& maps, const PixelLabels& labels, size_t plane);

  const Request& first_;
  std::string title_;
  OutputFile file_;
  SideFiles side_files_;
  std::unique_ptr<ResultWriter> result_;
  Attributes record_;
  std::vector<Calibration> calibrations_;
  std::vector<MapFigure> derived_figures_;
};

}  // namespace annflim
