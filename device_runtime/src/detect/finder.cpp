#include "detect/finder.h"

#include "error.h"

namespace scr {

void check_min_size(float requested) {
  if (requested != 0 && !(requested >= SCR_SMALLEST_FACE && requested <= SCR_MAX_IMAGE_SIDE)) {
    fail(SCR_ERROR_ARGUMENT, "min_size is %g, not from %d to %d pixels", requested,
         SCR_SMALLEST_FACE, SCR_MAX_IMAGE_SIDE);
  }
}

float smallest_face(float requested, const Picture& picture, float default_share) {
  check_min_size(requested);
  const int shorter_side = std::min(picture.frame().width, picture.frame().height);
  return requested != 0 ? requested
                        : std::max(40.0f, default_share * static_cast<float>(shorter_side));
}

bool confirm(const Candidate& candidate, float min_size, const Detector& detector,
             const Frame& frame, Cascade& cascade) {
  // Detectors differ by about this much in how they size the same face.
  constexpr float kSizeTolerance = 0.8f;
  cascade.align(frame, candidate.pose);
  const Similarity fit = cascade.pose();
  // A fit that has wandered off says nothing about the window that the logit is for.
  return candidate.logit + cascade.confidence_logit() >= detector.threshold &&
         coincide(candidate.pose, fit, kSameFace) && fit.scale() >= kSizeTolerance * min_size;
}

Finder::Finder(const Model& model, const Kernels& kernels)
    : detector_(model.detector), scanner_(model.detector, kernels) {
  found_.reserve(SCR_MAX_FACES);
}

bool Finder::is_known(const Similarity& pose) const {
  return std::any_of(found_.begin(), found_.end(),
                     [&](const Similarity& face) { return coincide(face, pose, kSameFace); });
}

void Finder::find(const Picture& picture, float requested_size, Cascade& cascade, FaceList& faces) {
  const float min_size = smallest_face(requested_size, picture, 1.0f / 20);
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
      faces.add(picture, cascade.shape(), cascade.expected_errors(), cascade.confidence(),
                picture.box_of(pose));
    }
  }
  faces.sort([](const scr_face& a, const scr_face& b) {
    return a.box.right - a.box.left > b.box.right - b.box.left;
  });
}

}  // namespace scr
