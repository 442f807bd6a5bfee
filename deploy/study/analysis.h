#pragma once

#include "deploy/calibrate/calibration.h"
#include "deploy/engine/image_phasors.h"
#include "deploy/fit/joint_fit.h"
#include "deploy/io/hdf5/hdf5_file.h"
#include "deploy/report/result_picture.h"
#include "deploy/report/summary.h"
#include "deploy/study/resources.h"

namespace annflim {

/// What a caller knows beforehand. Whatever is absent comes from the request and the input.
struct Context {
  std::string channel_name;
  std::optional<ChannelChoice> channel;
  std::shared_ptr<const Calibration> calibration;  ///< Of the batch, or of a donor's sample.
  std::optional<IndexRange> window;                ///< Of a sample whose donor has another IRF.
  std::vector<double> decay;                       ///< To calibrate on, where the input is a part of a larger image.
  std::optional<Options> donor_options;            ///< Where they are not the request's.
  double later_inputs = 0;                         ///< That will replace this one, or follow it in the same program.
};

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
  /// The sum of its pixels within the mask and the regions.
  MeasuredDecay pooled_decay();
  /// Are measured when they are first asked for.
  const ImagePhasors& phasors();

  const Request& request() const { return request_; }
  Source& source() { return source_; }
  const Source& source() const { return source_; }
  const Calibration& calibration() const { return calibration_; }
  const Plan& plan() const { return plan_; }
  ThreadPool& threads() const { return resources_.threads(); }

 private:
  Source open(const Input& input, const Context& context, Log& log) const;
  /// Is read when it is first needed.
  std::span<const double> decay();
  /// Returns the instrument with this input's drift.
  Instrument settle_calibration(const Context& context, Log& log);
  /// What the plan needs to know of the whole decay.
  void survey(const Instrument& instrument, Log& log);
  TypicalDecay typical_decay(const Instrument& instrument);
  Workload workload_of(const Context& context);
  Plan plan_for(const Instrument& instrument, Log& log) const;
  /// Those that the labels or the pictures need.
  void settle_phasors(Log& log);
  void measure_phasors(Log& log);

  Request request_;
  Resources& resources_;
  const Method& method_;
  std::shared_ptr<const Model> model_;
  std::optional<Calibration> stored_;  ///< Of --calibration.
  Source source_;
  std::vector<double> decay_;
  FieldDecays field_;  ///< The parts of that, unless the caller gave it.
  Calibration calibration_;
  std::optional<TypicalDecay> typical_;
  std::optional<SupportedFit> support_;
  std::optional<Donor> donor_;
  std::optional<Patterns> patterns_;
  Workload workload_;
  Plan plan_;
  ImagePhasors phasors_;
  std::unique_ptr<NeighbourImages> neighbours_;  ///< Of adaptive binning, from the first fit on.
};

}  // namespace annflim
