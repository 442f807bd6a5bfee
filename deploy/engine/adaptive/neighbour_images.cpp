#include "deploy/engine/adaptive/neighbour_images.h"

#include <algorithm>

#include "deploy/engine/image_fit.h"

namespace annflim {

BinningInputs NeighbourImages::around(Source& source, size_t plane, IndexRange frames, const Plan& plan,
                                      ThreadPool& pool) {
  const Reduction reduction(decay_, plan.instrument.window, sums_for(plan));
  std::vector<Kept> used;
  const auto image_at = [&](size_t other_plane, IndexRange other_frames) {
    const auto kept = std::ranges::find_if(
        kept_, [&](const Kept& image) { return image.plane == other_plane && image.frames == other_frames; });
    const auto cube = [&source, other_plane, other_frames]() -> Cube& {
      return source.cube(other_plane, other_frames);
    };
    used.push_back({other_plane, other_frames,
                    kept != kept_.end() ? kept->reduced
                                        : std::make_shared<ReducedImage>(
                                              cube(), source.labels(other_plane, other_frames), reduction, pool)});
    return BinningInputs::Image{used.back().reduced, cube};
  };

  BinningInputs inputs{reduction.window, {}, std::vector<std::vector<BinningInputs::Image>>(4)};
  const std::vector<size_t>& planes = source.planes();
  for (size_t step = 1; step <= kReach && plan.pixels.bins_across_images; ++step) {
    if (step <= plane && planes[plane - step] + step == planes[plane])
      inputs.chains[0].push_back(image_at(plane - step, frames));
    if (plane + step < planes.size() && planes[plane + step] == planes[plane] + step)
      inputs.chains[1].push_back(image_at(plane + step, frames));
    const size_t gap = step * frames.size();
    if (frames.begin >= source.frames().begin + gap)
      inputs.chains[2].push_back(image_at(plane, {frames.begin - gap, frames.end - gap}));
    if (frames.end + gap <= source.frames().end)
      inputs.chains[3].push_back(image_at(plane, {frames.begin + gap, frames.end + gap}));
  }
  std::erase_if(inputs.chains, [](const auto& chain) { return chain.empty(); });
  inputs.own = image_at(plane, frames);
  kept_ = std::move(used);
  return inputs;
}

}  // namespace annflim
