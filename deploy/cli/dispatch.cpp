#include <unistd.h>

#include <array>
#include <cstdio>

#include "deploy/cli/commands.h"
#include "deploy/core/error.h"
#include "deploy/core/version.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace annflim {
namespace {

const std::array kBuiltIn{&kInfoCommand,    &kConvertCommand, &kCalibrateCommand, &kFitCommand,  &kDrawCommand,
                          &kCompareCommand, &kViewCommand,    &kWatchCommand,     &kBenchCommand};

/// Commands that are programs of their own, so that the runtime needs nothing of theirs.
struct Companion {
  std::string_view name;
  std::string_view summary;
};

constexpr std::array kCompanions{
    Companion{"train", "Train a network for one instrument"},
    Companion{"validate", "Compare a network with the classical fitters and the limits"},
    Companion{"synth", "Make a training set, or an image with known truth"},
    Companion{"export", "Write a network as ONNX, for other runtimes"},
    Companion{"deconvolve", "Sharpen a 3D stack"},
    Companion{"cells", "Measure the shape of cells in flow"},
    Companion{"backproject", "Make a photoacoustic image"},
};

void print_usage(FILE* stream) {
  fmt::print(stream, "annflim: fast fluorescence lifetime imaging analysis\n\nUsage: annflim COMMAND [--help]\n\n");
  const auto list = [&](const auto& command) { fmt::print(stream, "  {:<13}{}\n", command.name, command.summary); };
  for (const Command* command : kBuiltIn) list(*command);
  fmt::print(stream, "\nWith the whole toolchain:\n");
  for (const Companion& companion : kCompanions) list(companion);
  fmt::print(stream, "\nTo begin:\n  annflim fit cells.sdt\n");
}

/// Becomes `annflim-NAME`, from beside this program or else from PATH. Returns only by throwing.
void run_companion(const std::string& name, [[maybe_unused]] char** argv) {
  const std::string program = "annflim-" + name;
#ifndef _WIN32
  if (name.find_first_of("/.") == std::string::npos) {
    std::error_code unknown;
    const std::filesystem::path beside =
        std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path() / program;
    if (!unknown) execv(beside.c_str(), argv + 1);
    execvp(program.c_str(), argv + 1);
  }
#endif
  for (const Companion& companion : kCompanions) {
    if (companion.name == name)
      bad_call("{} is not installed here: this is the runtime alone; {} where the whole of annflim is built", program,
               name);
  }
  bad_call("{:?} is not a command; see annflim --help", name);
}

int run(int argc, char** argv) {
  const std::vector<std::string> arguments = arguments_of(argc, argv);
  if (arguments.empty()) {
    print_usage(stderr);
    return static_cast<int>(Error::Kind::kBadCall);
  }
  const std::string& name = arguments[0];
  for (const Command* command : kBuiltIn) {
    if (command->name == name) return run_command(*command, {arguments.begin() + 1, arguments.end()});
  }
  if (name == "--version") {
    fmt::print("{}\n", program_version());
  } else if (name == "--help" || name == "-h" || name == "help") {
    print_usage(stdout);
  } else {
    run_companion(name, argv);
  }
  return 0;
}

}  // namespace
}  // namespace annflim

int annflim::run_program(int argc, char** argv) {
#ifdef __GLIBC__
  // Each image of a batch or a series takes the same memory again, which the system would otherwise clear each time.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);   // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  mallopt(M_TRIM_THRESHOLD, 128 << 20);  // NOLINT(concurrency-mt-unsafe)
#endif
  try {
    return run(argc, argv);
  } catch (const std::exception& fault) {
    return report_fault(fault);
  }
}
