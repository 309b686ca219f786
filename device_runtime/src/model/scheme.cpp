#include "model/scheme.h"

namespace scr {
namespace {

constexpr int kMaxParts = 2000, kMaxNameBytes = 512;

const char* read_name(Reader& section) {
  const std::string_view name = section.text(section.integer("a name's size", 4, kMaxNameBytes, 4));
  if (name.back() != '\0') corrupt("a name does not end");
  return name.data();
}

// Sections start on a multiple of 64, and every field here is a multiple of 4 bytes.
scr_part read_points(Reader& section, int point_count, const char* name = nullptr) {
  const int count = section.integer("a part's size", 1, point_count);
  const auto* const points = reinterpret_cast<const int32_t*>(section.bytes(0));
  for (int i = 0; i < count; ++i) section.integer("a part's point", 0, point_count - 1);
  return {name, points, count};
}

std::vector<scr_part> read_parts(Reader& section, int point_count, int most) {
  std::vector<scr_part> parts(section.integer("a count of names", 0, most));
  for (scr_part& part : parts) part = read_points(section, point_count, read_name(section));
  return parts;
}

}  // namespace

Scheme read_scheme(Reader section, int point_count) {
  Scheme scheme;
  scheme.points = read_parts(section, point_count, kMaxParts);
  scheme.groups = read_parts(section, point_count, kMaxParts);
  scheme.measures = read_parts(section, point_count, kMaxMeasures);
  for (size_t i = 0; i < scheme.measures.size(); ++i) {
    const float least = section.real("a measure's least");
    scheme.measure_ranges.push_back({least, section.real("a measure's most", least)});
  }
  scheme.anchors.resize(section.integer("the count of crop templates", 0, kMaxCropTemplates));
  for (std::vector<scr_anchor>& anchors : scheme.anchors) {
    const char* const name = read_name(section);
    const int count = section.integer("a count of anchors", 2, kMaxParts);
    for (int i = 0; i < count; ++i) {
      const scr_part part = read_points(section, point_count);
      const float x = section.real("an anchor");
      anchors.push_back({part.points, part.point_count, {x, section.real("an anchor")}});
    }
    scheme.crop_templates.push_back({name, anchors.data(), count});
  }
  scheme.pose_weights.resize(
      section.integer("the count of pose weights", 0, 3 * point_count, 3 * point_count));
  for (float& weight : scheme.pose_weights) weight = section.real("a pose weight");
  return scheme;
}

}  // namespace scr
