#include <algorithm>
#include <array>
#include <cstring>

#include "deploy/cuda/device_task.h"
#include "deploy/cuda/histograms.h"

namespace annflim::cuda {
namespace {

/// While one tile computes, one arrives and one leaves.
constexpr size_t kSlots = 3;

/// An array of the host's with a value for each pixel, and where its device copy lies in a slot: after `before` bytes a
/// pixel.
struct Plane {
  std::byte* host;
  size_t value_bytes;
  size_t before;
};

/// The planes that go one way, in one transfer.
struct Transfer {
  std::vector<Plane> planes;
  size_t pixel_bytes = 0;

  /// Adds a plane, and leads its pointer to the device copy in a tile at `base`. Null stays null.
  template <class Value>
  void add(Value*& pointer, std::byte* base, size_t stride) {
    if (pointer == nullptr) return;
    planes.push_back(
        {reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<Value>*>(pointer)), sizeof(Value), pixel_bytes});
    pointer = base != nullptr ? reinterpret_cast<Value*>(base + pixel_bytes * stride) : nullptr;
    pixel_bytes += sizeof(Value);
  }
};

/// A batch as the card sees one tile of it. Without memory, it only tells the sizes.
struct Placement {
  Placement(const Batch& batch, size_t pitch_bytes, size_t stride, std::byte* inputs, std::byte* outputs)
      : mask(batch.mask),
        maps(batch.maps),
        start(batch.start != nullptr ? *batch.start : MapsView()),
        shared(batch.shared != nullptr ? *batch.shared : SharedLifetimes()) {
    in.pixel_bytes = pitch_bytes;
    in.add(mask, inputs, stride);
    for (float*& map : start.value.items) in.add(map, inputs, stride);
    for (const float*& map : shared.log_tau) in.add(map, inputs, stride);
    for (const float*& map : shared.group_curvature) in.add(map, inputs, stride);
    for (float*& map : maps.value.items) out.add(map, outputs, stride);
    for (float*& map : maps.sigma.items) out.add(map, outputs, stride);
    out.add(shared.profile.cost, outputs, stride);
    for (float*& map : shared.profile.negative_gradient) out.add(map, outputs, stride);
    for (float*& map : shared.profile.curvature) out.add(map, outputs, stride);
    out.add(maps.status, outputs, stride);
  }

  Transfer in, out;
  const uint32_t* mask;
  MapsView maps, start;
  SharedLifetimes shared;
};

struct Slot {
  Memory pinned_in{Memory::Place::kPinned}, pinned_out{Memory::Place::kPinned};
  Memory device_in, device_out, workspace;
  IndexRange pixels;  // of the batch, that are on their way
  Stream stream;
};

size_t stride_for(size_t pixels) { return size_t{blocks_for(pixels)} * kThreads; }

}  // namespace

class Engine::Pipeline {
 public:
  Pipeline(const Task& task, const EngineOptions& options)
      : task_(task, options.may_fuse),
        window_(task.window),
        first_photon_bin_(task.first_photon_bin),
        most_pixels_(options.most_tile_pixels),
        // Others use the card too, and pinned memory is taken from the host's.
        slot_bytes_(std::min(free_device_bytes() / (2 * kSlots), size_t{256} << 20U)) {}

  void run(const Batch& batch, const ForEach& for_each) {
    const size_t pitch_bytes = blocks_for(batch.counts.pixel_bytes(), kUnitBytes) * kUnitBytes;
    const Placement sizes(batch, pitch_bytes, 0, nullptr, nullptr);
    const size_t pixel_bytes = sizes.in.pixel_bytes + sizes.out.pixel_bytes + task_.workspace_rows() * sizeof(float);
    // A small batch is cut up too, or nothing would overlap.
    const size_t wanted = std::max<size_t>(batch.counts.pixels / (2 * kSlots), 16384);
    const size_t tile_pixels =
        std::max<size_t>(std::min({wanted, most_pixels_, slot_bytes_ / pixel_bytes}) / kThreads, 1) * kThreads;

    // After a fault, tiles of an earlier batch may still be under way.
    for (Slot& slot : slots_) {
      slot.stream.wait();
      slot.pixels = {};
    }
    const std::optional<PhotonBatch> photons = upload(batch.photons);
    const size_t tiles = blocks_for(batch.counts.pixels, tile_pixels);
    for (size_t tile = 0; tile < tiles + kSlots; ++tile) {
      Slot& slot = slots_[tile % kSlots];
      collect(slot, sizes.out, for_each);
      if (tile >= tiles) continue;
      slot.pixels = {tile * tile_pixels, std::min((tile + 1) * tile_pixels, batch.counts.pixels)};
      stage(slot, batch.counts, pitch_bytes, sizes.in, for_each);
      submit(slot, batch, photons, pitch_bytes, sizes);
    }
  }

 private:
  /// All at once, since tiles share the rows around them and the photons are few.
  std::optional<PhotonBatch> upload(const PhotonBatch* photons) {
    if (photons == nullptr) return std::nullopt;
    const auto copy_of = [](const uint32_t* values, size_t count, Memory& memory) {
      auto* target = memory.reserve<uint32_t>(count);
      if (count > 0) copy_now(target, values, count * sizeof(uint32_t));
      return target;
    };
    const size_t pixels = photons->height * photons->width;
    PhotonBatch on_card = *photons;
    on_card.starts = copy_of(photons->starts, pixels + 1, photon_starts_);
    on_card.bins = copy_of(photons->bins, photons->starts[pixels], photon_bins_);
    return on_card;
  }

