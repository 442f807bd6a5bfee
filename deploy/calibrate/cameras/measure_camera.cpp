#include "deploy/calibrate/cameras/measure_camera.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "deploy/calibrate/cameras/photon_transfer.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/io/cameras/cameras.h"
#include "deploy/io/tiff/tiff_file.h"

namespace annflim {
namespace {

void for_each_pixel(Cube& cube, const std::function<void(size_t pixel, std::span<const double> values)>& visit) {
  std::vector<double> values(cube.info().bins);
  cube.for_each_band([&](IndexRange rows, CountsView counts) {
    for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
      counts.slice(pixel, 1).visit([&](const auto* own) { std::copy_n(own, values.size(), values.begin()); });
      visit(rows.begin * cube.info().width + pixel, values);
    }
  });
}

class CameraMeasurement {
 public:
  CameraMeasurement(DataFile& file, const Slice& slice, const DataSettings& settings, const std::string& name, Log& log)
      : file_(file),
        slice_(slice),
        settings_(settings),
        given_(settings.camera),
        name_(name),
        info_(file.channels()[slice.channel]),
        log_(log) {}

  Camera run() {
    const SharedGates gates = gates_of(info_, given_, name_);
    if (gates && settings_.rebin > 1)
      bad_call("--rebin sums neighbouring bins, but {} has {}", name_, gates->in_words());
    if (gates && gates->kind == Gates::Kind::kPhasors) {
      set_phase_steps(*gates);
      measure_noise_of_phasors();
      return camera_;
    }
    if (given_.dark) read_dark_levels(*given_.dark);
    measure_levels();
    if (given_.dark) measure_dark(*given_.dark, gates);
    if (!given_.dark && camera_.changes_counts())
      camera_.pedestal =
          PixelSquares::of(*as_photons(open_levels(), std::make_shared<Camera>(camera_), slice_.frames.size()))
              .mean_square_below_zero /
          frames();
    if (given_.has_phase_steps) {
      calibrate_phases();
    } else if (gates) {
      gates->are_phases() ? set_phase_steps(*gates) : sort_gates(*gates);
    }
    return camera_;
  }

 private:
  double frames() const { return static_cast<double>(slice_.frames.size()); }

  std::unique_ptr<Cube> open_levels() const {
    Log repeated;
    return file_.open(slice_, repeated);
  }

  /// In the data's channel, with all frames.
  struct OtherFile {
    std::unique_ptr<DataFile> file;
    Slice slice;

    std::unique_ptr<Cube> open() const {
      Log repeated;
      return file->open(slice, repeated);
    }
    const CubeInfo& info() const { return file->channels()[slice.channel]; }
  };

  OtherFile open_other(const std::filesystem::path& path) const {
    OtherFile other{open_data_file(path, settings_.read_options())};
    other.slice.channel = other.file->channels().size() == file_.channels().size() ? slice_.channel : 0;
    other.slice.frames = {0, other.info().frames};
    return other;
  }

  /// One picture will do for all gates.
  void read_dark_levels(const std::filesystem::path& path) {
    if (is_one_picture(path)) {
      const std::vector<float> levels = read_grey_image(path, info_.height, info_.width);
      dark_levels_ = std::make_unique<MemoryCube>(
          CubeInfo{.height = info_.height, .width = info_.width, .bins = 1, .type = SampleType::kFloat});
      std::ranges::copy(levels, dark_levels_->data<float>());
      return;
    }
    const OtherFile dark = open_other(path);
    if (dark.info().height != info_.height || dark.info().width != info_.width)
      bad_data("the dark file {} has {} x {} pixels, but {} has {} x {}", to_utf8(path), dark.info().height,
               dark.info().width, name_, info_.height, info_.width);
    dark_levels_ = copy_of(*dark.open());
    dark_frames_ = dark.slice.frames.size();
  }

  static bool is_one_picture(const std::filesystem::path& path) {
    return lowercase(to_utf8(path.extension())).starts_with(".tif") && TiffFile::to_read(path).count_pages() == 1;
  }

