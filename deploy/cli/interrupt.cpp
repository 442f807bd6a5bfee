#include "deploy/cli/commands.h"
#include "deploy/io/output_file.h"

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

std::atomic<int> stopping_signal = 0;

extern "C" void on_stop(int signal) {
  stopping_signal = signal;
  std::signal(signal, SIG_DFL);
}

}  // namespace

void tidy_up_on_interrupt() {
  for (const int signal : {SIGINT, SIGTERM}) {
    if (std::signal(signal, on_stop) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // A handler itself may take no lock.
  std::thread([] {
    while (stopping_signal == 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    abandon_drafts();
    std::raise(stopping_signal);
  }).detach();
}

void catch_interrupt() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, on_signal);
}

bool is_interrupted() { return interrupted; }

void wait_for_interrupt() {
  while (!interrupted) std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

}  // namespace annflim
