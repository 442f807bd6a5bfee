#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "deploy/core/counts.h"
#include "deploy/core/interval.h"
#include "deploy/maths/tables.h"

// All that the rest of the program sees of the GPU. It needs no CUDA header.

namespace annflim::cuda {

/// The GPU cannot do the work. The message is one line, for the user.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The name of the first card. Nothing on a PC without a card or a driver; throws if either is too old.
std::optional<std::string> find_gpu();

/// False in a program that was built without the CUDA Toolkit.
bool is_built_in();

/// Its tables point to the host's memory, and are copied.
struct FitTask {
  FitTables<float> tables;
  StartTables starts;
  FitShape shape;
};

struct ClosedFormTask {
  ClosedFormKind kind;
  ClosedFormTables<float> tables;
  std::vector<float> weights;  ///< (sums and their covariances, bins of the window)
};

/// One of the three, or a network and the fit that refines it.
struct Task {
  IndexRange window;
  std::optional<NetworkPlan> network;
  std::optional<FitTask> fit;
  std::optional<ClosedFormTask> closed_form;
  int first_photon_bin = 0;  ///< The window's bins before it are no photons.
};

/// A network with a projection, or a closed form, for pixels that come as their `columns` first sums: 16 floats, of
/// which the last is the photons. These take the place of the bins.
inline Task on_sums(Task task, size_t columns) {
  constexpr size_t kSums = 16;
  std::vector<float> identity(columns * kSums);
  for (size_t column = 0; column < columns; ++column) identity[column * kSums + column] = 1;
  if (task.network) task.network->input.projection = identity;
  if (task.closed_form) task.closed_form->weights = identity;
  task.window = {0, kSums};
  task.first_photon_bin = kSums - 1;
  return task;
}

/// Rows of an image as photons. The card makes each pixel's histogram of those within `radius`.
struct PhotonBatch {
  const uint32_t* starts;  ///< Each pixel's first photon, and then their number.
  const uint32_t* bins;    ///< Of each photon.
  size_t height, width;
  size_t first_pixel;  ///< Of the batch, among these rows.
  size_t radius;
};

/// Any number of pixels, all in the host's memory.
struct Batch {
  CountsView counts;  ///< uint16 or float. With `photons` it is float, and has no data.
  MapsView maps;      ///< Photons and status are filled too.
  float min_photons = 0;
  const uint32_t* mask = nullptr;           ///< 0 leaves a pixel out.
  const MapsView* start = nullptr;          ///< Where a fit starts, in place of its table.
  const SharedLifetimes* shared = nullptr;  ///< Makes a fit one pass of a global fit.
  const PhotonBatch* photons = nullptr;
};

/// Runs `body` for each index below `count`, perhaps on several threads.
using ForEach = std::function<void(size_t count, const std::function<void(size_t)>& body)>;

struct EngineOptions {
  size_t most_tile_pixels = size_t{1} << 16U;
  bool may_fuse = true;  ///< A network that is small enough runs as one kernel.
};

/// Takes batches through the card in tiles, so that transfers overlap the kernels and an image may exceed its memory.
/// One thread may use it at a time. Everything throws Fault.
class Engine {
 public:
  explicit Engine(const Task& task, const EngineOptions& options = {});
  ~Engine();

  /// `for_each` shares out the copies to and from pinned memory.
  void run(const Batch& batch, const ForEach& for_each = {});

 private:
  class Pipeline;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace annflim::cuda
