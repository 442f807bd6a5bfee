#include "deploy/render/html_page.h"

#include <fmt/format.h>

#include <set>

#include "deploy/render/markup.h"

namespace annflim {
namespace {

constexpr std::string_view kStyle = R"(
body{font:15px/1.5 system-ui,sans-serif;color:#1e1e1e;background:#fff;margin:0}main{max-width:1120px;margin:auto;padding:16px 24px 48px}
h1{font-size:24px;overflow-wrap:anywhere}h2{font-size:19px;margin-top:36px;border-bottom:1px solid #ccc}p,ul{max-width:62em}li{margin:4px 0}
.good,.bad{font-size:17px;padding:12px 16px;border-left:6px solid #009e73;background:#e9f7f2}.bad{border-color:#d55e00;background:#fcefe6}
table{border-collapse:collapse;margin:12px 0}td,th{padding:3px 12px;text-align:right;border-bottom:1px solid #ddd}
td:first-child,th:first-child{text-align:left}pre{font-size:13px;background:#f5f5f5;padding:12px;overflow-x:auto}
.row{display:flex;flex-wrap:wrap;gap:4px}.row svg{width:368px;max-width:100%}.row img{width:552px;max-width:100%;align-self:start}
.legend span{margin-right:18px;white-space:nowrap}.legend i{display:inline-block;width:24px;margin-right:6px;vertical-align:middle})";

}  // namespace

HtmlPage::HtmlPage(std::string_view title)
    : html_(fmt::format(
          R"(<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
          "<title>{0}</title><style>{1}</style></head><body><main><h1>{0}</h1>\n",
          escaped(title), kStyle)) {}

void HtmlPage::element(std::string_view tag, std::string_view text) {
  html_ += fmt::format("<{0}>{1}</{0}>\n", tag, escaped(text));
}
void HtmlPage::heading(std::string_view text) { element("h2", text); }
void HtmlPage::paragraph(std::string_view text) { element("p", text); }
void HtmlPage::preformatted(std::string_view text) { element("pre", text); }

void HtmlPage::banner(std::string_view text, bool is_good) {
  html_ += fmt::format("<p class=\"{}\">{}</p>\n", is_good ? "good" : "bad", escaped(text));
}

void HtmlPage::bullets(std::span<const std::string> items) {
  html_ += "<ul>";
  for (const std::string& item : items) element("li", item);
  html_ += "</ul>";
}

void HtmlPage::table(const std::vector<std::vector<std::string>>& rows) {
  html_ += "<table>";
  for (const std::vector<std::string>& row : rows) {
    html_ += "<tr>";
    for (const std::string& cell : row) element(&row == rows.data() ? "th" : "td", cell);
    html_ += "</tr>";
  }
  html_ += "</table>";
}

void HtmlPage::plots(std::span<const Plot> plots) {
  std::set<std::string> named{""};
  html_ += R"(<div class="legend">)";
  for (const Plot& plot : plots) {
    for (const Series& series : plot.series) {
      if (!named.insert(series.name).second) continue;
      html_ += fmt::format(R"(<span><i style="border-top:3px {} {}"></i>{}</span> )",
                           series.stroke.dashed ? "dashed"
                           : series.has_line    ? "solid"
                                                : "dotted",
                           css(series.stroke.colour), escaped(series.name));
    }
  }
  html_ += R"(</div><div class="row">)";
  for (const Plot& plot : plots) html_ += to_svg(plot, 368, 260);
  html_ += "</div>";
}

void HtmlPage::pictures(std::span<const Canvas> pictures) {
  html_ += R"(<div class="row">)";
  for (const Canvas& picture : pictures) html_ += fmt::format(R"(<img alt="a map" src="{}">)", data_url(picture));
  html_ += "</div>";
}

}  // namespace annflim