  void measure_levels() {
    camera_.gain = given_.gain.value_or(1);
    camera_.offset = given_.offset.value_or(0);
    camera_.binary_frames = given_.binary_frames.value_or(0);
    if (given_.binary_frames) return;
    const PixelSquares squares = PixelSquares::of(*open_levels());
    if (const auto found = given_.gain || given_.offset ? std::nullopt : find_binary_frames(squares)) {
      camera_.binary_frames = *found / frames();
      return log_.diagnose("binary_frames_estimated", camera_.binary_frames);
    }
    const std::optional<PhotonTransfer> transfer =
        fit_photon_transfer(squares, given_.offset ? std::optional(*given_.offset * frames()) : std::nullopt);
    if (!transfer) return;
    const auto differs_from = [&](double gain) {
      return std::abs(transfer->gain - gain) >
             threshold::kCountingGain * gain + threshold::kSigmas * transfer->gain_sigma;
    };
    if (given_.gain && transfer->gain > *given_.gain && differs_from(*given_.gain)) {
      camera_.excess_noise = transfer->gain / *given_.gain;
      log_.diagnose("excess_noise", camera_.excess_noise);
    }
    if (!given_.gain && differs_from(1)) {
      camera_.gain = transfer->gain;
      log_.diagnose("gain_estimated", camera_.gain);
    }
    // A camera that counts photons has none, and a dark file has it.
    if (given_.offset || given_.dark ||
        (camera_.gain == 1 && transfer->offset < threshold::kSigmas * transfer->offset_sigma + 2))
      return;
    camera_.offset = std::max(transfer->offset, 0.0) / frames();
    log_.diagnose("offset_estimated", camera_.offset, transfer->offset_sigma / frames());
    const double light =
        std::reduce(squares.levels.begin(), squares.levels.end()) / static_cast<double>(squares.levels.size()) -
        transfer->offset;
    // More gates have a background in their fit, which takes up a wrong offset.
    if ((given_.has_phase_steps || info_.bins < 4) && transfer->offset_sigma > threshold::kNamedError * light)
      log_.diagnose("offset_unknown", 100 * transfer->offset_sigma / light);
  }

  void measure_dark(const std::filesystem::path& path, const SharedGates& gates) {
    const size_t images = dark_levels_->info().bins;
    const bool by_gate = gates && std::ranges::any_of(gates->all, [&](const Gate& gate) {
                           return gate.exposure != gates->all[0].exposure;
                         });
    if (by_gate && images != info_.bins)
      bad_data("the gates differ in their exposures, so the dark file {} needs an image for each of the {}",
               to_utf8(path), info_.bins);
    const auto dark_frames = static_cast<double>(dark_frames_);
    std::vector<double> means;
    std::vector<double> variances;
    std::vector<float> dark;
    // A pixel that is always on must not pass for one that saw nothing.
    const double trials = camera_.binary_frames * dark_frames;
    for_each_pixel(*dark_levels_, [&](size_t /*pixel*/, std::span<const double> levels) {
      Moments own;
      for (const double level : levels) {
        const double photons = trials > 0 ? -trials * std::log1p(-std::min(level, trials - 0.5) / trials)
                                          : (level - camera_.offset * dark_frames) / camera_.gain;
        own.add(photons / dark_frames);
        if (by_gate) dark.push_back(static_cast<float>(photons / dark_frames));
      }
      if (!by_gate) dark.push_back(static_cast<float>(own.mean()));
      means.push_back(own.mean());
      variances.push_back(images > 1 ? std::pow(own.deviation(), 2) * dark_frames : 0);
    });
    const double usual = quantile(means, 0.5);
    const double noise = std::max(quantile(variances, 0.5), (quantile(means, 0.75) - usual) * (images > 1 ? 0 : 1));
    Moments of_others;
    for (size_t pixel = 0; pixel < means.size(); ++pixel) {
      const bool is_hot = means[pixel] - usual > threshold::kHotPixel * std::max(noise, 1.0);
      camera_.is_blind.push_back(is_hot ? 1 : 0);
      if (!is_hot) of_others.add(variances[pixel]);
    }
    camera_.dark = std::move(dark);
    camera_.pedestal = std::max(of_others.mean(), noise) * (by_gate ? 1 + 1 / dark_frames : 1);
    if (const size_t hot = means.size() - of_others.count(); hot > 0) log_.diagnose("hot_pixels", hot, to_utf8(path));
  }

