#include "deploy/pipeline/fit_job.h"

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/spatial/band_reader.h"

#include "deploy/network/experiment_json.h"
#include "deploy/network/model_file.h"
#include "deploy/pipeline/cautions.h"
#include "deploy/pipeline/methods.h"
#include "deploy/pipeline/misfit.h"
#include "deploy/pipeline/result_picture.h"
#include "deploy/pipeline/result_record.h"
#include "deploy/pipeline/side_files.h"

namespace annflim {
namespace {

/// Fits each run of frames with the plan that their sum was calibrated for.
void write_series(const PreparedImage& image, const Settings& settings, ThreadPool& pool, ResultWriter& writer,
                  Log& log, const Progress& progress) {
  const size_t step = settings.data.frames_per_image;
  const IndexRange frames = image.data.frames;

  for (size_t first = frames.begin; first + step <= frames.end; first += step) {
    Log repeated;
    const ImageFit fit = fit_image(*image.data.open_frames({first, first + step}, settings.data, repeated), image.plan,
                                   settings, image.labels(), pool);
    writer.append(fit.maps);
    writer.write_series_values((first - frames.begin) / step, series_values({first, first + step}, fit));
    if (progress) progress(static_cast<double>(first + step - frames.begin) / static_cast<double>(frames.size()));
  }

  log.note("the result has {} images; the summary and the picture are of all frames summed", frames.size() / step);
  if (frames.size() % step > 0)
    log.note("the last {} frames fill no image, and are left out of the series", frames.size() % step);
}

}  // namespace

FitJob::FitJob(const Options& options, std::shared_ptr<const Model> model)
    : options_(options), settings_(read_settings(options)), model_(std::move(model)), pool_(settings_.threads) {
  if (!settings_.method.model) {
    find_method(settings_.method.name);
  } else if (!model_) {
    model_ = std::make_shared<Model>(load_model(*settings_.method.model));
  }
}

void FitJob::change_options(const Options& options) {
  Settings settings = read_settings(options);
  settings.instrument.estimated_irf = settings_.instrument.estimated_irf;
  settings_ = std::move(settings);
  options_ = options;
}

void FitJob::continue_from(const std::filesystem::path& result) {
  const Instrument instrument =
      experiment_from_json(ResultReader(result).attributes().text("experiment").value_or(""), to_utf8(result))
          .instrument;
  if (instrument.irf_is_estimated) settings_.instrument.estimated_irf = instrument.irf;
}

PreparedImage FitJob::prepare_with(DataSource data, const Settings& settings, Log& log, KnownOfImage known) {
  PreparedImage image{std::move(data), std::move(known.mask)};
  if (settings.pixels.mask) image.mask = read_labels_for(*settings.pixels.mask, image.data);
  if (settings.pixels.regions) image.regions = read_labels_for(*settings.pixels.regions, image.data);
  if (settings.pictures.shade)
    image.shade = read_grey_image(*settings.pictures.shade, image.data.info().height, image.data.info().width);
  // A pass over the counts is spared where nothing is left to infer from them.
  const bool knows_all = model_ && (settings.instrument.shift_ns || !model_->instrument.irf);
  const std::vector<double> decay =
      knows_all || !known.decay.empty()
          ? known.decay
          : (model_ && !settings.pixels.pool ? sampled_decay : pooled_decay)(*image.data.cube, pool_);
  image.plan = plan_analysis(image.data, decay, settings, model_.get(), log, [&](IndexRange window) {
    return keep_pixels(*image.data.cube, window, settings.pixels, image.labels().mask, pool_).decay;
  });
  return image;
}

FitJob::Donor FitJob::measure_donor(const std::filesystem::path& donor, Log& log) {
  // The mask and the regions are the sample's.
  const PixelSettings& pixels = settings_.pixels;
  const Settings settings{settings_.data,
                          settings_.instrument,
                          settings_.ranges,
                          {.bin_radius = pixels.bin_radius, .min_photons = pixels.min_photons, .pool = pixels.pool},
                          settings_.method,
                          settings_.threads,
                          {},
                          settings_.device};
  Log own;
  const PreparedImage image = prepare_with(open_data(donor, settings.data, usual_channel(), own), settings, own);
  const ImageFit fit = fit_image(*image.data.cube, image.plan, settings, {}, pool_);
  const double tau_ns = Moments(fit.maps.value(Quantity::kTauMean)).mean();
  if (pixels.mask)
    log.warn(
        "--mask is not applied to the donor, all of whose pixels above --min-photons count; or fit it on its own, and "
        "give --donor-tau");
  if (!(tau_ns > 0)) bad_data("no pixel of the donor {} has an estimate (--bin, --min-photons)", image.data.name);
  for (const std::string& warning : own.warnings()) log.warn("the donor: {}", warning);
  return {tau_ns, fit.pooled.value(Quantity::kTauMean)};
}

PreparedImage FitJob::prepare(const std::filesystem::path& input, Log& log) {
  return prepare(open_data(input, settings_.data, usual_channel(), log), log);
}

PreparedImage FitJob::prepare(DataSource data, Log& log, KnownOfImage known) {
  PreparedImage image = prepare_with(std::move(data), settings_, log, std::move(known));
  if (image.plan.instrument.irf_is_estimated) settings_.instrument.estimated_irf = image.plan.instrument.irf;
  if (const auto& donor = settings_.method.donor) {
    if (!donor_) donor_ = measure_donor(*donor, log);
    image.plan.donor_tau_ns = donor_->mean_ns;
    image.plan.pooled_donor_tau_ns = donor_->pooled_ns;
    log.note("the donor's lifetime is {:.4g} ns, the mean over {} by the same method (--donor-tau)", donor_->mean_ns,
             to_utf8(*donor));
  }
  return image;
}

Summary FitJob::review(const PreparedImage& image, const ImageFit& fit, Log& log) const {
  Summary summary = summarise(image.data.name, image.plan, fit);
  if (const auto path = options_.path("truth")) {
    const Maps truth = ResultReader(*path).read();
    if (truth.height() != fit.maps.height() || truth.width() != fit.maps.width()) {
      bad_data("--truth has {} x {} pixels, but the result has {} x {}", truth.height(), truth.width(),
               fit.maps.height(), fit.maps.width());
    }
    add_errors(fit.maps, truth, summary);
  }
  caution_on_threshold(fit.maps, settings_.pixels, log);
  caution_on_photons(image.plan, settings_.pixels, summary, log);
  caution_on_pile_up(image.data.info(), settings_, fit, log);
  caution_on_misfit(image.plan, fit, log);
  summary.warnings = log.warnings();
  return summary;
}

Summary FitJob::run(const std::filesystem::path& input, const std::filesystem::path& result, Log& log,
                    const Progress& progress) {
  OutputFile result_file(result, options_.is_on("force"));
  SideFiles side_files(input, result, *this);

  const PreparedImage image = prepare(input, log);
  require_pictures(image.plan, settings_.pictures);
  const size_t step = settings_.data.frames_per_image;
  const ImageFit fit =
      fit_image(*image.data.cube, image.plan, settings_, image.labels(), pool_, step > 0 ? Progress() : progress);
  Summary summary = review(image, fit, log);

  ResultWriter writer(result_file);
  writer.begin_channel("", {step > 0 ? std::optional(image.data.frames.size() / step) : std::nullopt});
  if (step > 0) {
    write_series(image, settings_, pool_, writer, log, progress);
  } else {
    writer.append(fit.maps);
  }
  if (image.plan.gpu) image.plan.gpu->report(log);
  writer.finish(record_of(image, options_, settings_, summary, log));
  summary.files = side_files.write(image, fit, result_file.draft());
  summary.files.insert(summary.files.begin(), to_utf8(result));
  // Last, since a batch takes it to mean that the file is done.
  result_file.commit();
  return summary;
}

}  // namespace annflim
