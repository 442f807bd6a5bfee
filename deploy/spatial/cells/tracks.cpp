#include "deploy/spatial/cells/tracks.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>
#include <set>
#include <utility>

#include "deploy/core/outline.h"
#include "deploy/core/statistics.h"
#include "deploy/spatial/assembly/correlation.h"
#include "deploy/spatial/cells/grey_image.h"

namespace annflim {
namespace {

constexpr size_t kLongestGap = 2;
/// For so many images two pieces must stay apart, to be daughters.
constexpr size_t kImagesOfDivision = 2;
/// Fractions of an area: of the smaller one for any link, and of a piece's own for it to come from a track.
constexpr double kLeastOverlap = 0.2;
constexpr double kOverlapOfPiece = 0.4;
/// Times a typical cell's area. A patch that several tracks run into is cut only if it is so large.
constexpr double kAreaOfMerged = 1.3;
/// How far a cell without any overlap may have gone, in its diameters.
constexpr double kLongestStep = 1.5;
/// So many cells must move as one, and their outlines then correlate better by this much, for a jump of the field.
constexpr size_t kCellsToShowJump = 3;
constexpr double kGainOfJump = 0.3;
/// In thirds of a cell.
constexpr ptrdiff_t kStepsOfJump = 12;

using Pixels = std::vector<uint32_t>;
using Patches = std::map<uint32_t, Pixels>;

Patches patches_of(const LabelImage& image) {
  Patches patches;
  Pixels* latest = nullptr;
  for (uint32_t pixel = 0; pixel < image.labels.size(); ++pixel) {
    if (image.labels[pixel] == 0) continue;
    if (latest == nullptr || image.labels[pixel] != image.labels[pixel - 1]) latest = &patches[image.labels[pixel]];
    latest->push_back(pixel);
  }
  return patches;
}

/// The label that most of these pixels have, other than 0, and how many have it.
std::pair<uint32_t, double> commonest(const Pixels& pixels, const std::vector<uint32_t>& labels) {
  std::map<uint32_t, double> counts{{0, 0}};
  for (const uint32_t pixel : pixels) counts[labels[pixel]] += labels[pixel] != 0 ? 1 : 0;
  return *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
}

double area_of(const Pixels& pixels) { return static_cast<double>(pixels.size()); }

class Linker {
 public:
  Linker(const LabelSeries& cells, bool may_mend) : cells_(cells), may_mend_(may_mend) {}

  LabelImage link(size_t index) {
    image_ = cells_[index];
    const Patches patches = patches_of(image_);
    std::vector<double> areas;
    for (const auto& [cell, pixels] : patches) areas.push_back(area_of(pixels));
    const double usual_area = quantile(areas, 0.5);
    if (std::min(patches.size(), active_.size()) >= kCellsToShowJump) follow_jump(usual_area);
    std::map<uint32_t, std::vector<uint32_t>> claims = claims_by_overlap(patches);
    Patches now;
    std::vector<const Pixels*> unclaimed;
    for (const auto& [cell, pixels] : patches) {
      const std::vector<uint32_t>& tracks = claims[cell];
      if (tracks.empty()) {
        unclaimed.push_back(&pixels);
      } else if (may_mend_ && tracks.size() > 1 && area_of(pixels) > kAreaOfMerged * usual_area) {
        share_out(cell, tracks, now);
      } else {
        now[tracks[0]] = pixels;
      }
    }
    for (const Pixels* pixels : place_pieces(place_strays(unclaimed, now), index, now)) now[++count_] = *pixels;

    LabelImage linked{image_.height, image_.width, std::vector<uint32_t>(image_.labels.size())};
    for (auto& [track, pixels] : now) {
      for (const uint32_t pixel : pixels) linked.labels[pixel] = track;
      active_[track] = {std::move(pixels), index};
      ++lengths[track];
    }
    std::erase_if(active_, [&](const auto& track) { return track.second.seen + kLongestGap < index; });
    return linked;
  }

  std::map<uint32_t, uint32_t> parents;
  std::map<uint32_t, size_t> lengths;

 private:
  struct Latest {
    Pixels pixels;
    size_t seen;
  };

