#pragma once

#include "deploy/render/raster.h"
#include "imaging/common/volume.h"

namespace annflim::imaging {

struct Panel {
  std::string title;
  const Volume* volume;
};

/// Side by side, in grey, each with its range. A volume shows as its maximum along z.
Raster draw_preview(std::span<const Panel> panels);

}  // namespace annflim::imaging
