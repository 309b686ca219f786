// A checksum shows that a file is whole. This shows that this build, on this processor, computes
// from it what the trainer's did.
#pragma once

#include <vector>

#include "model/model.h"

namespace scr {

// What each stage and each of the detector's tiers makes of a built-in pattern.
std::vector<float> answer_to_pattern(const Model& model);

// Passes for a model that has no stored answer.
void check_known_answer(const Model& model);

}  // namespace scr
