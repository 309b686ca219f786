#include "detect/finder.h"

#include <numeric>

#include "error.h"

namespace scr {
namespace {

// 24 pixels up to 640x480, and then the same number of windows in any picture, up to 64 pixels.
float default_min_size(const Frame& frame) {
  const float area = static_cast<float>(frame.width) * static_cast<float>(frame.height);
  return std::clamp(24 * std::sqrt(area / (640 * 480)), 24.0f, 64.0f);
}

// Lattices and prints pass for faces that are mostly covered, so those need more evidence.
float threshold_for(const Estimates& estimates, float threshold) {
  constexpr float kEnoughInSight = 0.6f, kLeastInSight = 0.1f;
  const std::vector<float>& visibility = estimates.visibility;
  if (visibility.empty()) return threshold;
  const float in_sight = std::accumulate(visibility.begin(), visibility.end(), 0.0f) /
                         static_cast<float>(visibility.size());
  return threshold * kEnoughInSight / std::clamp(in_sight, kLeastInSight, kEnoughInSight);
}

}  // namespace

void check_min_size(float requested) {
  if (requested != 0 && !(requested >= SCR_SMALLEST_FACE && requested <= SCR_MAX_IMAGE_SIDE)) {
    fail(SCR_ERROR_ARGUMENT, "min_size is %g, not from %d to %d pixels", requested,
         SCR_SMALLEST_FACE, SCR_MAX_IMAGE_SIDE);
  }
}

bool belongs_to(const Similarity& pose, const Similarity& face) {
  // An eye, a beard or a cheek. A small face behind a large one shows only beyond its outline.
  constexpr float kPartSize = 0.55f, kPartReach = 0.45f;
  return coincide(face, pose, kSameFace) ||
         (pose.scale() < kPartSize * face.scale() &&
          distance(pose.shift, face.shift) < kPartReach * face.scale());
}

bool confirm(const Candidate& candidate, float min_size, const Detector& detector,
             const Frame& frame, Cascade& cascade) {
  // Detectors differ by about this much in how they size the same face.
  constexpr float kSizeTolerance = 0.8f;
  cascade.align(frame, candidate.pose);
  const Similarity fit = cascade.pose();
  const float presence = cascade.estimates().presence_logit;
  // A fit that has wandered off says nothing about the window that the logit is for.
  return presence >= detector.least_presence &&
         candidate.logit + presence >= threshold_for(cascade.estimates(), detector.threshold) &&
         coincide(candidate.pose, fit, kSameFace) && fit.scale() >= kSizeTolerance * min_size;
}

Finder::Finder(const Model& model, const Kernels& kernels)
    : detector_(model.detector), scanner_(model.detector, kernels) {
  found_.reserve(SCR_MAX_FACES);
}

bool Finder::is_known(const Similarity& pose) const {
  return std::any_of(found_.begin(), found_.end(),
                     [&](const Similarity& face) { return belongs_to(pose, face); });
}

void Finder::find(const Picture& picture, float requested_size, Cascade& cascade, FaceList& faces) {
  check_min_size(requested_size);
  const float min_size = requested_size != 0 ? requested_size : default_min_size(picture.frame());
  found_.clear();
  scanner_.begin(picture, min_size);
  while (!scanner_.is_done() && found_.size() < SCR_MAX_FACES) {
    scanner_.step(picture);
    if (!scanner_.is_done() && !(scanner_.is_between_tiles() && scanner_.is_crowded())) continue;
    while (scanner_.has_candidates() && found_.size() < SCR_MAX_FACES) {
      const Candidate best = scanner_.take_best();
      if (is_known(best.pose) || !confirm(best, min_size, detector_, picture.frame(), cascade))
        continue;
      const Similarity pose = cascade.pose();
      if (is_known(pose)) continue;
      found_.push_back(pose);
      faces.add(picture, cascade.shape(), cascade.estimates(), picture.box_of(pose));
    }
  }
  faces.sort([](const scr_face& a, const scr_face& b) {
    return a.box.right - a.box.left > b.box.right - b.box.left;
  });
}

}  // namespace scr
