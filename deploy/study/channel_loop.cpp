#include "deploy/study/channel_loop.h"

#include "deploy/core/error.h"

namespace annflim {
namespace {

void check_doubled_channels(const std::vector<Summary>& channels, Log& log) {
  for (auto later = channels.begin(); later != channels.end(); ++later) {
    for (auto earlier = channels.begin(); earlier != later; ++earlier) {
      if (earlier->input == later->input && earlier->detector == later->detector &&
          earlier->pooled_photons == later->pooled_photons)
        log.diagnose("doubled_channel", earlier->channel_name, later->channel_name, later->detector, later->input);
    }
  }
}

void require_stimulus_within(const Analysis& analysis) {
  const std::optional<double> stimulus_s = analysis.request().stimulus_s;
  if (!stimulus_s) return;
  const Source& source = analysis.source();
  const size_t step = analysis.request().data.frames_per_image;
  if (step == 0) bad_call("--stimulus needs a series: give --frames-per-image, or a sheet with a column time");
  const Interval times_s{source.time_of_frame_s(source.frames().begin),
                         source.time_of_frame_s(source.frames().begin + (source.frames().size() / step - 1) * step)};
  if (std::isnan(times_s.span()))
    bad_call("--stimulus is a time, but {} does not say when its frames began (--frame-interval)", source.name());
  if (*stimulus_s <= times_s.low || *stimulus_s > times_s.high)
    bad_call("--stimulus is {:g} s, but needs an image before it and one after; those of {} are from {:g} to {:g} s",
             *stimulus_s, source.name(), times_s.low, times_s.high);
}

class ChannelLoop {
 public:
  explicit ChannelLoop(MapSink& sink) : sink_(sink) {}

  void fit(const std::function<Analysis(Request)>& open, Request request, Log& log, const Progress& progress) {
    if (first_) follow_first_channel(*first_, request);
    Analysis analysis = open(std::move(request));
    require_stimulus_within(analysis);
    const Source& source = analysis.source();
    const size_t step = analysis.request().data.frames_per_image;
    const LeadingAxes axes{step > 0 ? std::optional(source.frames().size() / step) : std::nullopt,
                           source.is_stack() ? std::optional(source.planes().size()) : std::nullopt};
    if (!labels_) {
      std::tie(labels_, planes_) = std::tuple(source.all_labels(), source.planes());
      first_ = std::make_unique<Source>(source);
      has_traces_ = analysis.request().has_traces();
      if (!analysis.request().motion.aligns) analysis.source().note_motion(log);
    }
    const std::array shape{axes.times.value_or(0), source.planes().size(), source.info().height, source.info().width};
    are_alike_ &= std::exchange(shape_, shape) == shape || facts_.empty();
    sink_.begin_channel(analysis, axes);

    RegionSums sums;
    Result whole = fit_planes(analysis, std::nullopt, source.frames(), sums, axes.times ? Progress() : progress);
    const Summary& summary = fitted.summary.channels.emplace_back(analysis.review(whole, log));
    const RegionSums along_tracks = axes.times ? fit_series(analysis, whole, *axes.times, log, progress) : RegionSums();
    fitted.regions.add_channel(facts_.size(), analysis, whole, labels_->sources().tracks ? along_tracks : sums);
    facts_.push_back(ChannelFacts::of(analysis.calibration().name, analysis.plan(), whole, analysis.request().derived));
    analysis.plan().estimator->report_device(log);
    sink_.end_channel(analysis, whole, summary, log);
  }

  void derive(const DerivedSetting& setting, ThreadPool& threads, Log& log) {
    if (!are_alike_) bad_data("--derive needs channels with the same pixels, planes and times");
    Derivation derivation(setting, facts_, log);
    const std::map<uint32_t, Moments> of_sum = derive_image(derivation, std::nullopt, threads);
    std::map<uint32_t, Moments> along_tracks;
    for (size_t time = 0; time < shape_[0]; ++time) {
      const std::map<uint32_t, Moments> own = derive_image(derivation, time, threads);
      fitted.traces.add_derived(derivation, own, time);
      for (const auto& [label, moments] : own) along_tracks[label].add(moments);
    }
    fitted.regions.add_derived(derivation, labels_->sources().tracks ? along_tracks : of_sum);
    fitted.summary.derived.push_back(derivation.summary());
  }

  FittedChannels fitted;

 private:
  Result fit_planes(Analysis& analysis, std::optional<size_t> time, IndexRange frames, RegionSums& sums,
                    const Progress& progress) {
    const auto take = [&](size_t plane, const Result& fit) {
      if (time || !labels_->sources().tracks) sums.add_plane(analysis.source(), plane, frames, fit.maps, has_traces_);
      sink_.take_plane(analysis, fit, {time, plane});
    };
    return analysis.fit(take, progress, time ? std::optional(frames) : std::nullopt);
  }

