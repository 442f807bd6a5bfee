#include "deploy/render/html_page.h"
#include "deploy/render/markup.h"

#include <inja/inja.hpp>
#include <set>

namespace annflim {
namespace embedded {
std::string_view page_template();
}
namespace {

using inja::json;

/// inja's own escaping is for all or for nothing, and a plot is markup.
void escape_texts(json& data) {
  if (data.is_string()) data = inja::htmlescape(printable(data.get<std::string>()));
  if (!data.is_structured()) return;
  for (auto item = data.begin(); item != data.end(); ++item) {
    if (data.is_array() || item.key() != "svg") escape_texts(*item);
  }
}

/// A page needs no namespaces, and is plainly self-contained without their addresses.
std::string as_element(std::string svg) {
  const size_t first = svg.find(" xmlns");
  return svg.erase(first, svg.find(" width=") - first);
}

}  // namespace

struct HtmlPage::Content {
  json data;

  void add(const char* kind, json block) {
    block["kind"] = kind;
    data["blocks"].push_back(std::move(block));
  }
  void add_text(const char* tag, std::string_view text) { add("text", {{"tag", tag}, {"text", text}}); }
};

HtmlPage::HtmlPage(std::string_view title) : content_(std::make_unique<Content>()) {
  content_->data = {{"title", title}, {"blocks", json::array()}, {"is_folded", false}};
}
HtmlPage::~HtmlPage() = default;

void HtmlPage::heading(std::string_view text) { content_->add_text("h2", text); }
void HtmlPage::subheading(std::string_view text) { content_->add_text("h3", text); }
void HtmlPage::paragraph(std::string_view text) { content_->add_text("p", text); }
void HtmlPage::preformatted(std::string_view text) { content_->add_text("pre", text); }
void HtmlPage::banner(std::string_view text, bool is_good) {
  content_->add("banner", {{"text", text}, {"is_good", is_good}});
}

void HtmlPage::bullets(std::span<const std::string> items) {
  content_->add("bullets", {{"items", std::vector(items.begin(), items.end())}});
}

void HtmlPage::table(const std::vector<std::vector<std::string>>& rows) {
  content_->add("table", {{"headings", rows[0]}, {"rows", std::vector(rows.begin() + 1, rows.end())}});
}

void HtmlPage::plots(std::span<const Plot> plots) {
  json block{{"legend", json::array()}, {"plots", json::array()}};
  std::set<std::string> named{""};
  for (const Plot& plot : plots) {
    block["plots"].push_back({{"svg", as_element(picture_of(plot, 368, 260, 13).to_svg())}});
    for (const Series& series : plot.series) {
      if (!named.insert(series.name).second) continue;
      const char* line = series.stroke.dashed ? "dashed" : series.has_line ? "solid" : "dotted";
      block["legend"].push_back({{"name", series.name}, {"line", line}, {"colour", css(series.stroke.colour)}});
    }
  }
  content_->add("plots", std::move(block));
}

void HtmlPage::pictures(std::span<const NamedPicture> pictures, double width) {
  json items = json::array();
  for (const auto& [name, picture] : pictures)
    items.push_back({{"caption", name}, {"url", png_url(picture)}, {"width", width}});
  content_->add("pictures", {{"pictures", std::move(items)}});
}

void HtmlPage::figures(std::span<const NamedPicture> figures) {
  json items = json::array();
  for (const auto& [name, picture] : figures) {
    const std::string svg = picture.to_svg();
    items.push_back({{"name", name},
                     {"svg", as_element(svg)},
                     {"svg_url", data_url("image/svg+xml", svg)},
                     {"png_url", png_url(picture)},
                     {"width", std::round(0.62 * picture.width)}});
  }
  content_->add("figures", {{"figures", std::move(items)}});
}

void HtmlPage::fold(std::string_view title) {
  content_->add("fold", {{"text", title}, {"ends_one", content_->data["is_folded"]}});
  content_->data["is_folded"] = true;
}

std::string HtmlPage::html() const {
  json data = content_->data;
  escape_texts(data);
  return inja::render(embedded::page_template(), data);
}

}  // namespace annflim
