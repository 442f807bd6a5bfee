#include "deploy/study/batch/survey.h"

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/engine/pixels/brightness.h"
#include "deploy/engine/source.h"

namespace annflim {
namespace {

Json detectors_json(const Detectors& detectors) {
  return {detectors.first, detectors.count, detectors.are_numbered, detectors.skipped};
}

Detectors detectors_from_json(const Json& json) { return {json.at(0), json.at(1), json.at(2), json.at(3)}; }

}  // namespace

SurveyAnswer answer(const SurveyQuestion& question) {
  SurveyAnswer found;
  try {
    Request request = read_request(question.options);
    request.pixels.labels.find_nothing();
    request.motion = {};
    const Input input = Input::of_sample(question.file, request);
    found.detectors = Detectors::of(*input.file);
    if (question.kind == SurveyQuestion::Kind::kPhotons) found.photons = photons_by_channel(input, request);
    if (question.kind == SurveyQuestion::Kind::kDecay) {
      Log repeated;
      ThreadPool threads(request.threads);
      Source source(input, request, question.channel, repeated);
      found.recording = source.recording();
      const FieldDecays field = source.field_decays(threads, request.method.model.has_value());
      const auto factor = static_cast<double>(common_factor(field));
      std::ranges::transform(field.sum(), std::back_inserter(found.decay),
                             [&](double count) { return count / factor; });
      if (const auto photons = sample_photons(field, source.info(), request.pixels))
        found.sample_photons = *photons / factor;
    }
  } catch (const Error& fault) {
    found = {fault.what(), fault.kind() == Error::Kind::kBadCall};
  } catch (const std::exception& fault) {
    found.error = message_of(fault);
  }
  return found;
}

void survey_here(std::span<const SurveyQuestion> questions, const std::function<void(const SurveyAnswer&)>& take) {
  for (const SurveyQuestion& question : questions) take(answer(question));
}

std::string to_json(const SurveyQuestion& question) {
  const ChannelChoice& channel = question.channel;
  return to_text(Json::array({question.kind, to_utf8(question.file), question.options.all(), channel.detector,
                              detectors_json(channel.among), channel.is_given}));
}

std::string answer_as_json(std::string_view question) {
  const Json asked = parse_json(question);
  Options options;
  for (const auto& [name, values] : asked.at(2).items()) options.set(name, values.get<std::vector<std::string>>());
  const SurveyAnswer found = answer({asked.at(0),
                                     utf8_path(asked.at(1).get<std::string>()),
                                     options,
                                     {asked.at(3), detectors_from_json(asked.at(4)), asked.at(5)}});
  const Recording& data = found.recording;
  return to_text(Json{{"error", found.error},
                      {"detectors", detectors_json(found.detectors)},
                      {"photons", found.photons},
                      {"decay", found.decay},
                      {"sample_photons", or_null(found.sample_photons)},
                      {"axis", {data.axis.bins, data.axis.bin_width_ns, gates_json(data.axis.gates)}},
                      {"stored_axis", {data.stored_axis.bins, data.stored_axis.bin_width_ns, nullptr}},
                      {"period_ns", or_null(data.period_ns)},
                      {"start_ns", data.start_ns}});
}

SurveyAnswer survey_answer_from_json(std::string_view text) {
  const Json json = parse_json(text);
  if (std::string error = json.at("error"); !error.empty()) return {std::move(error)};
  const auto axis = [&](const char* key) {
    return TimeAxis{json.at(key).at(0), json.at(key).at(1), gates_from_json(json.at(key).at(2))};
  };
  return {"",
          false,
          detectors_from_json(json.at("detectors")),
          json.at("photons"),
          {"", axis("axis"), optional_in<double>(json, "period_ns"), json.at("start_ns"), {}, axis("stored_axis")},
          json.at("decay"),
          optional_in<double>(json, "sample_photons")};
}

}  // namespace annflim
