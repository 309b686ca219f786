#include "client/compatibility.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "client/text.h"
#include "error.h"

namespace scr {
namespace {

void check(scr_status status) {
  if (status) throw last_error;
}

// Outputs and names, as a message would call them.
std::vector<std::string> offered_by(const scr_model* model) {
  std::vector<std::string> offered;
  if (scr_model_has_detector(model)) offered.push_back("detector");

  // A face, even of one black pixel, shows which outputs the model has.
  scr_aligner* aligner;
  check(scr_aligner_create(model, &aligner));
  const std::unique_ptr<scr_aligner, decltype(&scr_aligner_free)> owner(aligner, scr_aligner_free);
  const uint8_t pixel = 0;
  const scr_image image{sizeof image, &pixel, 1, 1, 1, 1, SCR_FORMAT_GREY, 0, 0, 0, 0};
  scr_face face{};
  face.struct_size = sizeof face;
  check(scr_align(aligner, &image, {-32, -32, 32, 32}, nullptr, &face));
  if (face.depths) offered.push_back("depths");
  if (face.visibility) offered.push_back("visibility");
  if (face.pose) offered.push_back("pose");

  scr_scheme scheme{};
  scheme.struct_size = sizeof scheme;
  check(scr_model_scheme(model, &scheme));
  const auto add = [&](const char* kind, const auto* items, int32_t count) {
    for (int32_t i = 0; i < count; ++i) offered.push_back(formatted("%s %s", kind, items[i].name));
  };
  add("point", scheme.points, scheme.point_count);
  add("group", scheme.groups, scheme.group_count);
  add("measure", scheme.measures, scheme.measure_count);
  add("crop template", scheme.crop_templates, scheme.crop_template_count);
  return offered;
}

}  // namespace

std::string swap_objection(const scr_model* first, const scr_model* next) {
  const int32_t points = scr_model_point_count(first), next_points = scr_model_point_count(next);
  if (points != next_points)
    return formatted("it has %d points, and the program began with %d", next_points, points);
  const std::vector<std::string> offered = offered_by(next);
  for (const std::string& needed : offered_by(first)) {
    if (std::find(offered.begin(), offered.end(), needed) == offered.end())
      return formatted("it lacks the %s that the program began with", needed.c_str());
  }
  return "";
}

}  // namespace scr
