#include "deploy/study/batch/batch_calibration.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/calibrate/calibrate.h"
#include "deploy/calibrate/decay_shape.h"
#include "deploy/calibrate/drift.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

using Kind = SurveyQuestion::Kind;

/// What all members with the same settings have in common.
struct Group {
  Request request;
  std::optional<Calibration> stored;  ///< A model's.
  bool is_tail_method;
  std::vector<BatchMember*> members;
  ChannelChoice channel;
};

/// The files of a group that come from one instrument.
struct Cohort {
  const Group* group;
  Recording recording;
  std::vector<double> decay;
  std::vector<BatchMember*> members;
  std::vector<double> sample_photons;       ///< Of those that are images.
  std::vector<std::vector<double>> decays;  ///< Of each member.
};

void add_decay(std::span<const double> decay, std::vector<double>& sum) {
  sum.resize(decay.size());
  std::ranges::transform(sum, decay, sum.begin(), std::plus());
}

/// The sum of the files whose pulse comes when most do. That of all would be wider than any, where they have drifted.
std::vector<double> decay_without_drift(const Cohort& cohort) {
  if (cohort.recording.axis.gates) return cohort.decay;
  const Instrument plain{.axis = cohort.recording.axis, .window = find_tac_range(cohort.decay)};
  std::vector<std::pair<double, const std::vector<double>*>> by_rise;
  for (const std::vector<double>& decay : cohort.decays) {
    if (plain.window.size() > 0 && shows_rise(plain, decay))
      by_rise.emplace_back(find_rise(in_window(decay, plain)), &decay);
  }
  if (by_rise.size() < 2) return cohort.decay;
  std::ranges::stable_sort(by_rise, {}, [](const auto& file) { return file.first; });
  const auto [usual, typical] = by_rise[by_rise.size() / 2];
  // Lifetimes alone move the rise by up to a third of the pulse's width.
  const double reach = std::max((static_cast<double>(find_peak(in_window(*typical, plain))) + 0.5 - usual) / 3, 0.5);
  const auto has_drifted = [&, middle = usual](const auto& file) { return std::abs(file.first - middle) > reach; };
  if (std::erase_if(by_rise, has_drifted) == 0) return cohort.decay;
  std::vector<double> sum;
  for (const auto& file : by_rise) add_decay(*file.second, sum);
  return sum;
}

bool is_same_instrument(const Recording& a, const Recording& b) {
  return std::abs(a.start_ns - b.start_ns) <= a.axis.bin_width_ns / 2 && !timing_difference(a, b.axis, b.period_ns) &&
         (a.axis.bin_width_ns > 0) == (b.axis.bin_width_ns > 0);
}

std::string in_words(const std::vector<BatchMember*>& members) {
  const std::string first = to_utf8(members[0]->file);
  return members.size() == 1
             ? first
             : fmt::format("{} and {} more file{}", first, members.size() - 1, members.size() > 2 ? "s" : "");
}

/// The members of one channel's name.
class ChannelCalibrator {
 public:
  ChannelCalibrator(std::vector<BatchMember*> members, const BatchCalibrationOptions& options, Log& log)
      : members_(std::move(members)), options_(options), log_(log) {
    for (const Calibration& calibration : options.earlier) {
      if (lowercase(calibration.name) == lowercase(members_[0]->channel.name)) earlier_.push_back(&calibration);
    }
  }

  void run(Resources& resources) {
    form_groups(resources);
    ask(Kind::kDetectors, members_, {}, [&](BatchMember& /*member*/, const SurveyAnswer& answer) {
      detectors_ ? detectors_->add(answer.detectors) : void(detectors_ = answer.detectors);
    });
    if (!detectors_) return;
    for (const Calibration* calibration : earlier_) detectors_->add(calibration->channel.among);
    for (auto& [settings, group] : groups_)
      guarded(group.members, [&, &own = group, &key = settings] { choose_channel_of(own, key); });
    for (const auto& [settings, group] : groups_) form_cohorts(group);
    for (const Cohort& cohort : cohorts_) guarded(cohort.members, [&] { calibrate_cohort(cohort); });
    name_other_instruments();
  }

