// Markup is made only in add(), from attributes and text that are escaped already.
#include "tools/text/svg.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "tools/text/text.h"

namespace uma::tools {
namespace {

// A hundredth of a pixel is finer than a screen shows.
double to_hundredths(double number) { return std::round(number * 100) / 100; }

std::string title_element(std::string_view title) {
  return title.empty() ? "" : "<title>" + html(title) + "</title>";
}

}  // namespace

Svg::Attribute::Attribute(const char* key, std::string_view text)
    : markup(fmt::format(R"( {}="{}")", key, html(text, std::string::npos))) {}

Svg::Attribute::Attribute(const char* key, double number)
    : markup(fmt::format(R"( {}="{}")", key, to_hundredths(number))) {}

void Svg::rect(const Box& box, Attributes attributes, std::string_view title) {
  add("rect", {{"x", box.x}, {"y", box.y}, {"width", box.width}, {"height", box.height}},
      attributes, title_element(title));
}

void Svg::circle(double x, double y, double radius, Attributes attributes) {
  add("circle", {{"cx", x}, {"cy", y}, {"r", radius}}, attributes, {});
}

void Svg::path(std::string_view steps, Attributes attributes, std::string_view title) {
  add("path", {{"d", steps}}, attributes, title_element(title));
}

void Svg::polyline(std::string_view points, Attributes attributes) {
  add("polyline", {{"points", points}}, attributes, {});
}

void Svg::text(double x, double y, std::string_view words, Attributes attributes) {
  if (!words.empty()) add("text", {{"x", x}, {"y", y}}, attributes, html(words));
}

void Svg::group(const Svg& shapes, Attributes attributes) {
  add("g", {}, attributes, shapes.markup_);
}

std::string Svg::finish(const Box& view, Attributes attributes) const {
  const std::string box =
      fmt::format("{:g} {:g} {:g} {:g}", view.x, view.y, view.width, view.height);
  Svg outer;
  outer.add("svg", {{"viewBox", box}, {"role", "img"}}, attributes, markup_);
  return std::move(outer.markup_);
}

void Svg::add(const char* tag, Attributes place, Attributes attributes, std::string_view inside) {
  markup_.append("<").append(tag);
  for (const Attributes& list : {place, attributes}) {
    for (const Attribute& attribute : list) markup_ += attribute.markup;
  }
  markup_ += inside.empty() ? "/>" : fmt::format(">{}</{}>", inside, tag);
}

}  // namespace uma::tools
