#include "synth/live_scan.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <numbers>
#include <numeric>
#include <thread>
#include <unordered_map>

#include "deploy/core/error.h"
#include "deploy/core/random.h"
#include "deploy/core/text.h"
#include "deploy/io/output_file.h"
#include "synth/phantom.h"
#include "synth/ptu_writer.h"

namespace annflim {
namespace {

/// Draws photons' delays. Tissue is rounded to a grid, so that a few thousand decays serve every pixel and frame.
class Delays {
 public:
  explicit Delays(const Experiment& experiment) : experiment_(experiment), model_(experiment.instrument) {}

  uint32_t draw(const Tissue& tissue, Random& random) {
    const auto step = [](double fraction, double steps) { return static_cast<int>(std::lrint(fraction * steps)); };
    const std::array grid{step(tissue.fast_fraction, 200), step(tissue.lifetime, 40), step(tissue.background, 10)};
    std::vector<double>& sums = cumulative_[(grid[0] * 64 + grid[1]) * 16 + grid[2]];
    if (sums.empty()) {
      sums = model_.shape(specimen_of({grid[0] / 200.0, grid[1] / 40.0, grid[2] / 10.0}, experiment_.ranges).decay);
      std::partial_sum(sums.begin(), sums.end(), sums.begin());
    }
    const auto bin = std::upper_bound(sums.begin(), sums.end() - 1, random.uniform() * sums.back()) - sums.begin();
    return static_cast<uint32_t>(experiment_.instrument.window.begin + bin);
  }

 private:
  const Experiment& experiment_;
  DecayModel model_;
  std::unordered_map<int, std::vector<double>> cumulative_;
};

struct Pace {
  double line_s, line_pulses;
  uint64_t pixel_pulses;

  // The mirror takes a tenth of a line's time to fly back.
  Pace(const ScanPlay& play, double period_ns)
      : line_s(1 / (play.frames_per_s * static_cast<double>(play.side))),
        line_pulses(1e9 * line_s / period_ns),
        pixel_pulses(static_cast<uint64_t>(0.9 * line_pulses / static_cast<double>(play.side))) {}
};

/// With the photons that each pixel gives in one frame.
std::vector<Tissue> specimen_for(const ScanPlay& play, const Experiment& experiment) {
  std::vector<Tissue> tissue(play.side * play.side);
  double photons = 0;
  for (size_t pixel = 0; pixel < tissue.size(); ++pixel) {
    tissue[pixel] = tissue_at(play.phantom, pixel, play.side, experiment, play.seed);
    photons += tissue[pixel].photons;
  }
  for (Tissue& one : tissue) one.photons *= play.photons_per_s / play.frames_per_s / photons;
  return tissue;
}

void scan_line(std::span<const Tissue> row, double swing, uint64_t start, uint64_t pixel_pulses, Delays& delays,
               Random random, PtuEncoder& encoder) {
  const auto gap = [&] { return -std::log(1 - random.uniform()); };
  encoder.marker(start, PtuEncoder::Marker::kLineStart);
  // A Poisson process, on an axis along which one photon is expected in each unit.
  double next = gap();
  for (Tissue tissue : row) {
    tissue.fast_fraction = std::clamp(tissue.fast_fraction + swing, 0.0, 1.0);
    for (; next < tissue.photons; next += gap())  // NOLINT(bugprone-float-loop-counter)
      encoder.photon(start + static_cast<uint64_t>(next / tissue.photons * static_cast<double>(pixel_pulses)),
                     delays.draw(tissue, random));
    next -= tissue.photons;
    start += pixel_pulses;
  }
  encoder.marker(start, PtuEncoder::Marker::kLineStop);
}

}  // namespace

void require_playable(const ScanPlay& play, const Experiment& experiment) {
  const Instrument& instrument = experiment.instrument;
  if (!instrument.period_ns || instrument.axis.bins > PtuEncoder::kDelayBins)
    bad_call("a PTU file needs a --period, and at most {} --bins", PtuEncoder::kDelayBins);
  if (Pace(play, *instrument.period_ns).pixel_pulses == 0)
    bad_call("at --frame-rate {:g}, a pixel of --size {} would get no laser pulse", play.frames_per_s, play.side);
}

void play_scan(const ScanPlay& play, const Experiment& experiment, const std::filesystem::path& path, bool replace,
               const std::function<bool()>& should_stop) {
  const Instrument& instrument = experiment.instrument;
  const double period_ns = instrument.period_ns.value_or(0);
  const auto [line_s, line_pulses, pixel_pulses] = Pace(play, period_ns);

  const std::vector<Tissue> tissue = specimen_for(play, experiment);
  const CubeInfo image{
      .height = play.side, .width = play.side, .bin_width_ns = instrument.axis.bin_width_ns, .period_ns = period_ns};
  OutputFile output(path, replace);
  output.write(ptu_header(image, pixel_pulses, 0));
  output.commit();
  std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out | std::ios::ate);
  const auto write = [&](const void* bytes, size_t count) {
    if (!file.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count)).flush())
      bad_data("cannot write {}", to_utf8(path));
  };

  Delays delays(experiment);
  PtuEncoder encoder;
  uint64_t records = 0;
  const auto started = std::chrono::steady_clock::now();
  const auto frames = std::max<uint64_t>(std::llround(play.duration_s * play.frames_per_s), 1);
  for (uint64_t line = 0; line < frames * play.side && (line % play.side > 0 || line == 0 || !should_stop()); ++line) {
    const size_t y = line % play.side;
    const double time_s = static_cast<double>(line) * line_s;
    const auto start = static_cast<uint64_t>(static_cast<double>(line) * line_pulses);
    scan_line(std::span(tissue).subspan(y * play.side, play.side),
              kSwingFraction * std::sin(2 * std::numbers::pi * time_s / kSwingPeriodS), start, pixel_pulses, delays,
              Random(play.seed, line), encoder);
    if (y + 1 == play.side) encoder.marker(start + play.side * pixel_pulses, PtuEncoder::Marker::kFrame);
    if (play.is_paced) std::this_thread::sleep_until(started + std::chrono::duration<double>(time_s + line_s));
    write(encoder.records().data(), encoder.records().size() * sizeof(uint32_t));
    records += encoder.records().size();
    encoder.records().clear();
  }
  const std::string header = ptu_header(image, pixel_pulses, records);
  file.seekp(0);
  write(header.data(), header.size());
}

}  // namespace annflim
