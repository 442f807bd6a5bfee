#pragma once

#include "deploy/engine/methods/choice.h"
#include "deploy/engine/pixels/image_phasors.h"
#include "deploy/fit/joint_fit.h"
#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/report/result_picture.h"
#include "deploy/report/summary.h"
#include "deploy/study/channel_setup.h"

namespace annflim {

/// One channel of one input, from its request to its reviewed result. Every front end fits through this.
class Analysis {
 public:
  /// Opens the channel, takes or makes its calibration, fits its drift, measures the donor, and plans.
  /// `resources` must outlive it.
  Analysis(Request request, Resources& resources, const Input& input, Log& log, const Context& context = {});

  /// All chosen planes, with the chosen frames summed, or with `frames`.
  Result fit(const PlaneSink& sink = {}, const Progress& progress = {}, std::optional<IndexRange> frames = {});
  Summary summarise(const Result& result) const;
  /// Summarises, and warns of what is doubtful. It reads no counts.
  Summary review(const Result& result, Log& log) const;

  /// For the next image of the same recording, which keeps the calibration, the drift and the plan.
  void replace_input(const Input& input);

  Attributes record(const Summary& summary, const Log& log) const;
  PictureSubject picture_subject() const { return {source_, calibration_.name, plan_, request_.pictures, phasors_}; }
  Curves curves(const Result& result) const { return curves_of(request_, picture_subject(), result); }
  /// The sum of its pixels within the mask and the regions.
  MeasuredDecay pooled_decay();
  /// Are measured when they are first asked for.
  const ImagePhasors& phasors();

  const Request& request() const { return request_; }
  Source& source() { return source_; }
  const Source& source() const { return source_; }
  const Calibration& calibration() const { return calibration_; }
  const Plan& plan() const { return plan_; }
  /// For an image of so many frames. Fewer hold less of the blank, of the dark counts and of the pulses.
  const Plan& plan_of(size_t frames) const;
  ThreadPool& threads() const { return resources_.threads(); }

 private:
  /// Is read when it is first needed.
  std::span<const double> decay();
  /// Returns the instrument with this input's drift.
  Instrument resolve_calibration(const Context& context, Log& log);
  /// Aligns the pixels where each has its own delay, as in a SPAD array, and calibrates on their sum. Returns whether.
  bool follow_pixel_delays(const Context& context, Log& log);
  /// The variance that a photon's loss adds to each later one.
  double pile_up_per_photon(const Instrument& instrument, double fraction) const;
  /// Aligns the files that are joined, where they have drifted.
  bool follow_drift_of_parts(Instrument instrument, Log& log);
  /// Aligns those, and the pixels where the sample shows a shift across the field. Returns the calibration for those.
  std::optional<Calibration> follow_field(Log& log);
  /// Chooses the method and the binning, and measures what their plan needs to know of the whole decay.
  void survey(Instrument& instrument, Log& log);
  void allow_for_scatter(Instrument& instrument, Log& log);
  void fit_whole_decay(const Instrument& instrument);
  void replace_model_beyond_training(const Instrument& instrument, Log& log);
  void choose_binning(Log& log);
  void solve_network(const Instrument& instrument);
  /// Whether a later input lies beyond what the network was solved for.
  bool has_outgrown_network(const Result& result) const;
  /// Of the images that are fitted.
  PixelBrightness brightness() const;
  TypicalDecay typical_decay(const Instrument& instrument, bool is_for_phasor);
  Blank blank_of_all_pixels() const { return blank_.times(static_cast<double>(field_.pixels)); }
  Workload workload_of(const Context& context);
  /// For images with this fraction of the frames that were surveyed.
  Plan plan_for(const Instrument& instrument, double fraction, Log& log) const;
  /// Those that the labels or the pictures need.
  void resolve_phasors(Log& log);
  void measure_phasors(Log& log);

  Request request_;
  Resources& resources_;
  const Method* method_;
  std::shared_ptr<const Model> model_;
  std::optional<Calibration> stored_;
  Source source_;
  std::vector<double> decay_;
  FieldDecays field_;  ///< The parts of that, unless the caller gave it.
  Calibration calibration_;
  bool keeps_model_;
  bool follows_inputs_ = false;  ///< The input has been replaced since the survey.
  size_t surveyed_frames_;
  double image_fraction_;       ///< Of those frames, in each image that is fitted.
  double surveyed_pulses_ = 0;  ///< In each pixel.
  double scatter_ = 0;
  std::shared_ptr<const Model> solved_;
  Blank blank_;  ///< Of one pixel.
  std::optional<TypicalDecay> typical_;
  std::optional<SupportedFit> whole_fit_;
  std::optional<Donor> donor_;
  std::optional<Patterns> patterns_;
  std::optional<PolarisedPair> pair_;
  Workload workload_;
  Plan plan_;
  mutable std::map<size_t, Plan> plans_of_frames_;
  ImagePhasors phasors_;
  std::unique_ptr<NeighbourImages> neighbours_;  ///< Of adaptive binning, from the first fit on.
};

}  // namespace annflim
