#pragma once

namespace annflim {

/// From now on Ctrl-C, or a request to terminate, only sets a flag. A second one ends the program.
void catch_interrupt();
bool is_interrupted();
void wait_for_interrupt();

}  // namespace annflim
