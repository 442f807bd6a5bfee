// The part of Source that takes the drift out of the files of a time course or a mosaic.

#include "deploy/calibrate/irf_source.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/engine/source.h"
#include "deploy/io/filters/filters.h"

namespace annflim {
namespace {

/// A file whose counts are moved back in time.
class DelayedFile : public DataFile {
 public:
  using Filter = std::function<std::unique_ptr<Cube>(std::unique_ptr<Cube>)>;

  DelayedFile(std::shared_ptr<DataFile> file, Filter move_back)
      : DataFile(*file), file_(std::move(file)), move_back_(std::move(move_back)) {
    for (CubeInfo& channel : channels_) channel.type = SampleType::kFloat;
  }

  std::unique_ptr<Cube> open(const Slice& slice, Log& log) override { return move_back_(file_->open(slice, log)); }

 private:
  std::shared_ptr<DataFile> file_;
  Filter move_back_;
};

/// Each shift from their mean, shrunk by empirical Bayes, so that a dim file's noise does not become its delay. Empty
/// where they differ by no more than noise, or by too little to matter.
std::vector<float> delays_of(std::span<const ShiftFit> shifts) {
  double weight = 0;
  double mean_ns = 0;
  double degrees = -1;
  for (const ShiftFit& own : shifts) {
    weight += std::pow(own.sigma_ns, -2);
    mean_ns += own.shift_ns * std::pow(own.sigma_ns, -2);
    degrees += std::isfinite(own.sigma_ns) ? 1 : 0;
  }
  if (degrees < 1) return {};
  mean_ns /= weight;
  double excess = -degrees;
  for (const ShiftFit& own : shifts) excess += std::pow((own.shift_ns - mean_ns) / own.sigma_ns, 2);
  const double variance_ns2 = excess / weight;
  if (excess < threshold::kSigmas * std::sqrt(2 * degrees) || variance_ns2 < std::pow(threshold::kLeastDelayNs, 2))
    return {};
  std::vector<float> delays_ns;
  for (const ShiftFit& own : shifts)
    delays_ns.push_back(
        static_cast<float>((own.shift_ns - mean_ns) * variance_ns2 / (variance_ns2 + own.sigma_ns * own.sigma_ns)));
  return delays_ns;
}

}  // namespace

bool Source::follow_drift_of_parts(const Instrument& instrument, const SpectrumOptions& options, ThreadPool& pool,
                                   Log& log) {
  if (input_.parts.size() < 2 || !instrument.irf || instrument.axis.gates || camera()) return false;
  std::vector<ShiftFit> shifts;
  for (const FilePart& part : input_.parts) {
    const std::shared_ptr<DataFile> file = part.open();
    std::vector<double> decay(instrument.axis.bins);
    for (const size_t plane : planes_) {
      Log repeated;
      const auto counts =
          rebinned(file->open({channel_, {0, file->channels()[channel_].frames}, plane}, repeated), settings_.rebin);
      std::ranges::transform(decay, annflim::pooled_decay(*counts, pool), decay.begin(),
                             [&](double sum, double count) { return sum + count / counts_per_photon_; });
    }
    shifts.push_back(shows_rise(instrument, decay) ? fit_first_shift(instrument, decay, options)
                                                   : ShiftFit{0, INFINITY});
  }
  const std::vector<float> delays_ns = delays_of(shifts);
  if (delays_ns.empty()) return false;
  log.diagnose("files_drift", 1e3 * (std::ranges::max(delays_ns) - std::ranges::min(delays_ns)));

  const IndexRange window{instrument.window.begin * settings_.rebin, instrument.window.end * settings_.rebin};
  const double width_ns = instrument.axis.bin_width_ns / static_cast<double>(settings_.rebin);
  std::vector<FilePart> parts = input_.parts;
  for (size_t index = 0; index < parts.size(); ++index) {
    const auto move_back = [=, map = std::make_shared<ShiftMap>(ShiftMap{.shift_ns = {delays_ns[index]}}),
                            period_ns = settings_.period_ns](std::unique_ptr<Cube> counts) {
      counts->override_timing(std::nullopt, period_ns, std::nullopt);
      return aligned(std::move(counts), map, window, width_ns);
    };
    parts[index].open = [move_back, open = parts[index].open] {
      return std::make_shared<DelayedFile>(open(), move_back);
    };
  }
  cube_.reset();
  input_.file = input_.join(parts, input_.layout);
  info_.type = SampleType::kFloat;
  return true;
}

}  // namespace annflim
