#pragma once

#include <deque>
#include <map>

#include "deploy/engine/derived/derivation.h"
#include "deploy/render/distribution_pictures.h"
#include "deploy/study/output/region_table.h"
#include "deploy/viewer/pace.h"

namespace annflim {

/// A rectangle of pixels.
struct Region {
  IndexRange x, y;

  size_t pixels() const { return x.size() * y.size(); }
  bool operator==(const Region&) const = default;
};

/// The counts behind an image's maps, and what is needed to model them.
struct SceneCounts {
  SceneCounts(std::shared_ptr<Cube> counts, const Analysis& analysis, const Result& fit,
              std::optional<IndexRange> frames = {});

  std::shared_ptr<Cube> cube;
  Instrument instrument;
  Blank blank;
  Ranges bounds;
  PooledModel pooled;
  std::string method;
  Request request;
  PixelLabels labels;
  std::vector<double> decay;  ///< Of the pixels that have an estimate.

  /// A pixel's histogram after adaptive binning, and with a blank how many pixels that is worth.
  std::pair<std::vector<double>, double> binned(size_t pixel) const;

 private:
  struct Binning;
  mutable std::shared_ptr<Binning> binning_;  ///< From the first such call on.
};

/// What the page may choose among, and where it stands. An empty list or a count of 0 leaves a control out.
struct SceneControls {
  std::vector<std::string> methods;
  std::string method;
  size_t channels = 0, channel = 0;
  std::vector<std::string> channel_names;  ///< Where several are fitted.
  std::string shown_channel;
  size_t planes = 0, plane = 0;
  size_t images = 0;
  std::optional<size_t> image;  ///< Nothing for their sum.
  bool has_sum = false;
  std::map<std::string, std::string> inferred;  ///< What holds for want of a setting, by the setting's name.
};

/// The table of an image's regions, and what it was made from.
struct SceneRegions {
  RegionSums sums;
  RegionTable table;
};

/// All channels of one image, and what is derived from them.
struct SceneChannels {
  std::vector<std::shared_ptr<Analysis>> analyses;
  std::optional<IndexRange> frames;  ///< Of one image of a series.
  std::vector<std::shared_ptr<const Result>> fits;
  std::vector<ChannelFacts> facts;
  std::deque<Derivation> derivations;
  std::vector<DerivedImage> derived;

  IndexRange frames_of(size_t channel) const { return frames.value_or(analyses[channel]->source().frames()); }
  /// Of one image of a series, or else of the sum.
  PixelLabels labels() const { return analyses[0]->source().labels(0, frames_of(0)); }
};

/// One image, as the page shows it.
struct Scene {
  std::filesystem::path input;
  std::string title;
  std::string status;
  std::shared_ptr<const Maps> maps;
  std::optional<double> pixel_size_um;
  std::vector<std::string> warnings, notes;
  SceneControls controls;
  std::optional<SceneCounts> counts;  ///< Absent for a result whose data are not at hand.
  std::optional<Options> fit_flags;   ///< With which `fit` makes these maps of `input`.
  bool is_stored = false;             ///< The maps are in a result already, or will be.

  /// Null for a live image too, whose analysis goes on in another thread.
  std::shared_ptr<Analysis> analysis;
  std::shared_ptr<const Result> fit;
  std::shared_ptr<const SceneChannels> channels;  ///< Is there with the analysis.
  PhasorMarks marks;

  /// Filled when first asked for.
  std::shared_ptr<const Maps> phasor;
  double omega_per_ns = 0;
  std::string why_no_phasor;
  std::shared_ptr<const SceneRegions> regions;

  /// Takes the marks, and the phasors if those cost nothing more.
  void take_phasors(const Analysis& of);
};

/// The settings that the user has changed, by their flags' names, and the `file`, the `image` and the `shown` channel.
/// An empty one is unset.
using Changes = std::map<std::string, std::string>;

/// The image that they name; nothing for the usual one.
std::optional<size_t> image_in(const Changes& changes, size_t images);

/// Where the page's images come from. The server calls `scene` and `trace` one at a time.
class Scenes {
 public:
  virtual ~Scenes() = default;

  /// Null while there is none yet. Throws on changes that cannot be fitted.
  virtual std::shared_ptr<Scene> scene(const Changes& changes) = 0;
  /// The pixels' mean of a map against the image's number; of all pixels without a region. Empty for one image.
  virtual std::vector<Point> trace(Quantity quantity, std::optional<Region> region) = 0;
  /// Rises with each new image; nothing where none will come.
  virtual std::optional<size_t> version() { return std::nullopt; }
};

/// NaN where no pixel has a value.
double mean_in(const Maps& maps, Quantity quantity, std::optional<Region> region);

/// Fills the scene's phasor, unless it has one, or else says why it cannot.
void add_phasor(Scene& scene, ThreadPool& pool);

}  // namespace annflim
