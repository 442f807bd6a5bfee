#include "deploy/study/channel_setup.h"

#include "deploy/calibrate/calibration_file.h"

namespace annflim {

std::optional<Calibration> stored_calibration(const Request& request, const std::string& channel_name,
                                              Resources& resources) {
  if (const auto& path = request.instrument.calibration) return load_calibration(*path, channel_name, request.data);
  const std::shared_ptr<const Model> model = resources.model_of(request);
  return model ? std::optional(calibration_of(*model)) : std::nullopt;
}

Source open_channel(const Input& input, const Request& request, const Context& context,
                    const std::optional<Calibration>& stored, Log& log) {
  if (context.channel) return {input, request, *context.channel, log};
  if (context.calibration) return {input, request, context.calibration->channel, log};
  if (!stored || request.data.detector || request.data.channel || !stored->channel.identifies_detector())
    return open_source(input, request, stored ? &stored->instrument : nullptr, log);
  ChannelChoice choice = stored->channel;
  // A result of format 1 has only the channel's place.
  if (const Detectors own = Detectors::of(*input.file); own.are_numbered && !choice.among.are_numbered)
    choice = {own.detector_at(choice.channel()), own, false, choice.origin};
  choice.is_given = false;
  log.note("{}: detector {}, the calibration's (--channel)", input.name, choice.detector);
  return {input, request, choice, log};
}

}  // namespace annflim
