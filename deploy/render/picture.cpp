#include "deploy/render/picture.h"

#include <cmath>
#include <pugixml.hpp>
#include <sstream>

#include <fmt/format.h>

#include "deploy/render/canvas.h"
#include "deploy/render/markup.h"

namespace annflim {
namespace {

class Svg : public Surface {
 public:
  Svg(double width, double height, double dpi) : root_(document_.append_child("svg")) {
    const auto length = [&](double dots) { return dpi > 0 ? number(dots / dpi * kMmPerInch) + "mm" : number(dots); };
    set(root_, {{"xmlns", "http://www.w3.org/2000/svg"},
                {"xmlns:xlink", "http://www.w3.org/1999/xlink"},
                {"width", length(width)},
                {"height", length(height)},
                {"viewBox", fmt::format("0 0 {} {}", number(width), number(height))},
                {"font-family", "'Open Sans', Arial, sans-serif"},
                {"role", "img"}});
  }

  void fill(Box box, Rgb colour) override { paint(placed("rect", box), "fill", colour); }
  void line(std::span<const Point> points, Stroke stroke) override {
    std::string listed;
    for (const Point& point : points) listed += fmt::format("{},{} ", number(point.x), number(point.y));
    const pugi::xml_node node = set(
        root_.append_child("polyline"),
        {{"points", listed}, {"fill", "none"}, {"stroke-width", number(stroke.width)}, {"stroke-linejoin", "round"}});
    if (stroke.dashed) set(node, {{"stroke-dasharray", number(4 * stroke.width) + " " + number(2.5 * stroke.width)}});
    paint(node, "stroke", stroke.colour);
  }
  void dot(Point centre, double radius, Rgb colour) override {
    paint(
        set(root_.append_child("circle"), {{"cx", number(centre.x)}, {"cy", number(centre.y)}, {"r", number(radius)}}),
        "fill", colour);
  }
  void image(Box box, const Raster& raster) override {
    set(placed("image", box), {{"preserveAspectRatio", "none"},
                               {"image-rendering", "optimizeSpeed"},
                               {"style", "image-rendering:pixelated"},
                               {"xlink:href", data_url("image/png", raster.to_png())}});
  }
  void text(Point at, std::string_view text, TextStyle style) override {
    if (text.empty()) return;
    constexpr std::array kAnchors{"start", "middle", "end"};
    const pugi::xml_node node =
        set(root_.append_child("text"), {{"x", number(at.x)},
                                         {"y", number(at.y + TextStyle::kBaseline * style.size)},
                                         {"font-size", number(style.size)},
                                         {"text-anchor", kAnchors.at(static_cast<size_t>(style.align))}});
    if (style.upward) set(node, {{"transform", fmt::format("rotate(-90 {} {})", number(at.x), number(at.y))}});
    paint(node, "fill", style.colour);
    node.text().set(printable(text).c_str());
  }

  std::string markup() const {
    std::ostringstream stream;
    document_.save(stream, "", pugi::format_raw | pugi::format_no_declaration);
    return stream.str() + "\n";
  }

 private:
  static std::string number(double value) { return fmt::format("{}", std::round(value * 10) / 10); }
  static pugi::xml_node set(pugi::xml_node node,
                            std::initializer_list<std::pair<const char*, std::string>> attributes) {
    for (const auto& [name, value] : attributes) node.append_attribute(name).set_value(value.c_str());
    return node;
  }
  static void paint(pugi::xml_node node, const std::string& part, Rgb colour) {
    set(node, {{part.c_str(), css(colour)}});
    if (colour.opacity < 255) set(node, {{(part + "-opacity").c_str(), fmt::format("{:.2f}", colour.opacity / 255.0)}});
  }
  pugi::xml_node placed(const char* element, Box box) {
    return set(root_.append_child(element), {{"x", number(box.left)},
                                             {"y", number(box.top)},
                                             {"width", number(box.width)},
                                             {"height", number(box.height)}});
  }

  pugi::xml_document document_;
  pugi::xml_node root_;
};

}  // namespace

std::string Picture::to_png() const {
  Raster raster(static_cast<size_t>(width), static_cast<size_t>(height));
  Canvas canvas(raster);
  draw(canvas);
  return raster.to_png(png_text, dpi);
}

std::string Picture::to_svg() const {
  Svg svg(width, height, dpi);
  draw(svg);
  return svg.markup();
}

std::string png_url(const Picture& picture) { return data_url("image/png", picture.to_png()); }
std::string svg_url(const Picture& picture) { return data_url("image/svg+xml", picture.to_svg()); }

}  // namespace annflim
