#pragma once

#include <memory>
#include <string>
#include <vector>

#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/calibrate/recording.h"
#include "deploy/core/thread_pool.h"
#include "deploy/io/clip_detector.h"
#include "deploy/io/filters/camera.h"
#include "deploy/options/request.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {

/// An open file of counts, or counts in memory.
struct Input {
  std::shared_ptr<DataFile> file;
  std::string name;
  bool takes_one_plane = false;  ///< For a caller that shows or returns one image: the brightest, unless one is named.
  bool is_selected = false;      ///< Its frames and its plane are those that were asked for already.

  TileLayout layout;  ///< Of a mosaic.
  /// The files of a time course or a mosaic, and what makes one file of them. It fills an empty layout.
  std::vector<FilePart> parts;
  std::function<std::shared_ptr<DataFile>(const std::vector<FilePart>&, TileLayout&)> join;

  static Input open(const std::filesystem::path& path, const DataSettings& settings, bool takes_one_plane = false);
  /// With the other files of its time course or its mosaic.
  static Input of_sample(const std::filesystem::path& path, const Request& request);
};

/// One channel of an input, opened as the settings ask. It holds one plane at a time.
class Source {
 public:
  /// `labels` spares reading those of the request again.
  Source(Input input, const Request& request, ChannelChoice choice, Log& log,
         std::shared_ptr<const Labels> labels = {});
  /// Has the same counts, through a cube of its own.
  Source(const Source& other);
  Source(Source&&) = default;
  Source& operator=(Source&&) = default;

  const std::string& name() const { return input_.name; }
  /// The timing is the settings' where they give any.
  const CubeInfo& info() const { return info_; }
  const ChannelChoice& choice() const { return choice_; }
  /// Its place in this file, and how many that has.
  size_t channel() const { return channel_; }
  const Detectors& detectors() const { return detectors_; }
  IndexRange frames() const { return frames_; }
  /// The numbers of those that are chosen. Below, `plane` is an index into these.
  const std::vector<size_t>& planes() const { return planes_; }
  bool is_stack() const { return planes_.size() > 1; }
  /// Of the cube that was last asked for.
  bool lists_photons() const { return cube_ && cube_->lists_photons(); }
  Recording recording() const;
  /// From the first frame of the file to this one; NaN where nothing tells.
  double time_of_frame_s(size_t frame) const;

  /// It lasts until another is asked for.
  Cube& cube(size_t plane, IndexRange frames);
  Cube& cube(size_t plane = 0) { return cube(plane, frames_); }
  PixelLabels labels(size_t plane = 0) const { return labels_->of_plane(planes_[plane]); }
  /// Those of one image of a series, if the frames are one.
  PixelLabels labels(size_t plane, IndexRange frames) const;
  const std::shared_ptr<const Labels>& all_labels() const { return labels_; }

  void relabel(LabelSources sources) { labels_ = std::make_shared<Labels>(labels_->from(std::move(sources))); }

  /// The sum of all planes, within the mask and the regions. With `may_sample`, of enough rows to place the pulse.
  FieldDecays field_decays(ThreadPool& pool, bool may_sample = false);
  std::vector<double> pooled_decay(ThreadPool& pool) { return field_decays(pool).sum(); }

  /// From now on its counts are moved back by the instrument's shift map.
  void align(const Instrument& instrument);
  /// Fits the shift of each file that is joined. If those differ, it moves their counts to the mean from now on, with
  /// the blur of `aligned`, and returns true.
  bool follow_drift_of_parts(const Instrument& instrument, const SpectrumOptions& options, ThreadPool& pool, Log& log);
  /// From now on each photon counts once, where the input has this many counts for it.
  void divide_counts(uint32_t factor);
  uint32_t counts_per_photon() const { return counts_per_photon_; }
  /// That was given, or that the photons show. Nothing where pile-up is not corrected.
  std::optional<double> dead_time_ns() const { return settings_.dead_time_ns; }
  /// Null for an instrument that times photons.
  const std::shared_ptr<const Camera>& camera() const { return settings_.camera.measured; }
  /// How a polarised pair is summed, if the source is one.
  const std::optional<TotalEmission>& total_emission() const { return total_; }
  /// Its parallel and its perpendicular channel.
  std::array<std::unique_ptr<Cube>, 2> open_pair(size_t plane, IndexRange frames);
  /// For each pixel its photons, of all chosen planes and frames.
  GreyImage sum_photons() { return sum_photons(frames_); }
  GreyImage sum_photons(IndexRange frames);

  /// Of the chosen frames, by which they are moved back. Null unless they are aligned.
  const std::shared_ptr<const Displacements>& displacements() const { return displacements_; }
  /// Looks at a few of the frames, and says so if they lie apart.
  void note_motion(Log& log);
  const TileLayout& layout() const { return input_.layout; }
  /// Of the cube that was last asked for, once that has been read.
  std::vector<size_t> clipped_pixels() const;

 private:
  void choose_frames(Log& log);
  void choose_planes(Log& log);
  void choose_dead_time(Log& log);
  void resolve_labels(LabelSources sources, size_t threads, Log& log);
  /// Null for regions that stand still.
  std::shared_ptr<Tracks> find_tracks(LabelSources& sources, size_t threads, Log& log);
  /// Hands over the photons of each image of the series, with those of its neighbours where they are few.
  void for_each_image(const std::function<void(GreyImage photons)>& visit);
  void register_frames(const MotionSettings& motion, Log& log);
  /// The sum of what `open` gives for each run of frames that lie alike, moved back. It holds the pedestals of so many
  /// channels.
  std::unique_ptr<Cube> sum_in_place(IndexRange frames, double channels,
                                     const std::function<std::unique_ptr<Cube>(IndexRange)>& open) const;
  void choose_pair(const InstrumentSettings& settings, Log& log);
  /// In photons, with the file's own bins.
  std::unique_ptr<Cube> open_photons(size_t channel, size_t plane, IndexRange frames, Log& log,
                                     const ClipDetector** clipping = nullptr);
  std::unique_ptr<Cube> as_fitted(std::unique_ptr<Cube> photons) const;
  void open(size_t plane, IndexRange frames, Log& log);

  Input input_;
  DataSettings settings_;
  ChannelChoice choice_;
  Detectors detectors_;
  size_t channel_;
  IndexRange frames_;
  std::vector<size_t> planes_;
  std::shared_ptr<const Labels> labels_;
  CubeInfo info_;
  std::unique_ptr<Cube> cube_;
  const ClipDetector* clipping_ = nullptr;  ///< Is a part of that.
  std::pair<size_t, IndexRange> opened_;
  std::shared_ptr<const ShiftMap> shift_map_;
  IndexRange aligned_bins_;
  double stored_bin_width_ns_ = 0;
  uint32_t counts_per_photon_ = 1;
  std::optional<TotalEmission> total_;
  size_t perpendicular_ = 0;
  std::shared_ptr<const Displacements> displacements_;
};

/// Of each channel of the input, within the mask and the regions. One that is the IRF has none.
std::vector<double> photons_by_channel(const Input& input, Request request);

/// With the channel that this input alone suggests. `trained` is null, or a model's instrument.
Source open_source(const Input& input, const Request& request, const Instrument* trained, Log& log);

}  // namespace annflim
