#include "deploy/cli/program.h"

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "deploy/cli/commands.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/methods/registry.h"
#include "deploy/options/channels.h"

#ifdef _WIN32
#include <windows.h>

#endif

namespace annflim {
namespace {

/// Windows' shells leave *.sdt to the program. A name that matches nothing stands for itself.
std::vector<std::filesystem::path> files_matching(const std::filesystem::path& pattern) {
  std::vector<std::filesystem::path> paths;
#ifdef _WIN32
  WIN32_FIND_DATAW found;
  const bool has_wildcard = pattern.filename().native().find_first_of(L"*?") != std::wstring::npos;
  if (const HANDLE search = has_wildcard ? FindFirstFileW(pattern.c_str(), &found) : INVALID_HANDLE_VALUE;
      search != INVALID_HANDLE_VALUE) {
    do {
      if (found.cFileName[0] != L'.') paths.push_back(pattern.parent_path() / found.cFileName);
    } while (FindNextFileW(search, &found));
    FindClose(search);
  }
#endif
  std::ranges::sort(paths, is_naturally_before, to_utf8);
  return paths.empty() ? std::vector{pattern} : paths;
}

void declare(const OptionSpec& spec, CLI::App& app, Options& options, bool is_brief) {
  const std::string flags = fmt::format("{}--{}", spec.name == "output" ? "-o," : "", spec.name);
  const std::string help = help_of(spec);
  CLI::Option* option = nullptr;
  if (spec.kind == OptionSpec::Kind::kSwitch) {
    option = app.add_flag_function(flags, [&](int64_t on) { options.set(spec.name, on > 0 ? "true" : "false"); }, help);
  } else if (spec.kind == OptionSpec::Kind::kPaths) {
    option = app.add_option_function<std::vector<std::string>>(
        flags, [&](const auto& values) { options.set(spec.name, values); }, help);
  } else if (spec.kind == OptionSpec::Kind::kValues) {
    option = app.add_option_function<std::vector<std::string>>(
        flags, [&](const auto& values) { options.set(spec.name, values); }, help);
    option->expected(1)->allow_extra_args(false)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  } else {
    option = app.add_option_function<std::string>(
        flags, [&](const std::string& value) { options.set(spec.name, values_in(spec, value)); }, help);
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }
  option->type_name(std::string(spec.placeholder))
      ->group(!is_brief         ? std::string(spec.group)
              : is_common(spec) ? "Common flags"
                                : "");
}

}  // namespace

std::string help_of(const OptionSpec& spec) {
  return fmt::format(fmt::runtime(spec.help), fmt::arg("methods", fmt::to_string(fmt::join(method_names(), ", "))));
}

int report_fault(const std::exception& fault) {
  fmt::print(stderr, "error: {}\n", message_of(fault));
  const auto* error = dynamic_cast<const Error*>(&fault);
  return static_cast<int>(error != nullptr ? error->kind() : Error::Kind::kBadData);
}

int run_command(const Command& command, std::vector<std::string> arguments) {
  try {
    Call call{{}, Options(command.catalogue)};
    std::vector<std::string> inputs;
    CLI::App app(std::string(command.summary), fmt::format("annflim {}", command.name));
    // Else Windows takes a path that starts with a slash for a flag.
    app.allow_windows_style_options(false);
    constexpr ptrdiff_t kFlagsOnOneScreen = 24;
    const auto is_own = [&](const OptionSpec& spec) { return (spec.commands & command.bit) != 0; };
    const bool is_brief = std::ranges::count_if(command.catalogue, is_own) > kFlagsOnOneScreen &&
                          std::ranges::count(arguments, "--help-all") == 0;
    app.set_help_flag("-h,--help,--help-all")->group("");
    std::string others = "--help";
    for (const OptionSpec& spec : command.catalogue) {
      if (is_own(spec) && !is_common(spec)) others += fmt::format(" --{}", spec.name);
    }
    app.footer(fmt::format("Example: {}\n{}", command.example,
                           is_brief ? "--help-all also explains " + others : "--help prints this text."));
    app.usage(fmt::format("Usage: annflim {} [FLAGS] {}{}", command.name, command.input_name,
                          command.takes_many_inputs ? "..." : ""));
    app.get_formatter()->column_width(36);
    app.get_formatter()->right_column_width(84);
    app.get_formatter()->footer_paragraph_width(120);
    if (!command.input_name.empty()) {
      app.add_option(std::string(command.input_name), inputs)
          ->required()
          ->type_name("")
          ->group("")
          ->expected(1, command.takes_many_inputs ? -1 : 1);
    }
    for (const OptionSpec& spec : command.catalogue) {
      if (is_own(spec)) declare(spec, app, call.options, is_brief);
    }
    try {
      std::ranges::reverse(arguments);
      app.parse(arguments);
    } catch (const CLI::CallForHelp&) {
      std::cout << app.help();
      return 0;
    } catch (const CLI::ParseError& fault) {
      bad_call("{}; see annflim {} --help", fault.what(), command.name);
    }
    for (const std::string& input : inputs)
      std::ranges::copy(command.takes_many_inputs ? files_matching(utf8_path(input)) : std::vector{utf8_path(input)},
                        std::back_inserter(call.inputs));
    if (const auto config = call.options.path("config")) call.options.add_config(*config, command.bit);
    const OptionSpec* channel = find_option("channel", command.catalogue);
    if (!command.takes_named_channels && channel != nullptr && (channel->commands & command.bit) != 0)
      call.options = only_channel_of(call.options).options;
    tidy_up_on_interrupt();
    return command.run(call);
  } catch (const std::exception& fault) {
    return report_fault(fault);
  }
}

int run_command(const Command& command, int argc, char** argv) {
  return run_command(command, arguments_of(argc, argv));
}

std::vector<std::string> arguments_of(int argc, char** argv) {
  CLI::App app;
  char** utf8 = app.ensure_utf8(argv);
  return {utf8 + 1, utf8 + argc};
}

}  // namespace annflim
