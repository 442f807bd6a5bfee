#pragma once

#include <map>

#include "deploy/render/surface.h"
#include "deploy/study/analysis.h"

namespace annflim {

/// A rectangle of pixels.
struct Region {
  IndexRange x, y;

  size_t pixels() const { return x.size() * y.size(); }
  bool operator==(const Region&) const = default;
};

/// The counts behind an image's maps, and what is needed to model them.
struct SceneCounts {
  SceneCounts(std::shared_ptr<Cube> counts, const Analysis& analysis, const Result& fit);

  std::shared_ptr<Cube> cube;
  Instrument instrument;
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

/// What the page may change, and where each stands. An empty list or a count of 0 leaves its control out.
struct SceneControls {
  std::vector<std::string> methods;
  std::string method;
  std::string bin = "0";
  double min_photons = 0;
  size_t channels = 0, channel = 0;
  size_t images = 0;
  std::optional<size_t> image;  ///< Nothing for their sum.
  bool has_sum = false;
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

  /// Filled when first asked for.
  std::shared_ptr<const Maps> phasor;
  double omega_per_ns = 0;
};

/// The controls that the user has moved, by their names.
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

/// Fills the scene's phasor, unless it has one or cannot have one.
void add_phasor(Scene& scene, ThreadPool& pool);

}  // namespace annflim
