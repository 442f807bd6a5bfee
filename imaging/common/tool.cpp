#include "imaging/common/tool.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/cuda/backend.h"

namespace annflim::imaging {

int run_tool(const Command& command, std::span<const OptionSpec> own_options, int argc, char** argv) {
  std::vector<OptionSpec> options;
  for (const char* name : {"output", "force", "config", "json", "threads"}) options.push_back(*find_option(name));
  options.push_back(
      {"device", OptionSpec::Kind::kValue, "cpu|cuda|auto", kTool, "General", "Where to compute. Default: cpu"});
  options.push_back({"phantom", OptionSpec::Kind::kSwitch, "", kTool, "General",
                     "First write the input, with known truth, and print the errors against that"});
  options.insert(options.end(), own_options.begin(), own_options.end());
  for (OptionSpec& option : options) option.commands = kTool;
  Command with_options = command;
  with_options.catalogue = options;
  return run_command(with_options, argc, argv);
}

ToolRun::ToolRun(const Call& call, std::initializer_list<std::string_view> endings)
    : call_(call),
      pool_(call.options.count("threads", 1, 128).value_or(0)),
      device_(static_cast<Device>(
          call.options.choice("device", kDeviceNames).value_or(static_cast<size_t>(Device::kCpu)))) {
  const std::filesystem::path path = call.options.output(fmt::format("out{}", *endings.begin()));
  const std::string ending = to_utf8(path.extension());
  if (std::ranges::count(endings, lowercase(ending)) == 0)
    bad_call("-o is {}, but must end in {}", to_utf8(path), *endings.begin());
  beside(ending);
  beside(".png");
}

OutputFile& ToolRun::beside(std::string_view ending) {
  const std::filesystem::path path = call_.guarded(call_.options.output("").replace_extension(ending));
  return *outputs_.emplace_back(std::make_unique<OutputFile>(path, call_.options.is_on("force")));
}

void ToolRun::on_device(const std::function<void(bool)>& work) {
  try {
    if (choose_gpu(device_, log())) return work(true);
  } catch (const cuda::Fault& fault) {
    if (device_ == Device::kCuda) bad_data("{}", fault.what());
    log().note("the CPU takes over, since {} (--device)", fault.what());
  }
  device_ = Device::kCpu;
  work(false);
}

int ToolRun::finish(const std::string& text, const std::string& json) {
  std::vector<std::string> names;
  for (const auto& output : outputs_) {
    output->commit();
    names.push_back(to_utf8(output->path()));
  }
  console_.release();
  Json outcome = parse_json(json);
  outcome["warnings"] = log().warnings();
  outcome["diagnostics"] = warnings_among(log().all());
  outcome["files"] = names;
  fmt::print("{}\n",
             call_.options.is_on("json") ? to_text(outcome) : fmt::format("{}Wrote {}", text, fmt::join(names, ", ")));
  return 0;
}

}  // namespace annflim::imaging
