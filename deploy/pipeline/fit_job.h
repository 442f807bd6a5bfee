#pragma once

#include <filesystem>
#include <optional>

#include "deploy/io/hdf5_file.h"
#include "deploy/pipeline/summary.h"

namespace annflim {

/// A file that is opened and calibrated, ready to be fitted.
struct PreparedImage {
  DataSource data;
  std::optional<LabelImage> mask;
  std::optional<LabelImage> regions;
  AnalysisPlan plan;
  std::vector<float> shade;  ///< In place of the photons, for the brightness of pictures.

  PixelLabels labels() const {
    return {mask ? mask->labels.data() : nullptr, regions ? regions->labels.data() : nullptr};
  }
};

/// What a program may hand in beside the counts.
struct KnownOfImage {
  std::optional<LabelImage> mask;
  std::vector<double> decay;  ///< To calibrate on, where the counts are a part of a larger image.
};

/// Fits files with one set of settings, and one model if they name one.
class FitJob {
 public:
  /// `model` spares loading the one that the options name.
  explicit FitJob(const Options& options, std::shared_ptr<const Model> model = nullptr);

  const Settings& settings() const { return settings_; }
  const Options& options() const { return options_; }
  ThreadPool& pool() { return pool_; }
  /// The model's.
  std::optional<size_t> usual_channel() const { return model_ ? model_->instrument.channel : std::nullopt; }

  /// For the next files of a batch. The model, the threads, the donor and an estimated IRF stay.
  void change_options(const Options& options);
  /// Takes the estimated IRF of a result that an earlier run of the batch made.
  void continue_from(const std::filesystem::path& result);

  /// The image must not outlive the job.
  PreparedImage prepare(const std::filesystem::path& input, Log& log);
  PreparedImage prepare(DataSource data, Log& log, KnownOfImage known = {});
  /// Sums a fit up, and warns of what is doubtful in it.
  Summary review(const PreparedImage& image, const ImageFit& fit, Log& log) const;
  /// Writes the result, and beside it its pictures and tables.
  Summary run(const std::filesystem::path& input, const std::filesystem::path& result, Log& log,
              const Progress& progress = {});

 private:
  struct Donor {
    double mean_ns;
    double pooled_ns;
  };

  PreparedImage prepare_with(DataSource data, const Settings& settings, Log& log, KnownOfImage known = {});
  /// The mean of what the same method finds in the donor's pixels, so that its bias cancels.
  Donor measure_donor(const std::filesystem::path& donor, Log& log);
  Options options_;
  Settings settings_;
  std::shared_ptr<const Model> model_;
  ThreadPool pool_;
  std::optional<Donor> donor_;
};

}  // namespace annflim
