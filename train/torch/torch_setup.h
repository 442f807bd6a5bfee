#pragma once

namespace annflim {

/// Before the first tensor is made.
void set_up_torch();

}  // namespace annflim
