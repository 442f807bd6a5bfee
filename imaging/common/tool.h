#pragma once

#include <map>

#include "deploy/cli/console.h"
#include "deploy/cli/program.h"
#include "deploy/core/thread_pool.h"
#include "deploy/engine/gpu/gpu_choice.h"
#include "deploy/io/output_file.h"
#include "deploy/options/option_catalogue.h"

namespace annflim::imaging {

/// Their commands have flags of their own, and share this bit.
constexpr unsigned kTool = 1;

/// The main function of a tool. It adds the flags that all of them have.
int run_tool(const Command& command, std::span<const OptionSpec> own_options, int argc, char** argv);

/// What every tool does around its work.
class ToolRun {
 public:
  /// Checks that -o has one of `endings`, and that it and its preview can be written.
  ToolRun(const Call& call, std::initializer_list<std::string_view> endings);

  Log& log() { return console_.log(); }
  Progress progress(std::string label) { return console_.progress(std::move(label)); }
  ThreadPool& pool() { return pool_; }

  OutputFile& output() { return *outputs_.front(); }
  OutputFile& preview() { return *outputs_.at(1); }
  /// One more file that appears at the end.
  OutputFile& beside(std::string_view ending);

  /// Runs `work(true)` if a GPU is wanted and is there, and else, or if that fails under `auto`, `work(false)`.
  void on_device(const std::function<void(bool on_gpu)>& work);

  /// Commits the outputs, and prints `text`, or `json` with their names added.
  int finish(const std::string& text, const std::string& json);

 private:
  const Call& call_;
  Console console_;
  ThreadPool pool_;
  Device device_;
  std::vector<std::unique_ptr<OutputFile>> outputs_;
};

}  // namespace annflim::imaging
