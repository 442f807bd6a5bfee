#include "deploy/live/image_outlet.h"

#include <algorithm>

#include "deploy/core/json.h"

namespace annflim {

std::string to_json(const LiveImage& image) {
  Json json{{"image", image.index},
            {"frames", {image.frames.begin, image.frames.end}},
            {"behind", image.is_behind},
            {"final", image.is_final}};
  json.update(parse_json(to_json(image.summary)));
  return to_text(json);
}

bool ImageOutlet::add(const LiveImage& image) {
  const Maps& maps = image.fit->maps;
  const size_t most_images = memory_bytes_ / (MapsView::scratch_bytes(maps.outputs(), maps.pixels()));
  const bool has_room = storing_.undone() <= std::max<size_t>(most_images, 1);
  storing_.wait(most_images);
  showing_.wait(most_images);
  showing_.push([this, image] { show_(image); });
  storing_.push([this, image] { store_(image); });
  return has_room;
}

void ImageOutlet::finish() {
  storing_.wait();
  showing_.wait();
}

}  // namespace annflim