  static void stage_counts(CountsView counts, size_t pitch_bytes, std::byte* target) {
    const size_t row_bytes = counts.pixel_bytes();
    if (row_bytes == pitch_bytes) std::memcpy(target, counts.data, counts.pixels * row_bytes);
    for (size_t pixel = 0; row_bytes != pitch_bytes && pixel < counts.pixels; ++pixel, target += pitch_bytes) {
      std::memcpy(target, counts.slice(pixel, 1).data, row_bytes);
      std::memset(target + row_bytes, 0, pitch_bytes - row_bytes);
    }
  }

  /// The counts come first in a slot, and stay out of the transfer where the card makes them.
  static size_t unsent_bytes(CountsView counts, size_t pitch_bytes, size_t stride) {
    return counts.data == nullptr ? pitch_bytes * stride : 0;
  }

  static void stage(Slot& slot, CountsView counts, size_t pitch_bytes, const Transfer& in, const ForEach& for_each) {
    constexpr size_t kPiecePixels = 1024;
    const size_t stride = stride_for(slot.pixels.size());
    const size_t unsent = unsent_bytes(counts, pitch_bytes, stride);
    std::byte* pinned = slot.pinned_in.reserve(in.pixel_bytes * stride - unsent);
    for_each(blocks_for(slot.pixels.size(), kPiecePixels), [&](size_t piece) {
      const size_t first = piece * kPiecePixels;
      const size_t pixels = std::min(kPiecePixels, slot.pixels.size() - first);
      if (unsent == 0)
        stage_counts(counts.slice(slot.pixels.begin + first, pixels), pitch_bytes, pinned + first * pitch_bytes);
      for (const Plane& plane : in.planes) {
        std::memcpy(pinned + (plane.before * stride - unsent) + first * plane.value_bytes,
                    plane.host + (slot.pixels.begin + first) * plane.value_bytes, pixels * plane.value_bytes);
      }
    });
  }

  void submit(Slot& slot, const Batch& batch, std::optional<PhotonBatch> photons, size_t pitch_bytes,
              const Placement& sizes) const {
    const size_t stride = stride_for(slot.pixels.size());
    const size_t in_bytes = sizes.in.pixel_bytes * stride;
    const size_t out_bytes = sizes.out.pixel_bytes * stride;
    std::byte* inputs = slot.device_in.reserve(in_bytes);
    std::byte* outputs = slot.device_out.reserve(out_bytes);
    auto* workspace = slot.workspace.reserve<float>(task_.workspace_rows() * stride);
    const Placement place(batch, pitch_bytes, stride, inputs, outputs);
    const Tile tile{inputs,
                    pitch_bytes,
                    batch.counts.type,
                    slot.pixels.size(),
                    static_cast<int>(window_.begin),
                    static_cast<int>(window_.size()),
                    batch.min_photons,
                    place.mask,
                    place.maps,
                    first_photon_bin_};
    if (const size_t unsent = unsent_bytes(batch.counts, pitch_bytes, stride); unsent < in_bytes)
      slot.stream.copy(inputs + unsent, slot.pinned_in.reserve(in_bytes - unsent), in_bytes - unsent);
    if (photons) {
      photons->first_pixel += slot.pixels.begin;
      make_histograms(*photons, tile.pixels, pitch_bytes / sizeof(float), reinterpret_cast<float*>(inputs),
                      slot.stream);
    }
    task_.run(tile, place.start, batch.shared != nullptr ? &place.shared : nullptr, workspace, slot.stream);
    slot.stream.copy(slot.pinned_out.reserve(out_bytes), outputs, out_bytes);
  }

  static void collect(Slot& slot, const Transfer& out, const ForEach& for_each) {
    if (slot.pixels.size() == 0) return;
    slot.stream.wait();
    const size_t stride = stride_for(slot.pixels.size());
    const std::byte* pinned = slot.pinned_out.reserve(out.pixel_bytes * stride);
    for_each(out.planes.size(), [&](size_t index) {
      const Plane& plane = out.planes[index];
      std::memcpy(plane.host + slot.pixels.begin * plane.value_bytes, pinned + plane.before * stride,
                  slot.pixels.size() * plane.value_bytes);
    });
    slot.pixels = {};
  }

  DeviceTask task_;
  IndexRange window_;
  int first_photon_bin_;
  size_t most_pixels_;
  size_t slot_bytes_;
  Memory photon_starts_, photon_bins_;
  std::array<Slot, kSlots> slots_;
};

Engine::Engine(const Task& task, const EngineOptions& options) : pipeline_(std::make_unique<Pipeline>(task, options)) {}
Engine::~Engine() = default;

void Engine::run(const Batch& batch, const ForEach& for_each) {
  const ForEach in_turn = [](size_t count, const std::function<void(size_t)>& body) {
    for (size_t index = 0; index < count; ++index) body(index);
  };
  pipeline_->run(batch, for_each ? for_each : in_turn);
}

}  // namespace annflim::cuda
