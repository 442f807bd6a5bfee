#pragma once

#include "deploy/cli/program.h"

// The runtime's commands, each in the file of its name.

namespace annflim {

class Batch;
class Console;
class Resources;

extern const Command kInfoCommand;
extern const Command kConvertCommand;
extern const Command kCalibrateCommand;
extern const Command kFitCommand;
extern const Command kCompareCommand;
extern const Command kDrawCommand;
extern const Command kBenchCommand;
extern const Command kViewCommand;
extern const Command kWatchCommand;

/// The whole of `annflim`: runs the command that the first argument names. Returns the exit status.
int run_program(int argc, char** argv);

/// Fits a batch as `fit` does, and tells of each file. Returns the exit status.
int fit_batch(Batch& batch, const Options& options, Resources& resources, Console& overall);

/// Of the viewer's page.
void print_address(const std::string& address, const Options& options);

/// From now on Ctrl-C, or a request to terminate, only sets a flag. A second one ends the program.
void catch_interrupt();
/// Until then, Ctrl-C ends the program at once, and leaves no half-written file.
void tidy_up_on_interrupt();
bool is_interrupted();
void wait_for_interrupt();

}  // namespace annflim