  /// Returns each region's sums over all images, if they are tracks.
  RegionSums fit_series(Analysis& analysis, const Result& whole, size_t images, Log& log, const Progress& progress) {
    const size_t step = analysis.request().data.frames_per_image;
    const IndexRange frames = analysis.source().frames();
    RegionSums along_tracks;
    for (size_t image = 0; image < images; ++image) {
      const IndexRange own{frames.begin + image * step, frames.begin + (image + 1) * step};
      RegionSums sums;
      sink_.end_time(image, own, fit_planes(analysis, image, own, sums, {}));
      fitted.traces.add_channel(facts_.size(), analysis, whole, sums, {{image, own.begin}});
      if (labels_->sources().tracks) along_tracks.add_image(sums, image);
      progress(static_cast<double>(image + 1) / static_cast<double>(images));
    }
    log.note("the result has {} images; the summary and the picture are of all frames summed", images);
    if (frames.size() % step > 0)
      log.note("the last {} frames fill no image, and are left out of the series", frames.size() % step);
    return along_tracks;
  }

  /// Of all planes at one time, or with all frames summed.
  std::map<uint32_t, Moments> derive_image(Derivation& derivation, std::optional<size_t> time, ThreadPool& threads) {
    std::map<uint32_t, Moments> by_region;
    for (size_t plane = 0; plane < planes_.size(); ++plane) {
      std::vector<std::shared_ptr<const Maps>> maps(facts_.size());
      for (size_t channel = 0; channel < maps.size(); ++channel) {
        if (derivation.uses(channel)) maps[channel] = sink_.read_back(channel, {time, plane});
      }
      const DerivedImage image = derivation.image(maps, !time, threads);
      sink_.take_derived(derivation, image, {time, plane});
      const PixelLabels labels = time ? labels_->of_image(planes_[plane], *time) : labels_->of_plane(planes_[plane]);
      labels.regions_image ? add_by_region(*labels.regions_image, image.values, by_region)
                           : by_region[1].add(Moments(image.values));
    }
    return by_region;
  }

  MapSink& sink_;
  std::vector<ChannelFacts> facts_;
  std::shared_ptr<const Labels> labels_;  ///< These three are the first channel's.
  std::vector<size_t> planes_;
  std::unique_ptr<Source> first_;
  bool has_traces_ = false;
  std::array<size_t, 4> shape_{};  ///< The last one's times, planes, rows and columns.
  bool are_alike_ = true;
};

}  // namespace

void follow_first_channel(const Source& first, Request& request) {
  const LabelSources& found = first.all_labels()->sources();
  LabelSources& labels = request.pixels.labels;
  if (labels.finds_mask && found.finds_mask) labels.mask_array = found.mask_array;
  if (!labels.mask_by_phasor.is_empty()) labels.mask_of_plane = found.mask_of_plane;
  labels.regions_array = found.regions_array;
  labels.regions_of_plane = found.regions_of_plane;
  labels.tracks = found.tracks;
  labels.nuclei_array = found.nuclei_array;
  request.motion = {first.displacements() != nullptr, first.displacements()};
  request.join.layout = first.layout();
}

std::vector<ChannelRequest> read_channel_requests(std::span<const ChannelOptions> channels) {
  std::vector<ChannelRequest> requests;
  std::vector<std::string> names;
  for (const ChannelOptions& channel : channels) {
    for (const char* setting : {"regions", "cell-diameter", "derive", "align", "stimulus", "nuclei", "leave-out"}) {
      if (channel.options.texts(setting) != channels[0].options.texts(setting))
        bad_call("--{} is of a whole file, but channels {} and {} differ in it", setting, channels[0].name,
                 channel.name);
    }
    requests.push_back({names.emplace_back(channel.name), read_request(channel.options)});
  }
  for (const DerivedSetting& setting : requests[0].request.derived) channels_of_operands(setting, names);
  return requests;
}

FittedChannels fit_channels(std::span<const ChannelRequest> channels, const ChannelOpener& open, MapSink& sink,
                            ThreadPool& threads, Log& log, const Progress& progress) {
  ChannelLoop loop(sink);
  for (size_t place = 0; place < channels.size(); ++place) {
    Log own = log.about(channels[place].name);
    loop.fit([&](Request request) { return open(place, std::move(request), own); }, channels[place].request, own,
             [&](double done) {
               if (progress) progress((static_cast<double>(place) + done) / static_cast<double>(channels.size()));
             });
  }
  for (const DerivedSetting& setting : channels[0].request.derived) loop.derive(setting, threads, log);
  if (const auto stimulus_s = channels[0].request.stimulus_s)
    loop.fitted.regions.add_responses(loop.fitted.traces.table(), *stimulus_s);
  check_doubled_channels(loop.fitted.summary.channels, log);
  return std::move(loop.fitted);
}

}  // namespace annflim
