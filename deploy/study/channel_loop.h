#pragma once

#include <functional>

#include "deploy/io/results/result_file.h"
#include "deploy/options/channels.h"
#include "deploy/study/analysis.h"
#include "deploy/study/output/region_table.h"

// The one loop over the channels, planes and times of an input.
namespace annflim {

struct ChannelRequest {
  std::string name;
  Request request;
};

/// Throws on settings that are wrong for these channels together.
std::vector<ChannelRequest> read_channel_requests(std::span<const ChannelOptions> channels);

/// Where the maps go: into a file, or into memory. Each channel comes in its turn, and then each derived map.
class MapSink {
 public:
  virtual ~MapSink() = default;

  virtual void begin_channel(const Analysis& analysis, LeadingAxes axes) = 0;
  virtual void take_plane(const Analysis& analysis, const Result& fit, ImagePlace place) = 0;
  /// After the planes of one image of a series.
  virtual void end_time(size_t /*time*/, IndexRange /*frames*/, const Result& /*fit*/) {}
  /// `whole` is the fit of all frames and planes. The sink may take its maps.
  virtual void end_channel(const Analysis& analysis, Result& whole, const Summary& summary, const Log& log) = 0;

  virtual std::shared_ptr<const Maps> read_back(size_t channel, ImagePlace place) const = 0;
  virtual void take_derived(const Derivation& derivation, const DerivedImage& image, ImagePlace place) = 0;
};

struct FittedChannels {
  FileSummary summary;  ///< Without its input, its diagnostics and its files.
  RegionTable regions, traces;
};

/// Gives a later channel what was found in the first: its labels, its frames' places and its tiles'.
void follow_first_channel(const Source& first, Request& request);

/// Opens the channel at this place.
using ChannelOpener = std::function<Analysis(size_t place, Request request, Log& log)>;

FittedChannels fit_channels(std::span<const ChannelRequest> channels, const ChannelOpener& open, MapSink& sink,
                            ThreadPool& threads, Log& log, const Progress& progress);

}  // namespace annflim
