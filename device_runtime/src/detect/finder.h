#pragma once

#include <vector>

#include "align/cascade.h"
#include "align/face_list.h"
#include "detect/scanner.h"

namespace scr {

// Fits whose centres are this near, in box sides, are of one face.
constexpr float kSameFace = 0.35f;

// 0 asks for the default.
void check_min_size(float requested);

// Whether a pose is that face's own, or that of a part of it.
bool belongs_to(const Similarity& pose, const Similarity& face);

// Aligns from the candidate's box. If it is a face, the cascade holds its fit.
bool confirm(const Candidate& candidate, float min_size, const Detector& detector,
             const Frame& frame, Cascade& cascade);

// Finds the faces in a still picture. The model must outlive it.
class Finder {
 public:
  Finder(const Model& model, const Kernels& kernels);

  void find(const Picture& picture, float requested_size, Cascade& cascade, FaceList& faces);

 private:
  bool is_known(const Similarity& pose) const;

  const Detector& detector_;
  Scanner scanner_;
  std::vector<Similarity> found_;
};

}  // namespace scr
