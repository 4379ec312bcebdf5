// Writes SVG. All text and every attribute's value is escaped, whoever it comes from.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace uma::tools {

struct Box {
  double x;
  double y;
  double width;
  double height;

  double middle() const { return y + height / 2; }
};

// A list of shapes; later ones are drawn on top. A `title` is shown when a reader points at one.
class Svg {
 public:
  struct Attribute {
    Attribute(const char* key, std::string_view text);
    Attribute(const char* key, double number);

    std::string markup;
  };
  using Attributes = std::initializer_list<Attribute>;

  void rect(const Box& box, Attributes attributes, std::string_view title = {});
  void circle(double x, double y, double radius, Attributes attributes);
  void path(std::string_view steps, Attributes attributes, std::string_view title = {});
  void polyline(std::string_view points, Attributes attributes);
  void text(double x, double y, std::string_view words, Attributes attributes = {});
  void group(const Svg& shapes, Attributes attributes = {});

  bool empty() const { return markup_.empty(); }
  // An <svg> element that shows `view`, for a page or for a file of its own.
  std::string finish(const Box& view, Attributes attributes) const;

 private:
  void add(const char* tag, Attributes place, Attributes attributes, std::string_view inside);

  std::string markup_;
};

}  // namespace uma::tools
