// Frames arrive in memory at a camera's rate, and leave as rows of the table. Prints JSON.
#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "deploy/core/statistics.h"
#include "imaging/cells/background.h"
#include "imaging/cells/cell_table.h"
#include "imaging/cells/phantom.h"
#include "imaging/cells/tracker.h"

namespace annflim::imaging {
namespace {

constexpr size_t kRingFrames = 2000;
constexpr size_t kFrames = 700'000;
constexpr size_t kBatch = 125;

void stream(const char* name, const FlowPhantom& phantom, double frames_per_s) {
  ThreadPool pool;
  const Volume background = median_frame(phantom.frames);
  CellFinder finder(background, usual_threshold(phantom.frames, background), pool);
  Tracker tracker(70);
  const size_t plane = background.values.size();
  std::vector<double> delays_s;
  size_t rows = 0;
  const auto started = std::chrono::steady_clock::now();
  const auto now_s = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count(); };
  for (size_t first = 0; first < kFrames; first += kBatch) {
    while (now_s() < static_cast<double>(first + kBatch) / frames_per_s) std::this_thread::yield();
    std::vector<Cell> cells =
        finder.find(std::span(phantom.frames.values).subspan(first % kRingFrames * plane, kBatch * plane));
    tracker.assign(cells);
    rows += std::ranges::count(CellTable().rows(cells), '\n');
    // Of the batch's first frame, which has waited longest.
    delays_s.push_back(now_s() - static_cast<double>(first) / frames_per_s);
  }
  fmt::print(R"({{"name": "{}", "frames_per_s": {}, "rows_per_frame": {}, "median_s": {}, "most_s": {}}})"
             "\n",
             name, kFrames / now_s(), static_cast<double>(rows) / kFrames, quantile(delays_s, 0.5),
             quantile(delays_s, 1));
}

}  // namespace
}  // namespace annflim::imaging

int main() {  // NOLINT(bugprone-exception-escape): a fault may end a benchmark as it likes
  const auto phantom = annflim::imaging::flow_phantom(annflim::imaging::kRingFrames);
  annflim::imaging::stream("unpaced", phantom, 1e12);
  annflim::imaging::stream("paced", phantom, 140'000);
}
