#include "deploy/viewer/fit_flags.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/core/json.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

std::string quoted(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+./:=,").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
#ifdef _WIN32
  // No name of a file has a quote. The command prompt would expand a percent sign even between quotes.
  std::string text = "\"";
  for (const char letter : word) text += letter == '%' ? "\"^%\"" : letter == '"' ? "\"\"" : std::string(1, letter);
  return text + '"';
#else
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + "'";
#endif
}

/// So that it is not taken for a flag.
std::string as_argument(const std::string& path) { return path.starts_with('-') ? "./" + path : path; }

}  // namespace

std::vector<std::string> arguments_for(const std::optional<std::filesystem::path>& input, const Options& flags) {
  using enum OptionSpec::Kind;
  std::vector<std::string> words;
  if (input) words.push_back(as_argument(to_utf8(*input)));
  for (const OptionSpec& spec : option_catalogue()) {
    if (!flags.has(spec.name) || spec.name == "output") continue;
    const std::string flag = fmt::format("--{}", spec.name);
    std::vector<std::string> values = flags.texts(spec.name);
    if (spec.kind == kSwitch) {
      words.push_back(flags.is_on(spec.name) ? flag : flag + "=false");
    } else if (spec.kind == kPaths) {
      words.push_back(flag);
      std::ranges::transform(values, std::back_inserter(words), as_argument);
    } else {
      if (spec.kind != kValues) values = {fmt::to_string(fmt::join(values, ","))};
      for (const std::string& value : values) {
        if (!value.starts_with('-')) words.push_back(flag);
        words.push_back(value.starts_with('-') ? fmt::format("{}={}", flag, value) : value);
      }
    }
  }
  if (const auto output = flags.text("output")) words.insert(words.end(), {"-o", as_argument(*output)});
  return words;
}

std::string command_line(std::string_view command, const std::optional<std::filesystem::path>& input,
                         const Options& flags) {
  std::string line = fmt::format("annflim {}", command);
  for (const std::string& word : arguments_for(input, flags)) line += " " + quoted(word);
  return line;
}

std::string config_text(const Options& flags, const Workspace& workspace) {
  Json config = Json::object();
  for (const OptionSpec& spec : option_catalogue()) {
    if (!flags.has(spec.name) || spec.group == "General") continue;
    std::vector<std::string> values = flags.texts(spec.name);
    for (std::string& value : values) value = workspace.value_for_page(spec, value);
    config[spec.name] = spec.kind == OptionSpec::Kind::kSwitch ? Json(flags.is_on(spec.name))
                        : values.size() == 1                   ? Json(values[0])
                                                               : Json(values);
  }
  for (auto [name, values] : flags.all()) {
    if (name.find('.') == std::string::npos) continue;
    for (std::string& value : values) value = workspace.value_for_page(*flags.spec_of(name), value);
    config[name] = values.size() == 1 ? Json(values[0]) : Json(values);
  }
  return to_text(config, 2) + "\n";
}

}  // namespace annflim
