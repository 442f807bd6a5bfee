#include "deploy/io/regions/imagej_roi.h"

#include <fmt/ranges.h>
#include <utf8.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <memory>
#include <numbers>

#include "deploy/core/text.h"
#include "deploy/io/cube.h"

namespace annflim {
namespace {

/// All numbers are big-endian.
template <class Value>
struct RoiField {
  size_t offset;

  RoiField after(size_t bytes) const { return {offset + bytes}; }
  /// Zero past the end.
  Value in(std::string_view roi) const {
    auto bytes = Field<std::array<char, sizeof(Value)>>{offset}.in(roi);
    std::ranges::reverse(bytes);
    return std::bit_cast<Value>(bytes);
  }
  void put(Value value, std::string& roi) const {
    roi.resize(std::max(roi.size(), offset + sizeof(Value)));
    std::ranges::reverse_copy(std::bit_cast<std::array<char, sizeof(Value)>>(value), &roi[offset]);
  }
};

constexpr std::string_view kRoiMagic = "Iout";
constexpr size_t kRoiHeaderBytes = 64;
constexpr RoiField<uint16_t> kVersion{4};
constexpr RoiField<uint8_t> kRoiType{6};
constexpr RoiField<uint16_t> kTop{8}, kLeft{10}, kBottom{12}, kRight{14}, kCorners{16};
constexpr RoiField<uint32_t> kManyCorners{18};
constexpr RoiField<uint32_t> kPathNumbers{36};
constexpr RoiField<uint16_t> kSubtype{48}, kOptions{50}, kCornerDiameter{54};
constexpr RoiField<uint32_t> kPosition{56}, kSecondHeaderAt{60};
// Within the second header.
constexpr RoiField<uint32_t> kZPosition{8}, kTPosition{12}, kNameAt{16}, kNameLetters{20};

enum Type : uint8_t { kPolygon = 0, kRectangle = 1, kOval = 2, kFreehand = 7, kTraced = 8 };
enum Subtype : uint8_t { kTextSubtype = 1, kImage = 4 };
enum Option : uint8_t { kSplineFit = 1, kSubpixel = 128 };
enum Segment : uint8_t { kMove, kLine, kQuadratic, kCubic, kClose };

constexpr size_t kMostRegions = 65'535;
constexpr size_t kMostCorners = 1 << 23;
constexpr int kCurveSteps = 16;

using Ring = std::vector<Point>;
using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

/// ImageJ lets 16 bits run from -5000 to 60535.
double coordinate(uint16_t bits) { return bits > 60'535 ? bits - 65'536 : bits; }

/// Without the first control point, which the ring has already. By de Casteljau's algorithm.
void add_bezier(const Ring& controls, Ring& ring) {
  for (int step = controls.size() == 2 ? kCurveSteps : 1; step <= kCurveSteps; ++step) {
    const double fraction = static_cast<double>(step) / kCurveSteps;
    Ring points = controls;
    for (size_t left = points.size(); left > 1; --left) {
      for (size_t k = 0; k + 1 < left; ++k)
        points[k] = {std::lerp(points[k].x, points[k + 1].x, fraction),
                     std::lerp(points[k].y, points[k + 1].y, fraction)};
    }
    ring.push_back(points[0]);
  }
}

/// As ImageJ's: a periodic cubic spline, whose parameter grows by the square root of each chord.
Ring smoothed(const Ring& knots) {
  const size_t count = knots.size();
  std::vector<double> steps(count);
  for (size_t k = 0; k < count; ++k) {
    const Point next = knots[(k + 1) % count];
    steps[k] = std::max(std::sqrt(std::hypot(next.x - knots[k].x, next.y - knots[k].y)), 1e-3);
  }
  // The slopes that make the curvature continuous. Each Gauss-Seidel sweep at least halves their error.
  constexpr int kSweeps = 24;
  Ring slopes(count);
  for (size_t at = 0; at < kSweeps * count; ++at) {
    const size_t k = at % count;
    const size_t before = (k + count - 1) % count;
    const size_t after = (k + 1) % count;
    for (const auto axis : {&Point::x, &Point::y}) {
      const double from_before = 3 * (knots[k].*axis - knots[before].*axis) / steps[before] - slopes[before].*axis;
      const double from_after = 3 * (knots[after].*axis - knots[k].*axis) / steps[k] - slopes[after].*axis;
      slopes[k].*axis = (steps[k] * from_before + steps[before] * from_after) / (2 * (steps[before] + steps[k]));
    }
  }
  Ring ring;
  for (size_t k = 0; k < count; ++k) {
    const size_t after = (k + 1) % count;
    const auto handle = [&](size_t knot, double step) {
      return Point{knots[knot].x + slopes[knot].x * step / 3, knots[knot].y + slopes[knot].y * step / 3};
    };
    add_bezier({knots[k], handle(k, steps[k]), handle(after, -steps[k]), knots[after]}, ring);
  }
  return ring;
}

/// A box with a quarter of an ellipse in each corner. An oval is all corners.
Ring rounded_box(std::string_view roi) {
  const Point low{coordinate(kLeft.in(roi)), coordinate(kTop.in(roi))};
  const Point high{coordinate(kRight.in(roi)), coordinate(kBottom.in(roi))};
  const double diameter = kRoiType.in(roi) == kOval ? 1e6 : kCornerDiameter.in(roi);
  const Point radius{std::min(diameter, high.x - low.x) / 2, std::min(diameter, high.y - low.y) / 2};
  const int steps = diameter > 0 ? std::clamp(static_cast<int>(2 * std::max(radius.x, radius.y)), kCurveSteps, 256) : 1;
  Ring ring;
  for (int quarter = 0; quarter < 4; ++quarter) {
    const Point centre{quarter == 0 || quarter == 3 ? high.x - radius.x : low.x + radius.x,
                       quarter < 2 ? high.y - radius.y : low.y + radius.y};
    for (int step = 0; step <= steps; ++step) {
      const double angle = (quarter + static_cast<double>(step) / steps) * std::numbers::pi / 2;
      ring.push_back({centre.x + radius.x * std::cos(angle), centre.y + radius.y * std::sin(angle)});
    }
  }
  return ring;
}

class RoiParser {
 public:
  RoiParser(std::string_view roi, std::string place) : roi_(roi), place_(std::move(place)) {
    if (!roi.starts_with(kRoiMagic) || roi.size() < kRoiHeaderBytes) refuse();
  }