  void sort_gates(const Gates& stated) {
    std::vector<size_t> order(stated.all.size());
    std::iota(order.begin(), order.end(), size_t{0});
    std::ranges::stable_sort(order, {}, [&](size_t image) { return stated.all[image].start_ns; });
    Gates sorted = stated;
    std::ranges::transform(order, sorted.all.begin(), [&](size_t image) { return stated.all[image]; });
    if (!std::ranges::is_sorted(order)) camera_.order = order;
    camera_.gates = std::make_shared<Gates>(std::move(sorted));
  }

  double period_ns() const {
    const double stated_ns = settings_.period_ns.value_or(info_.period_ns.value_or(0));
    if (!(stated_ns > 0)) bad_call("{} does not state its frequency; give --period, in ns: 12.5 for 80 MHz", name_);
    return stated_ns;
  }

  void set_phase_steps(const Gates& like) {
    const double step_ns = period_ns() / static_cast<double>(info_.bins);
    camera_.gates = std::make_shared<Gates>(
        Gates{like.kind, Gates::at_even_steps(info_.bins, 0, step_ns, step_ns).all, like.modulation});
  }

  void calibrate_phases() {
    if (info_.bins < 3 || info_.bins > Gates::kMost)
      bad_data("{} has {} phase steps, but a phasor needs from 3 to {}", name_, info_.bins, Gates::kMost);
    const std::string name = to_utf8(given_.reference);
    const OtherFile reference = open_other(given_.reference);
    const CubeInfo& own = reference.info();
    if (own.bins != info_.bins || (own.pixels() > 1 && (own.height != info_.height || own.width != info_.width)))
      bad_data("the reference {} has {} x {} pixels of {} steps, but {} has {} x {} of {}", name, own.height, own.width,
               own.bins, name_, info_.height, info_.width, info_.bins);
    if (own.period_ns && !settings_.period_ns && std::abs(*own.period_ns / period_ns() - 1) > threshold::kSameTiming)
      bad_data("the reference {} has a period of {:g} ns, but {} has {:g} ns", name, *own.period_ns, name_,
               period_ns());
    Camera of_reference = camera_.without_pedestal();
    if (own.pixels() == 1)
      of_reference = {.gain = camera_.gain, .offset = camera_.offset, .binary_frames = camera_.binary_frames};
    const std::complex<double> truth =
        1.0 / std::complex(1.0, -2 * std::numbers::pi * given_.reference_tau_ns / period_ns());
    std::vector<std::complex<double>> responses(own.pixels());
    Moments depths;
    Moments photons;
    for_each_pixel(*as_photons(reference.open(), std::make_shared<Camera>(of_reference), own.frames),
                   [&](size_t pixel, std::span<const double> steps) {
                     std::complex<double> first;
                     for (size_t step = 0; step < steps.size(); ++step)
                       first += steps[step] * std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(step) /
                                                                  static_cast<double>(steps.size()));
                     const double sum = std::reduce(steps.begin(), steps.end());
                     if (!(sum > 0 && std::abs(first) > threshold::kSigmas * std::sqrt(sum))) return;
                     responses[pixel] = 2.0 * first / (sum * truth);
                     depths.add(std::abs(responses[pixel]));
                     photons.add(sum);
                   });
    if (2 * depths.count() < own.pixels())
      bad_data("the reference {} shows no modulation in most of its pixels; record it for longer", name);
    // Near the camera's own depth, the steps keep their noise. In steps, so that like days share a network.
    const double modulation = std::clamp(std::round(10 * depths.mean()) / 10, 0.1, 1.0);
    camera_.is_blind.resize(info_.pixels());
    for (size_t pixel = 0; pixel < responses.size(); ++pixel) {
      camera_.calibration.emplace_back(responses[pixel] != 0.0 ? modulation / responses[pixel] : 0.0);
      camera_.is_blind[pixel] |= responses[pixel] == 0.0 ? 1 : 0;
    }
    const double of_sample = open_levels()->count_photons() / static_cast<double>(info_.pixels());
    const double sample_photons =
        std::max(of_sample - camera_.offset * frames() * static_cast<double>(info_.bins), 0.0) / camera_.gain;
    camera_.excess_noise *=
        std::pow(modulation / depths.mean(), 2) * (1 + (own.pixels() > 1 ? sample_photons / photons.mean() : 0));
    set_phase_steps({Gates::Kind::kPhaseSteps, {}, modulation});
    log_.note("each pixel is calibrated by {}, in which the depth of modulation is {:.2f} (--reference)", name,
              depths.mean());
  }