  /// Moves all tracks along if the whole field has jumped, as when a stage comes back to it.
  void follow_jump(double usual_area) {
    GreyImage before{image_.height, image_.width, std::vector<float>(image_.labels.size())};
    GreyImage now = before;
    std::ranges::transform(image_.labels, now.values.begin(), [](uint32_t label) { return label != 0 ? 1.0F : 0.0F; });
    for (const auto& [track, latest] : active_) {
      for (const uint32_t pixel : latest.pixels) before.values[pixel] = 1;
    }
    const double at_rest = correlate(before, now, {}).pearson;
    if (at_rest > 1 - kGainOfJump) return;
    const auto step = std::max<ptrdiff_t>(std::lround(std::sqrt(usual_area) / 3), 1);
    const ptrdiff_t reach =
        std::min(static_cast<ptrdiff_t>(std::min(image_.height, image_.width)) / 3 / step, kStepsOfJump) * step;
    const Correlation jump =
        climb_correlation(before, now, search_correlation(before, now, {}, {reach, reach}, step).offset).best;
    if (jump.pearson < std::max(at_rest, kGainOfJump) + kGainOfJump) return;
    for (auto& [track, latest] : active_) {
      for (const uint32_t pixel : std::exchange(latest.pixels, {})) {
        // Before the first row or column they wrap round to vast ones.
        const size_t x = pixel % image_.width + jump.offset.x;
        const size_t y = pixel / image_.width + jump.offset.y;
        if (x < image_.width && y < image_.height) latest.pixels.push_back(static_cast<uint32_t>(y * image_.width + x));
      }
    }
    std::erase_if(active_, [](const auto& track) { return track.second.pixels.empty(); });
  }

  /// For each cell the tracks that run into it, the one with the largest overlap first.
  std::map<uint32_t, std::vector<uint32_t>> claims_by_overlap(const Patches& patches) const {
    std::vector<std::tuple<size_t, double, uint32_t, uint32_t>> links;
    for (const auto& [track, latest] : active_) {
      const auto [cell, overlap] = commonest(latest.pixels, image_.labels);
      if (cell != 0 && overlap >= kLeastOverlap * std::min(area_of(latest.pixels), area_of(patches.at(cell))))
        links.emplace_back(latest.seen, overlap, track, cell);
    }
    std::ranges::sort(links, std::greater());
    std::map<uint32_t, std::vector<uint32_t>> claims;
    for (const auto& [seen, overlap, track, cell] : links) {
      std::vector<uint32_t>& tracks = claims[cell];
      if (tracks.empty() ||
          (seen == active_.at(tracks[0]).seen && overlap >= kOverlapOfPiece * area_of(active_.at(track).pixels)))
        tracks.push_back(track);
    }
    return claims;
  }

  /// Each pixel of the cell goes to the track that lay nearest to it.
  void share_out(uint32_t cell, const std::vector<uint32_t>& tracks, Patches& now) {
    std::deque<std::pair<size_t, uint32_t>> open;
    const auto take = [&](size_t pixel, uint32_t track) {
      if (image_.labels[pixel] != cell) return;
      image_.labels[pixel] = 0;
      now[track].push_back(static_cast<uint32_t>(pixel));
      open.emplace_back(pixel, track);
    };
    for (const uint32_t track : tracks) {
      for (const uint32_t pixel : active_.at(track).pixels) take(pixel, track);
    }
    const GreyImage grid{image_.height, image_.width, std::vector<float>(image_.labels.size())};
    for (; !open.empty(); open.pop_front())
      grid.for_each_neighbour(open.front().first,
                              [&, track = open.front().second](size_t other) { take(other, track); });
  }

  Point centre_of(const Pixels& pixels) const {
    Moments x;
    Moments y;
    for (const uint32_t pixel : pixels) {
      const size_t row = pixel / image_.width;
      x.add(static_cast<double>(pixel % image_.width));
      y.add(static_cast<double>(row));
    }
    return {x.mean(), y.mean()};
  }

  /// Links cells to the nearest tracks that have none, and returns the rest.
  std::vector<const Pixels*> place_strays(std::vector<const Pixels*> strays, Patches& now) const {
    std::vector<Point> centres(strays.size());
    std::ranges::transform(strays, centres.begin(), [&](const Pixels* pixels) { return centre_of(*pixels); });
    std::vector<std::tuple<double, uint32_t, size_t>> links;
    for (const auto& [track, latest] : active_) {
      if (now.contains(track)) continue;
      const Point from = centre_of(latest.pixels);
      for (size_t stray = 0; stray < strays.size(); ++stray) {
        const double step_px = std::hypot(centres[stray].x - from.x, centres[stray].y - from.y);
        const auto [smaller, larger] = std::minmax({area_of(latest.pixels), area_of(*strays[stray])});
        if (larger < 2 * smaller && step_px < kLongestStep * 2 * std::sqrt(smaller / std::numbers::pi))
          links.emplace_back(step_px, track, stray);
      }
    }
    std::ranges::sort(links);
    for (const auto& [step_px, track, stray] : links) {
      if (strays[stray] != nullptr && !now.contains(track)) now[track] = *std::exchange(strays[stray], nullptr);
    }
    std::erase(strays, nullptr);
    return strays;
  }