  /// None for a line, a point or a text.
  std::vector<Ring> rings() const {
    if (kPathNumbers.in(roi_) > 0) return composite();
    const uint8_t type = kRoiType.in(roi_);
    if (kSubtype.in(roi_) == kTextSubtype || kSubtype.in(roi_) == kImage) return {};
    if (type == kRectangle || type == kOval) return {rounded_box(roi_)};
    if (type != kPolygon && type != kFreehand && type != kTraced) return {};
    return {(kOptions.in(roi_)&kSplineFit) != 0 ? smoothed(polygon()) : polygon()};
  }

  /// Empty where it has none, or one that runs past the end, as FLIMage's do.
  std::string name() const {
    const size_t second = kSecondHeaderAt.in(roi_);
    const size_t at = kNameAt.after(second).in(roi_);
    const size_t letters = kNameLetters.after(second).in(roi_);
    if (second == 0 || at == 0 || at + 2 * letters > roi_.size()) return "";
    std::u16string wide;
    for (size_t k = 0; k < letters; ++k) wide += RoiField<char16_t>{at + 2 * k}.in(roi_);
    try {
      return utf8::utf16to8(wide);
    } catch (const utf8::exception&) {
      return "";
    }
  }

  size_t plane() const {
    const size_t second = kSecondHeaderAt.in(roi_);
    const size_t z = second > 0 ? kZPosition.after(second).in(roi_) : 0;
    return z > 0 ? z : kPosition.in(roi_);
  }

  /// From 1, or 0 for all.
  size_t frame() const {
    return kSecondHeaderAt.in(roi_) > 0 ? kTPosition.after(kSecondHeaderAt.in(roi_)).in(roi_) : 0;
  }

 private:
  [[noreturn]] void refuse() const { bad_data("{} is truncated, broken or not a region of ImageJ's", place_); }

  double real_at(size_t offset) const {
    const double value = RoiField<float>{offset}.in(roi_);
    if (offset + 4 > roi_.size() || !(std::abs(value) < 1e7)) refuse();
    return value;
  }

