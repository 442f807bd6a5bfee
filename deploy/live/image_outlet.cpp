#include "deploy/live/image_outlet.h"

#include <algorithm>

#include "deploy/core/json.h"

namespace annflim {

std::string to_json(const LiveImage& image) {
  Json json{{"image", image.index},
            {"frames", {image.frames.begin, image.frames.end}},
            {"behind", image.is_behind},
            {"final", image.is_final},
            {"stored", image.is_stored}};
  json.update(Json::parse(to_json(image.summary)));
  return to_text(json);
}

bool ImageOutlet::add(const LiveImage& image) {
  // A disk that keeps up has the image by then, so that a reader of the announcement finds it.
  constexpr std::chrono::milliseconds kPatience(25);
  const Maps& maps = image.fit->maps;
  const size_t most_images = memory_bytes_ / (MapsView::scratch_bytes(maps.outputs(), maps.pixels()));
  const bool has_room = storing_.undone() <= std::max<size_t>(most_images, 1);
  storing_.wait(most_images);
  announcing_.wait(most_images);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  const auto stored = store_ ? storing_.push([this, image] { store_(image); }) : std::shared_future<void>();
  announcing_.push([this, stored, deadline, announced = image]() mutable {
    announced.is_stored = stored.valid() && stored.wait_until(deadline) == std::future_status::ready;
    if (announced.is_stored) stored.get();
    announce_(announced);
  });
  return has_room;
}

void ImageOutlet::finish() {
  storing_.wait();
  announcing_.wait();
}

}  // namespace annflim
