#include "deploy/cli/commands.h"

#include <atomic>
#include <csignal>
#include <thread>

namespace annflim {
namespace {

std::atomic<bool> interrupted = false;

extern "C" void on_signal(int signal) {
  interrupted = true;
  std::signal(signal, SIG_DFL);
}

}  // namespace

void catch_interrupt() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, on_signal);
}

bool is_interrupted() { return interrupted; }

void wait_for_interrupt() {
  while (!interrupted) std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

}  // namespace annflim