  Ring polygon() const {
    const size_t corners = kCorners.in(roi_) > 0 ? kCorners.in(roi_) : kManyCorners.in(roi_);
    const size_t reals_at = kRoiHeaderBytes + 4 * corners;
    if (reals_at > roi_.size() || corners > kMostCorners / kCurveSteps) refuse();
    const bool is_subpixel = (kOptions.in(roi_)&kSubpixel) != 0 && kVersion.in(roi_) >= 222;
    const auto whole = [&](size_t index) {
      return coordinate(RoiField<uint16_t>{kRoiHeaderBytes + 2 * index}.in(roi_));
    };
    Ring ring(corners);
    for (size_t k = 0; k < corners; ++k) {
      ring[k] = is_subpixel
                    ? Point{real_at(reals_at + 4 * k), real_at(reals_at + 4 * (corners + k))}
                    : Point{coordinate(kLeft.in(roi_)) + whole(k), coordinate(kTop.in(roi_)) + whole(corners + k)};
    }
    return ring;
  }

  /// A path of Java's: each segment is its kind and its points.
  std::vector<Ring> composite() const {
    if (kPathNumbers.in(roi_) > kMostCorners / 4) refuse();
    std::vector<Ring> rings;
    for (size_t at = kRoiHeaderBytes; at < kRoiHeaderBytes + size_t{4} * kPathNumbers.in(roi_);) {
      const auto segment = static_cast<int>(real_at(at));
      at += 4;
      if (segment < kMove || segment > kClose || (segment != kMove && rings.empty())) refuse();
      if (segment == kClose) continue;
      Ring controls;
      if (segment != kMove) controls.push_back(rings.back().back());
      for (int k = 0; k < std::max(segment, 1); ++k, at += 8) controls.push_back({real_at(at), real_at(at + 4)});
      segment == kMove ? rings.push_back(controls) : add_bezier(controls, rings.back());
    }
    return rings;
  }

  std::string_view roi_;
  std::string place_;
};

void for_each_member(const std::string& archive, const std::string& file_name,
                     const std::function<void(const std::string& name, std::string_view bytes)>& visit) {
  zip_source_t* source = zip_source_buffer_create(archive.data(), archive.size(), 0, nullptr);
  const Zip zip(zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (!zip) {
    zip_source_free(source);
    bad_data("{} is truncated, broken or not a ZIP archive", file_name);
  }
  uint64_t room = limit::kTextBytes;
  for (zip_int64_t index = 0; index < zip_get_num_entries(zip.get(), 0); ++index) {
    zip_stat_t member{};
    if (zip_stat_index(zip.get(), index, 0, &member) != 0) bad_data("{} is broken", file_name);
    const std::string_view path = member.name;
    const std::string name(path.substr(path.rfind('/') + 1));
    // macOS adds a hidden twin of each file.
    if (!lowercase(name).ends_with(".roi") || name.starts_with("._")) continue;
    if (member.size > room)
      bad_data("{} unpacks to more than the limit of {} MiB", file_name, limit::kTextBytes >> 20U);
    room -= member.size;
    // Reading past the end checks the sum.
    std::string bytes(member.size + 1, '\0');
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(zip_fopen_index(zip.get(), index, 0), zip_fclose);
    if (!stream || zip_fread(stream.get(), bytes.data(), bytes.size()) + 1 != std::ssize(bytes) ||
        zip_fread(stream.get(), &bytes.back(), 1) != 0)
      bad_data("{} is broken: {:?} cannot be unpacked", file_name, name);
    bytes.pop_back();
    visit(name, bytes);
  }
}

std::string encoded(const Outline& outline) {
  Point low = outline.rings[0][0];
  Point high = low;
  for (const Ring& ring : outline.rings) {
    for (const Point& corner : ring) {
      low = {std::min(low.x, corner.x), std::min(low.y, corner.y)};
      high = {std::max(high.x, corner.x), std::max(high.y, corner.y)};
    }
  }
  std::string roi(kRoiMagic);
  roi.resize(kRoiHeaderBytes);
  const auto append = [&]<class Value>(Value value) { RoiField<Value>{roi.size()}.put(value, roi); };
  kVersion.put(228, roi);
  for (const auto& [field, value] :
       {std::pair(kTop, low.y), {kLeft, low.x}, {kBottom, std::ceil(high.y)}, {kRight, std::ceil(high.x)}})
    field.put(static_cast<uint16_t>(static_cast<int32_t>(std::floor(value))), roi);
  const Ring& first = outline.rings[0];
  const auto is_whole = [](Point corner) {
    return corner.x == std::floor(corner.x) && corner.y == std::floor(corner.y);
  };
  if (outline.rings.size() == 1 && first.size() <= UINT16_MAX && std::ranges::all_of(first, is_whole)) {
    const auto is_slanted = [](Point from, Point to) { return from.x != to.x && from.y != to.y; };
    kRoiType.put(std::ranges::adjacent_find(first, is_slanted) == first.end() ? kTraced : kPolygon, roi);
    kCorners.put(static_cast<uint16_t>(first.size()), roi);
    for (const auto axis : {&Point::x, &Point::y}) {
      for (const Point& corner : first) append(static_cast<uint16_t>(static_cast<uint32_t>(corner.*axis - low.*axis)));
    }
  } else {
    kRoiType.put(kRectangle, roi);
    for (const Ring& ring : outline.rings) {
      for (const Point& corner : ring) {
        for (const double number : {static_cast<double>(&corner == ring.data() ? kMove : kLine), corner.x, corner.y})
          append(static_cast<float>(number));
      }
      append(float{kClose});
    }
    kPathNumbers.put(static_cast<uint32_t>((roi.size() - kRoiHeaderBytes) / 4), roi);
  }
  const auto second = static_cast<uint32_t>(roi.size());
  const std::u16string name = utf8::utf8to16(outline.name);
  roi.resize(second + kRoiHeaderBytes);
  kSecondHeaderAt.put(second, roi);
  kNameAt.after(second).put(static_cast<uint32_t>(roi.size()), roi);
  kNameLetters.after(second).put(static_cast<uint32_t>(name.size()), roi);
  std::ranges::for_each(name, append);
  return roi;
}

}  // namespace

bool is_imagej_roi(std::string_view head) { return head.starts_with(kRoiMagic) || head.starts_with("PK"); }

std::vector<DrawnRegion> read_imagej_rois(InputFile& file, Log& log) {
  std::vector<DrawnRegion> regions;
  std::vector<std::string> without_area;

  size_t corners = 0;
  const auto add = [&](const std::string& member, std::string_view bytes, const std::string& place) {
    const RoiParser parser(bytes, place);
    DrawnRegion region{{parser.name(), parser.rings()}, parser.plane(), parser.frame()};
    std::string& name = region.outline.name;
    if (name.empty()) name = utf8::replace_invalid(member.substr(0, member.rfind('.')));
    std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, ' ');
    for (const Ring& ring : region.outline.rings) corners += ring.size();
    if (regions.size() == kMostRegions || corners > kMostCorners)
      bad_data("{} is past the limit of {} regions with {} corners in all", file.name(), kMostRegions, kMostCorners);
    region.outline.rings.empty() ? without_area.push_back(name) : regions.push_back(std::move(region));
  };
  const std::string bytes = file.read_all(limit::kTextBytes, "a file of regions");
  if (bytes.starts_with(kRoiMagic)) {
    add(to_utf8(file.path().filename()), bytes, file.name());
  } else {
    for_each_member(bytes, file.name(), [&](const std::string& member, std::string_view roi) {
      add(member, roi, fmt::format("{:?} in {}", member, file.name()));
    });
  }
  if (regions.empty())
    bad_data("{} has no region of ImageJ's that has an area; lines and points have none", file.name());

