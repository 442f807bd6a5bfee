#include "deploy/engine/source.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "deploy/calibrate/cameras/measure_camera.h"
#include "deploy/calibrate/irf_source.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/fit/pixel_fitter.h"
#include "deploy/io/filters/filters.h"
#include "deploy/io/photon_cube.h"

namespace annflim {

Input Input::open(const std::filesystem::path& path, const DataSettings& settings, bool takes_one_plane) {
  return {open_data_file(path, settings.read_options()), to_utf8(path), takes_one_plane};
}

Source::Source(Input input, const Request& request, ChannelChoice choice, Log& log,
               std::shared_ptr<const Labels> labels)
    : input_(std::move(input)),
      settings_(request.data),
      choice_(std::move(choice)),
      detectors_(Detectors::of(*input_.file)),
      channel_(channel_in(detectors_, choice_, input_.name, log)),
      labels_(std::move(labels)),
      info_(input_.file->channels()[channel_]) {
  log.add(input_.file->remarks().all());
  choose_frames(log);
  choose_planes(log);
  choose_dead_time(log);
  if (CameraSettings& camera = settings_.camera; !camera.measured && !camera.keeps_levels)
    camera.measured = measure_camera(*input_.file, {channel_, frames_, planes_[0]}, settings_, name(), log);
  choose_pair(request.instrument, log);
  if (request.motion.aligns && !input_.is_selected) register_frames(request.motion, log);
  open(0, frames_, log);
  if (const size_t left = info_.bins % settings_.rebin; left > 0)
    log.note("--rebin {} leaves the last {} bins over, and they are dropped", settings_.rebin, left);
  info_ = cube_->info();
  // The cube of a joined file may be that of one part.
  info_.frames = input_.file->channels()[channel_].frames;
  if (!labels_) resolve_labels(request.pixels.labels, request.threads, log);
}

Source::Source(const Source& other)
    : input_(other.input_),
      settings_(other.settings_),
      choice_(other.choice_),
      detectors_(other.detectors_),
      channel_(other.channel_),
      frames_(other.frames_),
      planes_(other.planes_),
      labels_(other.labels_),
      info_(other.info_),
      shift_map_(other.shift_map_),
      aligned_bins_(other.aligned_bins_),
      stored_bin_width_ns_(other.stored_bin_width_ns_),
      counts_per_photon_(other.counts_per_photon_),
      total_(other.total_),
      perpendicular_(other.perpendicular_),
      displacements_(other.displacements_) {}

void Source::choose_pair(const InstrumentSettings& settings, Log& log) {
  if (!settings.polarised) return;
  if (input_.is_selected)
    bad_call("--polarised needs both channels of each file; watch a folder into a batch, with -o results/");
  perpendicular_ = (*settings.polarised)[1];
  require_channel(perpendicular_, detectors_.count, name(), "--polarised");
  const CubeInfo& other = input_.file->channels()[perpendicular_];
  if (std::tie(other.height, other.width, other.bins, other.frames, other.planes) !=
      std::tie(info_.height, info_.width, info_.bins, info_.frames, info_.planes))
    bad_data("the two channels of {} differ in their pixels, bins or frames (--polarised)", name());
  ThreadPool caller_only(1);
  const size_t plane = planes_.size() / 2;
  const std::vector<double> parallel = annflim::pooled_decay(*open_photons(channel_, plane, frames_, log), caller_only);
  total_ = annflim::total_emission(
      parallel, annflim::pooled_decay(*open_photons(perpendicular_, plane, frames_, log), caller_only),
      settings.g_factor);
  const double width_ns = settings_.bin_width_ns.value_or(info_.bin_width_ns.value_or(1));
  if (const auto lag_ns = lag_of_irfs_ns(settings, width_ns)) total_->lag_bins = std::lround(*lag_ns / width_ns);
  // Gates are opened by one clock.
  if (camera() && camera()->gates) total_->lag_bins = 0;
}

void Source::choose_frames(Log& log) {
  frames_ = {0, info_.frames};
  if (input_.is_selected) return;
  frames_ = settings_.frames.value_or(frames_);
  if (frames_.end > info_.frames)
    bad_call("--frames reaches frame {}, but the last of {} is {}; they count from 0", frames_.end - 1, name(),
             info_.frames - 1);
  if (settings_.frames_per_image > frames_.size())
    bad_call("--frames-per-image is {}, but {} has {} frames", settings_.frames_per_image, name(), frames_.size());
  if (!settings_.frames && settings_.frames_per_image == 0 && info_.frames > 1)
    log.diagnose("summed_frames", info_.frames);
}

void Source::choose_planes(Log& log) {
  planes_ = input_.is_selected ? std::vector<size_t>{0} : settings_.planes;
  if (!planes_.empty() && planes_.back() >= info_.planes)
    bad_call("--plane reaches plane {}, but the last of {} is {}; they count from 0", planes_.back(), name(),
             info_.planes - 1);
  if (input_.takes_one_plane && planes_.size() > 1)
    bad_call("this takes one plane at a time, but --plane names {}", planes_.size());
  if (!planes_.empty()) return;
  if (input_.takes_one_plane && info_.planes > 1) {
    planes_ = {brightest_plane(*input_.file, {channel_, frames_})};
    log.note("{}: plane {}, the brightest of {} (--plane)", name(), planes_[0], info_.planes);
    return;
  }
  planes_.resize(info_.planes);
  std::iota(planes_.begin(), planes_.end(), size_t{0});
  if (is_stack()) log.note("{}: a stack of {} planes (--plane)", name(), planes_.size());
}

void Source::choose_dead_time(Log& log) {
  // Timing that was overridden is not the one that the gaps were measured with.
  if (!settings_.dead_time_ns && !settings_.bin_width_ns && !settings_.period_ns) {
    settings_.dead_time_ns = input_.file->dead_time_ns(channel_);
    if (settings_.dead_time_ns) log.diagnose("pile_up_corrected", *settings_.dead_time_ns);
  }
  if (settings_.dead_time_ns == 0) settings_.dead_time_ns.reset();
}

void Source::divide_counts(uint32_t factor) {
  if (std::exchange(counts_per_photon_, factor) != factor) cube_.reset();
}

GreyImage Source::sum_photons(IndexRange frames) {
  GreyImage photons = photons_of(cube(0, frames));
  for (size_t plane = 1; plane < planes_.size(); ++plane) photons.add(photons_of(cube(plane, frames)));
  return photons;
}

std::unique_ptr<Cube> Source::open_photons(size_t channel, size_t plane, IndexRange frames, Log& log,
                                           const ClipDetector** clipping) {
  std::unique_ptr<Cube> counts = input_.file->open({channel, frames, planes_[plane]}, log);
  std::optional<double> pulses = settings_.pulses_per_pixel;
  if (pulses) *pulses *= static_cast<double>(frames.size());
  counts->override_timing(settings_.bin_width_ns, settings_.period_ns, pulses);
  // A live sum has no time for either search, and a sum that the caller has made shows no ceiling.
  if (auto list =
          input_.is_selected || camera() ? nullptr : list_if_dim(*counts, settings_.read_options().memory_bytes))
    counts = cube_of(counts->info(), std::move(list));
  if (!input_.is_selected && !counts->lists_photons() && clipping != nullptr &&
      !(info_.gates && info_.gates->kind == Gates::Kind::kPhasors)) {
    auto detector = std::make_unique<ClipDetector>(std::move(counts));
    *clipping = detector.get();
    counts = std::move(detector);
  }
  if (const SharedGates gates = settings_.camera.keeps_levels ? gates_of(info_, settings_.camera, name()) : nullptr)
    counts->set_gates(gates);
  counts = divided(as_photons(std::move(counts), camera(), frames.size()), counts_per_photon_);
  return settings_.dead_time_ns ? without_pile_up(std::move(counts), *settings_.dead_time_ns) : std::move(counts);
}

std::unique_ptr<Cube> Source::as_fitted(std::unique_ptr<Cube> photons) const {
  return rebinned(aligned(std::move(photons), shift_map_, aligned_bins_, stored_bin_width_ns_), settings_.rebin);
}

std::array<std::unique_ptr<Cube>, 2> Source::open_pair(size_t plane, IndexRange frames) {
  Log repeated;
  const auto open_channel = [&](size_t channel) {
    return sum_in_place(frames, 1,
                        [&](IndexRange run) { return as_fitted(open_photons(channel, plane, run, repeated)); });
  };
  return {open_channel(channel_), open_channel(perpendicular_)};
}

void Source::open(size_t plane, IndexRange frames, Log& log) {
  cube_.reset();
  clipping_ = nullptr;
  Log repeated;
  cube_ = sum_in_place(frames, total_ ? total_->weights[0] + total_->weights[1] : 1, [&](IndexRange run) {
    Log& own = run.begin == frames.begin ? log : repeated;
    std::unique_ptr<Cube> photons = open_photons(channel_, plane, run, own, displacements_ ? nullptr : &clipping_);
    if (total_) photons = summed({std::move(photons), open_photons(perpendicular_, plane, run, own)}, *total_);
    return as_fitted(std::move(photons));
  });
  opened_ = {plane, frames};
}

Cube& Source::cube(size_t plane, IndexRange frames) {
  if (Log repeated; !cube_ || opened_ != std::pair(plane, frames)) open(plane, frames, repeated);
  return *cube_;
}

Recording Source::recording() const {
  const double width_ns = info_.bin_width_ns.value_or(0);
  return {name(),          {info_.bins, width_ns, info_.gates},
          info_.period_ns, info_.start_ns,
          choice_,         {input_.file->channels()[channel_].bins, width_ns / static_cast<double>(settings_.rebin)}};
}

double Source::time_of_frame_s(size_t frame) const {
  if (settings_.frame_interval_s) return static_cast<double>(frame) * *settings_.frame_interval_s;
  const std::vector<double>& times_s = input_.file->frame_times_s();
  return frame < times_s.size() ? times_s[frame] : kNoValue;
}

FieldDecays Source::field_decays(ThreadPool& pool, bool may_sample) {
  FieldDecays field;
  for (size_t plane = 0; plane < planes_.size(); ++plane)
    field.add(annflim::field_decays(cube(plane), pool, labels(plane).outside(), may_sample && !is_stack()));
  return field;
}

void Source::align(const Instrument& instrument) {
  if (!instrument.shift_map) return;
  shift_map_ = instrument.shift_map;
  aligned_bins_ = {instrument.window.begin * settings_.rebin, instrument.window.end * settings_.rebin};
  if (instrument.axis.gates) aligned_bins_ = {0, instrument.axis.bins * settings_.rebin};
  stored_bin_width_ns_ = instrument.axis.bin_width_ns / static_cast<double>(settings_.rebin);
  Log repeated;
  open(0, frames_, repeated);
  info_ = cube_->info();
}

std::vector<size_t> Source::clipped_pixels() const {
  return clipping_ != nullptr ? clipping_->clipped_pixels() : std::vector<size_t>();
}

std::vector<double> photons_by_channel(const Input& input, Request request) {
  request.pixels.labels.find_nothing();
  request.data.camera.keeps_levels = true;
  request.motion = {};
  const Detectors detectors = Detectors::of(*input.file);
  const std::optional<size_t> of_irf = channel_of_own_irf(*input.file, input.name, request.instrument);
  if (request.pixels.labels.is_empty() && !of_irf) return input.file->photons_by_channel();
  std::vector<double> photons(detectors.count);
  ThreadPool caller_only(1);
  for (size_t channel = 0; channel < photons.size(); ++channel) {
    if (channel == of_irf) continue;
    try {
      Log repeated;
      const std::vector<double> decay =
          Source({input.file, input.name}, request, {detectors.detector_at(channel), detectors}, repeated)
              .pooled_decay(caller_only);
      photons[channel] = std::reduce(decay.begin(), decay.end());
    } catch (const Error&) {
      // A channel of another size than the mask is no candidate. If none is, opening the first tells why.
      photons[channel] = 0;
    }
  }
  return photons;
}

Source open_source(const Input& input, const Request& request, const Instrument* trained, Log& log) {
  const auto count_photons = [&] { return photons_by_channel(input, request); };
  return {input, request,
          choose_channel(Detectors::of(*input.file), request.data, trained, count_photons, input.name, log), log};
}

}  // namespace annflim
