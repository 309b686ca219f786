#include "model/known_answer.h"

#include "align/cascade.h"
#include "detect/scanner.h"
#include "error.h"

namespace scr {
namespace {

// The pattern, the poses and the order of the answer are part of the file format.
constexpr int kPatternSide = 128;
constexpr Similarity kBoxPose{70.3f, 9.7f, {63.2f, 64.9f}};
constexpr Similarity kWindowPose{1.31f, 0, {1.4f, 0.7f}};
constexpr int kWindowCanvasSide = 96;
// In pixels of the pattern, or logits. Results are exact unless an app's compiler options change
// the rounding of floats, and that should not cost it its model.
constexpr float kTolerance = 0.1f;

// Rings, for gradients of every direction and many strengths.
std::vector<uint8_t> draw_pattern() {
  std::vector<uint8_t> pixels;
  for (int y = 0; y < kPatternSide; ++y) {
    for (int x = 0; x < kPatternSide; ++x) {
      const int phase = ((x - 51) * (x - 51) + (y - 70) * (y - 70)) / 3 % 400;
      pixels.push_back(static_cast<uint8_t>(20 + std::abs(phase - 200)));
    }
  }
  return pixels;
}

// Each stage starts afresh, so that a difference in one is not amplified by the next.
void add_stages(const Model& model, const Frame& pattern, std::vector<float>& answer) {
  Cascade cascade(model, chosen_kernels());
  for (const Stage& stage : model.stages) {
    cascade.start(kBoxPose);
    if (!cascade.warp_canvas(pattern, stage.view)) continue;
    cascade.describe(stage);
    cascade.regress(stage);
    for (const Point point : cascade.shape()) answer.insert(answer.end(), {point.x, point.y});
  }
  const Estimates& estimates = cascade.estimates();
  answer.push_back(estimates.confidence_logit);
  for (const std::vector<float>* values :
       {&estimates.depths, &estimates.visibility, &estimates.measures})
    answer.insert(answer.end(), values->begin(), values->end());
}

void add_tiers(const Detector& detector, const Frame& pattern, std::vector<float>& answer) {
  Canvas canvas(kWindowCanvasSide, chosen_kernels());
  NetworkScratch scratch(detector.tiers);
  canvas.draw(pattern, Pixels::kNew, kWindowPose, {1, 1}, kWindowCanvasSide, kWindowCanvasSide);
  for (const Tier& tier : detector.tiers) {
    const Point centre{kWindowCanvasSide / 2, kWindowCanvasSide / 2};
    answer.push_back(run_tier(tier, canvas.whole_map(), centre, scratch, chosen_kernels())[0]);
  }
}

}  // namespace

std::vector<float> answer_to_pattern(const Model& model) {
  const std::vector<uint8_t> pixels = draw_pattern();
  const Frame pattern{pixels.data(), kPatternSide, kPatternSide, kPatternSide};
  std::vector<float> answer;
  add_stages(model, pattern, answer);
  add_tiers(model.detector, pattern, answer);
  return answer;
}

void check_known_answer(const Model& model) {
  const std::vector<float>& known = model.known_answer;
  if (known.empty()) return;
  const std::vector<float> answer = answer_to_pattern(model);
  const auto agree = [](float a, float b) { return std::fabs(a - b) <= kTolerance; };
  if (!std::equal(answer.begin(), answer.end(), known.begin(), known.end(), agree)) {
    fail(SCR_ERROR_MODEL_CORRUPT, "the model fails its known-answer check, with the %s kernels",
         chosen_kernels().name);
  }
}

}  // namespace scr
