#include "deploy/capi/annflim.h"
#include "deploy/cli/commands.h"

/// For main.c alone, and no part of the interface.
extern "C" ANNFLIM_API int annflim_private_main(int argc, char** argv) { return annflim::run_program(argc, argv); }