  /// A file's intensity may be in any unit. For N timed photons, the variances of g and s sum to (1 - |z|^2) / N.
  void measure_noise_of_phasors() {
    std::vector<double> scatter;
    Moments radii;
    std::complex<double> before;
    double intensity_before = 0;
    for_each_pixel(*open_levels(), [&](size_t pixel, std::span<const double> steps) {
      const double intensity = std::reduce(steps.begin(), steps.end());
      const std::complex<double> phasor = 2.0 * std::complex(steps[0] - steps[2], steps[1] - steps[3]) / intensity;
      if (intensity > 0 && intensity_before > 0 && pixel % info_.width > 0) {
        scatter.push_back(std::norm(phasor - before) / (1 / intensity + 1 / intensity_before));
        radii.add((phasor * std::conj(before)).real());
      }
      std::tie(before, intensity_before) = std::tuple(phasor, intensity);
    });
    const double squared_radius = radii.count() > 0 ? std::clamp(radii.mean(), 0.0, 0.9) : 0;
    const double found = quantile(scatter, 0.5) / std::numbers::ln2 / (1 - squared_radius);
    const double gain = given_.gain.value_or(found > 1e-9 ? found : 1);
    const bool are_photons = !given_.gain && Interval{0.5, 2}.contains(gain);
    camera_.gain = are_photons ? 1 : gain;
    camera_.excess_noise = (are_photons ? gain : 1) * (1 - squared_radius) / (4 - squared_radius);
    if (!given_.gain && !are_photons) log_.diagnose("gain_estimated", gain);
  }

  DataFile& file_;
  const Slice& slice_;
  const DataSettings& settings_;
  const CameraSettings& given_;
  const std::string& name_;
  const CubeInfo& info_;
  Log& log_;
  Camera camera_;
  std::unique_ptr<MemoryCube> dark_levels_;
  size_t dark_frames_ = 1;
};

}  // namespace

SharedGates gates_of(const CubeInfo& info, const CameraSettings& settings, const std::string& name) {
  if (!settings.gates) return settings.has_phase_steps ? nullptr : info.gates;
  auto gates = std::make_shared<Gates>(read_gate_table(*settings.gates));
  if (gates->all.size() != info.bins)
    bad_data("{} lists {} gates, but {} has {} images (--gates, --axes)", to_utf8(*settings.gates), gates->all.size(),
             name, info.bins);
  return gates;
}

std::shared_ptr<const Camera> measure_camera(DataFile& file, const Slice& slice, const DataSettings& settings,
                                             const std::string& name, Log& log) {
  const CameraSettings& given = settings.camera;
  if (!(file.channels()[slice.channel].gates || given.gates || given.has_phase_steps || given.gain || given.offset ||
        given.dark || given.binary_frames))
    return nullptr;
  return std::make_shared<Camera>(CameraMeasurement(file, slice, settings, name, log).run());
}

TotalEmission total_emission(std::span<const double> parallel, std::span<const double> perpendicular, double g_factor) {
  const double first = std::reduce(parallel.begin(), parallel.end());
  const double second = std::reduce(perpendicular.begin(), perpendicular.end());
  if (!(first > 0 && second > 0)) bad_data("one of the two channels of --polarised has no photons");
  const double scale = (first + 2 * g_factor * second) / (first + 4 * g_factor * g_factor * second);
  return {{static_cast<float>(scale), static_cast<float>(2 * g_factor * scale)},
          std::lround(find_rise(perpendicular) - find_rise(parallel))};
}

}  // namespace annflim
