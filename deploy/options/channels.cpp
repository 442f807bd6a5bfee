#include "deploy/options/channels.h"

#include <algorithm>
#include <cctype>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/options/expression.h"
#include "deploy/options/option_rules.h"

namespace annflim {
namespace {

/// A name becomes a group of the result, a part of file names, and the start of columns.
void require_plain_name(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return letter < 128 && (std::isalnum(letter) != 0 || letter == '_');
  };
  if (name.empty() || name.size() > 64 || !std::ranges::all_of(name, is_plain) || std::isdigit(name[0]) != 0)
    bad_call("{:?} is no channel: give a number from 0, or a name of letters, digits and _, as in nadh=0", name);
  if (is_taken_name(name)) bad_call("a channel cannot be named {}, since a map is", name);
}

bool is_same_name(std::string_view a, std::string_view b) { return lowercase(a) == lowercase(b); }

std::string channel_in(const std::string& setting) {
  const size_t dot = setting.rfind('.');
  return dot == std::string::npos ? "" : setting.substr(0, dot);
}

/// `number` is empty where the flag gives only the name.
ChannelOptions named_channel(const Options& all, const std::string& name, const char* flag, std::string_view number) {
  require_plain_name(name);
  ChannelOptions channel{name};
  Options own;
  for (const auto& [setting, values] : all.all()) {
    const std::string owner = channel_in(setting);
    if (owner.empty() && setting != "channel" && setting != "detector") channel.options.set(setting, values);
    if (!is_same_name(owner, name)) continue;
    if (setting.ends_with(".file")) {
      channel.file = all.path(setting);
    } else {
      own.set(setting.substr(owner.size() + 1), values);
    }
  }
  channel.options = overridden(channel.options, own);
  if (!number.empty()) {
    for (const char* either : {"channel", "detector"}) channel.options.erase(either);
    channel.options.set(flag, std::string(number));
  } else if (own.all().empty() && !channel.file && !all.has("calibration")) {
    bad_call("--{} {} does not say which one that is; give its number, as in {}=0", flag, name, name);
  }
  return channel;
}

}  // namespace

std::vector<ChannelOptions> channels_of(const Options& options) {
  if (options.has("detector") && options.has("channel")) require_compatible(options);
  const char* flag = options.has("detector") ? "detector" : "channel";
  const std::vector<std::string> items = options.list(flag);
  std::vector<ChannelOptions> channels;
  const auto has_channel = [&](const std::string& name) {
    return std::ranges::any_of(channels, [&](const auto& channel) { return is_same_name(channel.name, name); });
  };
  const bool is_one_number = options.has(flag) && parse_number(options.text(flag).value_or(""));
  for (const std::string& item : is_one_number ? std::vector<std::string>() : items) {
    const std::vector<std::string_view> parts = split(item, '=');
    const bool is_number = parse_number(item).has_value();
    const std::string name = is_number ? "channel" + item : std::string(parts[0]);
    if (parts.size() > 2 || (parts.size() == 2 && parts[1].empty()) || has_channel(name))
      bad_call("--{} has {:?}, but takes each channel once, as N or NAME=N", flag, item);
    channels.push_back(named_channel(options, name, flag, is_number ? item : parts.size() == 2 ? parts[1] : ""));
  }
  Options plain;
  for (const auto& [setting, values] : options.all()) {
    const std::string owner = channel_in(setting);
    if (owner.empty()) plain.set(setting, values);
    if (!owner.empty() && !options.has(flag) && !has_channel(owner))
      channels.push_back(named_channel(options, owner, flag, ""));
  }
  if (channels.empty()) channels.push_back({"", plain});
  return channels;
}

ChannelOptions only_channel_of(const Options& options) {
  std::vector<ChannelOptions> channels = channels_of(options);
  if (channels.size() > 1)
    bad_call("this takes one channel at a time; choose one, as in --channel {}",
             options.has("channel") || options.has("detector") ? "0" : channels[0].name);
  return std::move(channels[0]);
}

std::string setting_name(std::string_view typed) {
  const size_t start = typed.rfind('.') + 1;
  return std::string(trim(typed.substr(0, start))) + flag_name(typed.substr(start));
}

}  // namespace annflim
