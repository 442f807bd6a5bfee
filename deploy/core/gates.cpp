#include "deploy/core/gates.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/json.h"

namespace annflim {
namespace {

constexpr std::array<std::string_view, 3> kKindsOfGates{"times", "phase steps", "phasors"};

}  // namespace

Gates Gates::at_even_steps(size_t count, double first_ns, double step_ns, double width_ns) {
  Gates gates;
  for (size_t index = 0; index < count; ++index)
    gates.all.push_back({first_ns + static_cast<double>(index) * step_ns, width_ns});
  return gates;
}

double Gates::mean_step_ns() const {
  const auto [first, last] = std::ranges::minmax(all, {}, &Gate::start_ns);
  return (last.start_ns - first.start_ns) / static_cast<double>(all.size() - 1);
}

bool Gates::are_even() const {
  const double step_ns = mean_step_ns();
  for (size_t index = 1; index < all.size(); ++index) {
    const Gate& gate = all[index];
    if (std::abs(gate.start_ns - all[0].start_ns - static_cast<double>(index) * step_ns) > step_ns / 20 ||
        gate.width_ns != all[0].width_ns || gate.exposure != all[0].exposure)
      return false;
  }
  return step_ns > 0;
}

std::string Gates::in_words() const {
  if (are_phases()) return kind == Kind::kPhasors ? "phasors" : fmt::format("{} phase steps", all.size());
  const auto [first, last] = std::ranges::minmax(all, {}, &Gate::start_ns);
  return fmt::format("{} gates that open from {:.4g} to {:.4g} ns", all.size(), first.start_ns, last.start_ns);
}

bool Gates::are_possible() const {
  constexpr double kLongestNs = 1e9;
  const auto is_possible = [](const Gate& gate) {
    return std::abs(gate.start_ns) < kLongestNs && gate.width_ns >= 0 && gate.width_ns < kLongestNs &&
           gate.exposure > 1e-9 && gate.exposure < 1e12;
  };
  return all.size() >= 2 && all.size() <= kMost && std::ranges::all_of(all, is_possible) && mean_step_ns() > 1e-6 &&
         modulation > 0 && modulation <= 1;
}

Json gates_json(const SharedGates& gates) {
  if (!gates) return {};
  Json json{{"kind", kKindsOfGates.at(static_cast<size_t>(gates->kind))}, {"modulation", gates->modulation}};
  for (const Gate& gate : gates->all) {
    json["start_ns"].push_back(gate.start_ns);
    json["width_ns"].push_back(gate.width_ns);
    json["exposure"].push_back(gate.exposure);
  }
  return json;
}

SharedGates gates_from_json(const Json& json) {
  if (json.is_null()) return nullptr;
  const auto* kind = std::ranges::find(kKindsOfGates, json.at("kind").get<std::string>());
  Gates gates{static_cast<Gates::Kind>(kind - kKindsOfGates.begin()), {}, json.at("modulation")};
  for (size_t index = 0; index < json.at("start_ns").size(); ++index)
    gates.all.push_back({json.at("start_ns").at(index), json.at("width_ns").at(index), json.at("exposure").at(index)});
  if (kind == kKindsOfGates.end() || !gates.are_possible()) bad_data("the gates that are stored are impossible");
  return std::make_shared<Gates>(std::move(gates));
}

}  // namespace annflim