  bool stay_apart(const Pixels& first, const Pixels& second, size_t index) const {
    for (size_t later = index + 1; later <= index + kImagesOfDivision && later < cells_.size(); ++later) {
      const LabelImage image = cells_[later];
      if (commonest(first, image.labels).first == commonest(second, image.labels).first) return false;
    }
    return true;
  }

  /// A cell that lies where a track was, which goes on in another, is that one's sister or a piece of it. Returns the
  /// rest.
  std::vector<const Pixels*> place_pieces(std::vector<const Pixels*> pieces, size_t index, Patches& now) {
    std::vector<uint32_t> before(pieces.empty() ? 0 : image_.labels.size());
    for (const auto& [track, latest] : active_) {
      for (size_t k = 0; !pieces.empty() && latest.seen + 1 == index && k < latest.pixels.size(); ++k)
        before[latest.pixels[k]] = track;
    }
    std::erase_if(pieces, [&](const Pixels* piece) {
      const auto [mother, overlap] = commonest(*piece, before);
      if (!now.contains(mother) || overlap < kOverlapOfPiece * area_of(*piece)) return false;
      if (may_mend_ && !stay_apart(*piece, now[mother], index)) {
        now[mother].insert(now[mother].end(), piece->begin(), piece->end());
        return true;
      }
      for (const Pixels& daughter : {now.extract(mother).mapped(), *piece}) {
        now[++count_] = daughter;
        parents[count_] = mother;
      }
      active_.erase(mother);
      return true;
    });
    return pieces;
  }

  const LabelSeries& cells_;
  bool may_mend_;
  LabelImage image_;
  std::map<uint32_t, Latest> active_;
  uint32_t count_ = 0;
};

}  // namespace

bool are_tracked(const LabelSeries& labels) {
  size_t cells = 0;
  size_t lasting = 0;
  LabelImage before = labels[0];
  Patches earlier = patches_of(before);
  for (size_t index = 1; index < labels.size(); ++index) {
    LabelImage image = labels[index];
    Patches patches = patches_of(image);
    size_t swaps = 0;
    for (const auto& [label, pixels] : patches) {
      ++cells;
      lasting += earlier.contains(label) ? 1 : 0;
      const auto [former, overlap] = commonest(pixels, before.labels);
      // A daughter has a new label, and her mother's is gone.
      if (former != 0 && former != label && 3 * overlap > area_of(pixels) + area_of(earlier.at(former)) &&
          (earlier.contains(label) || patches.contains(former)))
        ++swaps;
    }
    if (swaps >= 2) return false;
    before = std::move(image);
    earlier = std::move(patches);
  }
  return 2 * lasting >= cells;
}

Tracks link_cells(const LabelSeries& cells, bool may_mend) {
  Linker linker(cells, may_mend);
  LabelSeries linked;
  for (size_t index = 0; index < cells.size(); ++index) linked.push_back(linker.link(index));

  // What was found in one image of many is noise, unless it has kin.
  constexpr size_t kImagesToTellNoise = 4;
  std::set<uint32_t> kin;
  for (const auto& [daughter, mother] : linker.parents) kin.insert({daughter, mother});
  std::vector<uint32_t> numbers(linker.lengths.empty() ? 1 : linker.lengths.rbegin()->first + 1);
  for (uint32_t next = 0; const auto& [track, length] : linker.lengths)
    numbers[track] = length > 1 || !may_mend || cells.size() < kImagesToTellNoise || kin.contains(track) ? ++next : 0;
  Tracks tracks;
  for (size_t index = 0; index < linked.size(); ++index) {
    LabelImage image = linked[index];
    for (uint32_t& label : image.labels) label = numbers[label];
    tracks.images.push_back(std::move(image));
  }
  for (const auto& [daughter, mother] : linker.parents) tracks.parents[numbers[daughter]] = numbers[mother];
  return tracks;
}

}  // namespace annflim