 private:
  /// A fault is that of all these members, and of no others.
  static void guarded(const std::vector<BatchMember*>& members, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& fault) {
      for (BatchMember* member : members) {
        if (!member->error) member->error = fault;
      }
    }
  }

  void ask(Kind kind, std::vector<BatchMember*> members, const ChannelChoice& channel,
           const std::function<void(BatchMember&, const SurveyAnswer&)>& take) const {
    std::erase_if(members, [](const BatchMember* member) { return member->error.has_value(); });
    std::vector<SurveyQuestion> questions;
    questions.reserve(members.size());
    for (const BatchMember* member : members)
      questions.push_back({kind, member->file, member->channel.options, channel});
    auto next = members.begin();
    options_.surveyor(questions, [&](const SurveyAnswer& answer) {
      BatchMember& member = **next++;
      if (answer.error.empty()) return take(member, answer);
      member.error = Error(answer.is_bad_call ? Error::Kind::kBadCall : Error::Kind::kBadData, answer.error);
    });
  }

  void form_groups(Resources& resources) {
    for (BatchMember* member : members_) {
      guarded({member}, [&] {
        const Request request = read_request(member->channel.options);
        const Group group{request, stored_calibration(request, member->channel.name, resources),
                          is_tail_method(request)};
        groups_.try_emplace(calibration_settings(request, group.is_tail_method), group)
            .first->second.members.push_back(member);
      });
    }
  }

  /// Of all members that do not name their channel.
  std::vector<double> photons_by_detector(const Detectors& all) {
    if (!photons_.empty()) return photons_;
    std::vector<BatchMember*> undecided;
    std::ranges::copy_if(members_, std::back_inserter(undecided), [](const BatchMember* member) {
      return !member->channel.options.has("channel") && !member->channel.options.has("detector");
    });
    photons_.resize(all.count);
    ask(Kind::kPhotons, undecided, {}, [&](BatchMember& /*member*/, const SurveyAnswer& answer) {
      // An export of one channel does not say which that was.
      if (answer.detectors.count == 1 && !answer.detectors.are_numbered) return;
      for (size_t channel = 0; channel < answer.photons.size(); ++channel) {
        if (const size_t detector = answer.detectors.first + channel; all.has(detector))
          photons_[detector - all.first] += answer.photons[channel];
      }
    });
    return photons_;
  }

  void choose_channel_of(Group& group, const std::string& settings) {
    const Detectors all = detectors_.value_or(Detectors());
    const DataSettings& data = group.request.data;
    for (const bool needs_same_settings : {true, false}) {
      for (const Calibration* calibration : earlier_) {
        const bool is_free = !data.channel && !data.detector && !calibration->channel.is_given && !group.stored;
        if ((needs_same_settings ? calibration->settings != settings : !is_free) ||
            !calibration->channel.identifies_detector())
          continue;
        group.channel = calibration->channel;
        return;
      }
    }
    Log own;
    group.channel = choose_channel(
        all, data, group.stored ? &group.stored->instrument : nullptr, [&] { return photons_by_detector(all); },
        in_words(members_), own);
    channel_notes_[&group] = own.all();
  }

  void form_cohorts(const Group& group) {
    ask(Kind::kDecay, group.members, group.channel, [&](BatchMember& member, const SurveyAnswer& answer) {
      member.is_irf = member.may_be_irf && is_shaped_like_irf(answer.decay, to_utf8(member.file));
      if (member.is_irf) return;
      if (!answer.recording.axis.gates) guarded({&member}, [&] { require_decay(answer.decay, to_utf8(member.file)); });
      if (member.error) return;
      auto cohort = std::ranges::find_if(cohorts_, [&](const Cohort& other) {
        return other.group == &group && is_same_instrument(other.recording, answer.recording);
      });
      if (cohort == cohorts_.end()) cohort = cohorts_.insert(cohort, {&group, answer.recording});
      if (!cohort->recording.period_ns) cohort->recording.period_ns = answer.recording.period_ns;
      cohort->members.push_back(&member);
      add_decay(answer.decay, cohort->decay);
      cohort->decays.push_back(answer.decay);
      if (answer.sample_photons) cohort->sample_photons.push_back(*answer.sample_photons);
    });
  }

  /// Of the folder if that has a calibration of this instrument, and else of all its files here.
  IndexRange tac_range_of(const Cohort& cohort) const {
    const size_t detector = cohort.group->channel.detector;
    for (const Calibration* calibration : earlier_) {
      const Instrument& instrument = calibration->instrument;
      if (instrument.irf && calibration->is_window_found && calibration->channel.detector == detector &&
          !timing_difference(cohort.recording, instrument.axis, instrument.sync_period_ns()))
        return instrument.window;
    }
    std::vector<double> decay;
    for (const Cohort& other : cohorts_) {
      if (other.group->channel.detector == detector && is_same_instrument(other.recording, cohort.recording))
        add_decay(other.decay, decay);
    }
    return find_tac_range(decay);
  }

  /// Null if no other result of the folder has one for these files.
  const Calibration* earlier_calibration(const Cohort& cohort) const {
    const Group& group = *cohort.group;
    const Calibration* found = nullptr;
    const std::string settings = calibration_settings(group.request, group.is_tail_method);
    for (const Calibration* earlier : earlier_) {
      const bool is_same_timing = group.stored || !timing_difference(cohort.recording, earlier->instrument.axis,
                                                                     earlier->instrument.sync_period_ns());
      if (earlier->settings != settings || !is_same_timing || earlier->channel.detector != group.channel.detector)
        continue;
      if (found == nullptr || (earlier->instrument.period_ns && !found->instrument.period_ns)) found = earlier;
    }
    return found;
  }

  Calibration calibration_for(const Cohort& cohort) const {
    const Calibration* earlier = earlier_calibration(cohort);
    if (earlier == nullptr) return make_calibration(cohort);
    if (cohort.group->stored) return *earlier;
    // The earlier files may have decayed too fast to show the period, which these need.
    if (!earlier->instrument.period_ns && !cohort.group->request.data.period_ns) {
      if (Calibration own = make_calibration(cohort); own.instrument.period_ns) return own;
    }
    log_.note("the calibration is that of the folder's other results, made from {}", earlier->made_from);
    return *earlier;
  }

  Calibration make_calibration(const Cohort& cohort) const {
    const Group& group = *cohort.group;
    Recording recording = cohort.recording;
    recording.name = in_words(cohort.members);
    recording.channel = group.channel;
    const std::vector<double> decay = decay_without_drift(cohort);
    Calibration calibration =
        group.stored ? reuse_calibration(*group.stored, recording, group.request, decay)
                     : calibrate({recording, decay, group.request, group.is_tail_method, tac_range_of(cohort)});
    if (group.stored && !group.request.instrument.irf && options_.measures_drift) {
      Log own;
      calibration.instrument = instrument_of_file({calibration, recording, decay, group.request}, own);
      calibration.made_from += " and " + recording.name;
      calibration.is_shift_given = group.request.instrument.shift_ns.has_value();
      calibration.origins["shift"] = calibration.is_shift_given ? "--shift" : "fitted";
      std::ranges::copy(own.all(), std::back_inserter(calibration.diagnostics));
    }
    calibration.name = members_[0]->channel.name;
    calibration.files = cohort.members.size();
    // The dimmer conditions decide, but not one empty well.
    if (!cohort.sample_photons.empty()) calibration.sample_photons = quantile(cohort.sample_photons, 0.25);
    if (const auto notes = channel_notes_.find(&group); notes != channel_notes_.end())
      calibration.diagnostics.insert(calibration.diagnostics.begin(), notes->second.begin(), notes->second.end());
    return calibration;
  }

  void calibrate_cohort(const Cohort& cohort) const {
    const auto calibration = std::make_shared<Calibration>(calibration_for(cohort));
    for (BatchMember* member : cohort.members) member->calibration = calibration;
  }

  /// All but the instrument of the folder's earlier results, or else of the most files.
  void name_other_instruments() const {
    const auto files_like = [&](const Cohort& cohort) {
      size_t files = 0;
      for (const Cohort& other : cohorts_)
        files += is_same_instrument(other.recording, cohort.recording) ? other.members.size() : 0;
      return has_own_instrument(cohort) ? files : 0;
    };
    if (cohorts_.empty()) return;
    const Cohort& largest = *std::ranges::max_element(cohorts_, {}, files_like);
    Recording usual = largest.recording;
    usual.name = largest.members.empty() ? "" : in_words(largest.members);
    if (!earlier_.empty())
      usual = {"the folder's other results", earlier_[0]->instrument.axis, earlier_[0]->instrument.period_ns};
    const auto is_known = [&](const Cohort& cohort) {
      return std::ranges::any_of(earlier_, [&](const Calibration* earlier) {
        return !timing_difference(cohort.recording, earlier->instrument.axis, earlier->instrument.sync_period_ns());
      });
    };
    for (const Cohort& cohort : cohorts_) {
      if (!has_own_instrument(cohort) || is_known(cohort) ||
          !timing_difference(cohort.recording, usual.axis, usual.period_ns))
        continue;
      for (BatchMember* member : cohort.members) {
        member->warnings.push_back(Diagnostic::of(
            "other_instrument",
            {to_utf8(member->file), usual.name, cohort.recording.timing_in_words(), usual.timing_in_words()}));
      }
    }
  }

  /// The files of a model are checked against that as they are fitted.
  static bool has_own_instrument(const Cohort& cohort) { return !cohort.group->stored; }

  std::vector<BatchMember*> members_;
  const BatchCalibrationOptions& options_;
  Log& log_;
  std::vector<const Calibration*> earlier_;
  std::map<std::string, Group> groups_;
  std::map<const Group*, Diagnostics> channel_notes_;
  std::optional<Detectors> detectors_;
  std::vector<double> photons_;
  std::vector<Cohort> cohorts_;
};

}  // namespace

