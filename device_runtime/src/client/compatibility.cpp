#include "client/compatibility.h"

#include <algorithm>
#include <vector>

#include "client/text.h"
#include "loaded_model.h"

namespace scr {
namespace {

// Outputs and names, as a message would call them.
std::vector<std::string> offered_by(const Model& model) {
  std::vector<std::string> offered;
  if (!model.detector.tiers.empty()) offered.push_back("detector");
  if (model.has(Head::kDepths)) offered.push_back("depths");
  if (model.has(Head::kVisibility)) offered.push_back("visibility");
  if (model.has(Head::kDepths) && !model.scheme.pose_weights.empty()) offered.push_back("pose");

  const auto add = [&](const char* kind, const auto& items) {
    for (const auto& item : items) offered.push_back(formatted("%s %s", kind, item.name));
  };
  add("point", model.scheme.points);
  add("group", model.scheme.groups);
  add("measure", model.scheme.measures);
  add("crop template", model.scheme.crop_templates);
  return offered;
}

}  // namespace

std::string swap_objection(const scr_model* first, const scr_model* next) {
  const int32_t points = scr_model_point_count(first), next_points = scr_model_point_count(next);
  if (points != next_points)
    return formatted("it has %d points, and the program began with %d", next_points, points);
  const std::vector<std::string> offered = offered_by(*next->shared);
  for (const std::string& needed : offered_by(*first->shared)) {
    if (std::find(offered.begin(), offered.end(), needed) == offered.end())
      return formatted("it lacks the %s that the program began with", needed.c_str());
  }
  return "";
}

}  // namespace scr
