#include "deploy/render/markup.h"

#include <fmt/format.h>
#include <utf8.h>

namespace annflim {
namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    unsigned bits = 0;
    for (size_t k = 0; k < 3; ++k)
      bits = bits << 8U | (at + k < bytes.size() ? static_cast<unsigned char>(bytes[at + k]) : 0U);
    for (size_t k = 0; k < 4; ++k) text += at + k <= bytes.size() ? kDigits[bits >> (18 - 6 * k) & 63U] : '=';
  }
  return text;
}

class Svg : public Surface {
 public:
  explicit Svg(std::string& markup) : markup_(markup) {}

  void fill(Box box, Rgb colour) override {
    markup_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)", box.left,
                           box.top, box.width, box.height, css(colour));
  }
  void line(std::span<const Point> points, Stroke stroke) override {
    markup_ += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="{:.1f}"{} points=")", css(stroke.colour),
                           stroke.width, stroke.dashed ? R"( stroke-dasharray="5 3")" : "");
    for (const Point& point : points) markup_ += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
    markup_ += R"("/>)";
  }
  void dot(Point centre, double radius, Rgb colour) override {
    markup_ +=
        fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"/>)", centre.x, centre.y, radius, css(colour));
  }
  void text(Point at, std::string_view text, TextStyle style) override {
    markup_ += fmt::format(
        R"svg(<text transform="translate({:.1f} {:.1f}) rotate({})" dy=".36em" font-size="{:.1f}" text-anchor="{}" fill="{}">{}</text>)svg",
        at.x, at.y, style.upward ? -90 : 0, style.size,
        std::array{"start", "middle", "end"}.at(static_cast<size_t>(style.align)), css(style.colour), escaped(text));
  }

 private:
  std::string& markup_;
};

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : utf8::replace_invalid(text)) {
    safe += std::string_view("<>&\"'").find(letter) != std::string_view::npos ? fmt::format("&#{};", int{letter})
                                                                              : std::string(1, letter);
  }
  return safe;
}

std::string css(Rgb colour) { return fmt::format("#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue); }

std::string to_svg(const Plot& plot, double width, double height) {
  std::string markup = fmt::format(R"(<svg viewBox="0 0 {} {}" role="img">)", width, height);
  Svg surface(markup);
  draw_plot(plot, {0, 0, width, height}, 13, surface);
  return markup + "</svg>\n";
}

std::string data_url(const Canvas& picture) { return "data:image/png;base64," + base64(picture.to_png()); }

std::string data_url(const Plot& plot, double width, double height) {
  // A picture of its own has no page to take these from.
  std::string svg = to_svg(plot, width, height);
  svg.insert(svg.find(' '), R"( xmlns="http://www.w3.org/2000/svg" font-family="system-ui,sans-serif")");
  return "data:image/svg+xml;base64," + base64(svg);
}

}  // namespace annflim