void calibrate_together(std::span<BatchMember> members, const BatchCalibrationOptions& options, Resources& resources,
                        Log& log) {
  std::map<std::string, std::vector<BatchMember*>> by_name;
  for (BatchMember& member : members) {
    if (!member.channel.options.has("calibration")) by_name[lowercase(member.channel.name)].push_back(&member);
  }
  for (auto& [name, own] : by_name) {
    // Sums of floats, and the file that speaks for an instrument, then do not depend on the order.
    std::ranges::stable_sort(own, is_naturally_before, [](const BatchMember* member) { return to_utf8(member->file); });
    Log of_channel = log.about(own[0]->channel.name);
    ChannelCalibrator(own, options, of_channel).run(resources);
  }
}

std::vector<Calibration> shared_calibrations(std::span<const BatchMember> members) {
  std::vector<const BatchMember*> firsts;
  for (const BatchMember& member : members) {
    if (member.error) throw Error(*member.error);
    if (member.is_irf) continue;
    if (!member.calibration) bad_call("{} is given a calibration already", to_utf8(member.file));
    const auto first = std::ranges::find(firsts, member.calibration->name,
                                         [](const BatchMember* other) { return other->calibration->name; });
    if (first == firsts.end()) {
      firsts.push_back(&member);
    } else if ((*first)->calibration != member.calibration) {
      bad_data(
          "{} and {} differ in their bins, their period or their settings, but one calibration serves one instrument; "
          "see annflim info",
          to_utf8((*first)->file), to_utf8(member.file));
    }
  }
  std::vector<Calibration> calibrations;
  calibrations.reserve(firsts.size());
  for (const BatchMember* member : firsts) calibrations.push_back(*member->calibration);
  return calibrations;
}

}  // namespace annflim
