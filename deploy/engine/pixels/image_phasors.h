#pragma once

#include "deploy/engine/image_fit.h"

namespace annflim {

/// The phasors of a source's pixels, whichever method fits them, and the classes that those fall into.
struct ImagePhasors {
  std::shared_ptr<const Maps> maps;  ///< Of a stack, a montage.
  double omega_per_ns = 0;
  PhasorClasses of_mask, of_regions;
};

/// `plan` gives g and s, and `decay` is the source's pooled one. Where the source's mask or regions are chosen by
/// phasor, it gets them here, for each plane, unless it has them from another channel.
ImagePhasors measure_phasors(Source& source, const Plan& plan, std::span<const double> decay, ThreadPool& pool,
                             Log& log);

}  // namespace annflim
