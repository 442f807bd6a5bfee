// Writes docs/flags.md and docs/warnings.md from the catalogues, or with --check fails where they differ from those.
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <regex>
#include <sstream>

#include "deploy/cli/program.h"
#include "deploy/diagnostics/catalogue.h"
#include "deploy/options/option_rules.h"

namespace annflim {
namespace {

constexpr std::string_view kFlagsOpening = R"(# Flags

<!-- `scripts/run reference` makes this page from deploy/options/option_catalogue.cpp. -->

A setting has the same name as a flag, as a key of a `--config` file, and as a keyword in Python. `annflim COMMAND --help`
lists the flags of one command, and the [usage](usage.md) shows them at work.
)";

constexpr std::string_view kWarningsOpening = R"(# Warnings

<!-- `scripts/run reference` makes this page from deploy/diagnostics/catalogue.cpp. -->

A warning goes to standard error, into the result, and into the table of a batch. It has an id, which never changes, and
the values that its text names. Programs find both under `diagnostics`, in `--json`, in C and in Python.

Most thresholds follow from the error in tau_mean that they stand for, and `deploy/diagnostics/thresholds.h` gives the
reason for each. The lack of fit is the relative residual, beyond noise, of the bin that a typical photon is in.
A fit without warnings does not prove an IRF right, because the fitted shift absorbs much of a wrong one.
)";

constexpr std::array<std::pair<unsigned, std::string_view>, 12> kCommands{{{command::kInfo, "info"},
                                                                           {command::kConvert, "convert"},
                                                                           {command::kCalibrate, "calibrate"},
                                                                           {command::kFit, "fit"},
                                                                           {command::kView, "view"},
                                                                           {command::kWatch, "watch"},
                                                                           {command::kBench, "bench"},
                                                                           {command::kCompare, "compare"},
                                                                           {command::kSynth, "synth"},
                                                                           {command::kTrain, "train"},
                                                                           {command::kValidate, "validate"},
                                                                           {command::kExport, "export"}}};

std::string cell(const std::string& text) { return std::regex_replace(text, std::regex("\\|"), "\\|"); }

std::string commands_of(const OptionSpec& option) {
  std::vector<std::string_view> names;
  for (const auto& [bit, name] : kCommands) {
    if ((option.commands & bit) != 0) names.push_back(name);
  }
  return names.size() == kCommands.size() ? "all" : fmt::to_string(fmt::join(names, ", "));
}

/// A table for each topic, in the order in which the topics first appear.
std::string tables(const auto& entries, auto topic, std::string_view header, const auto& row_of) {
  std::vector<std::pair<std::string_view, std::string>> sections;
  for (const auto& entry : entries) {
    auto section = std::ranges::find(sections, entry.*topic, [](const auto& known) { return known.first; });
    if (section == sections.end()) section = sections.insert(section, {entry.*topic, ""});
    section->second += row_of(entry);
  }
  std::string text;
  for (const auto& [title, rows] : sections) text += fmt::format("\n## {}\n\n{}\n{}", title, header, rows);
  return text;
}

std::string flag_row(const OptionSpec& option) {
  const std::string meaning = help_of(option) + "." + rules_in_words(option);
  return fmt::format("| `--{}{}{}` | {} | {} |\n", option.name, option.placeholder.empty() ? "" : " ",
                     cell(std::string(option.placeholder)),
                     cell(std::regex_replace(meaning, std::regex("--[a-z0-9-]+"), "`$&`")), commands_of(option));
}

std::string warning_row(const DiagnosticKind& kind) {
  const auto [first, second, third, fourth, fifth] = kind.thresholds;
  return fmt::format("| `{}` | {}{} |\n", kind.id,
                     cell(fmt::format(fmt::runtime(kind.when), first, second, third, fourth, fifth)),
                     kind.level == Diagnostic::Level::kNote ? " This is a note." : "");
}

bool write_page(const std::string& name, const std::string& text, bool only_checks) {
  const std::string path = ANNFLIM_SOURCE_DIR "/docs/" + name;
  if (!only_checks) return static_cast<bool>(std::ofstream(path, std::ios::binary) << text);
  std::ostringstream present;
  present << std::ifstream(path).rdbuf();
  if (present.str() != text) fmt::print(stderr, "docs/{} is out of date: run scripts/run reference\n", name);
  return present.str() == text;
}

bool write_pages(bool only_checks) {
  const std::string flags =
      tables(option_catalogue(), &OptionSpec::group, "| Flag | Meaning | Commands |\n|---|---|---|", flag_row);
  const std::string warnings =
      tables(diagnostic_catalogue(), &DiagnosticKind::topic, "| Id | When it appears |\n|---|---|", warning_row);
  return write_page("flags.md", std::string(kFlagsOpening) + flags, only_checks) &&
         write_page("warnings.md", std::string(kWarningsOpening) + warnings, only_checks);
}

}  // namespace
}  // namespace annflim

int main(int argc, char** argv) {
  try {
    return annflim::write_pages(argc > 1 && std::string_view(argv[1]) == "--check") ? 0 : 1;
  } catch (const std::exception& fault) {
    return annflim::report_fault(fault);
  }
}