  if (!without_area.empty())
    log.diagnose("regions_without_area", file.name(), without_area[0],
                 without_area.size() > 1 ? fmt::format(" and {} more", without_area.size() - 1) : "");
  return regions;
}

void write_imagej_rois(std::span<const Outline> outlines, const OutputFile& output) {
  std::deque<std::string> members;  // libzip reads them as it closes
  Zip zip(zip_open(to_utf8(output.draft()).c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  const auto require = [&](bool succeeded) {
    if (!succeeded)
      bad_data("cannot write {}: {}", to_utf8(output.path()), zip ? zip_strerror(zip.get()) : "it cannot be opened");
  };
  require(zip != nullptr);
  for (const Outline& outline : outlines) {
    const std::string& roi = members.emplace_back(encoded(outline));
    zip_source_t* source = zip_source_buffer(zip.get(), roi.data(), roi.size(), 0);
    // The region's own name is inside, so that of its member need only be harmless and free.
    const bool is_plain = outline.name.find_first_of("/\\:") == std::string::npos && !outline.name.starts_with('.');
    std::string member = (is_plain ? outline.name : "region") + ".roi";
    while (zip_name_locate(zip.get(), member.c_str(), ZIP_FL_ENC_UTF_8) >= 0)
      member = fmt::format("{}-{}", members.size(), member);
    const bool is_added = zip_file_add(zip.get(), member.c_str(), source, ZIP_FL_ENC_UTF_8) >= 0;
    if (!is_added) zip_source_free(source);
    require(is_added);
  }
  require(zip_close(zip.get()) == 0);
  std::ignore = zip.release();
}

}  // namespace annflim
