#include "cascade.h"

namespace scr {
namespace {

// Image pixels for each canvas pixel, and image coordinates, that the warp's integers can hold.
constexpr float kMinStep = 1e-4f, kMaxStep = 2e4f, kMaxShift = 1e8f;

// exp(x) as (1 + x / 1024)^1024, within 1% for |x| under 4.5. libm's differs between systems.
float exponential(float x) {
  float power = 1 + std::clamp(x, -20.0f, 20.0f) / 1024;
  for (int i = 0; i < 10; ++i) power *= power;
  return power;
}

uint8_t encode_offset(float steps) {
  return static_cast<uint8_t>(std::clamp(steps + 64.5f, 0.0f, float{kMaxActivation}));
}

}  // namespace

Cascade::Cascade(const Model& model, const Kernels& kernels)
    : model_(model),
      kernels_(kernels),
      canvas_(model, kernels),
      shape_(model.mean_shape),
      canvas_shape_(model.mean_shape),
      expected_errors_(model.mean_shape.size()) {
  int tape_size = 0, result_count = 0;
  for (const Stage& stage : model.stages) {
    tape_size = std::max(tape_size, stage.tape_size);
    result_count = std::max(result_count, stage.result_count);
  }
  tape_ = Buffer(tape_size);
  results_.resize(result_count);
}

void Cascade::align(const Frame& frame, const Similarity& box_to_image) {
  start(box_to_image);
  for (const Stage& stage : model_.stages) {
    if (!stage.reuses_canvas && !look(frame, stage.view)) return;
    describe(stage);
    regress(stage);
  }
}

void Cascade::start(const Similarity& box_to_image) {
  std::transform(model_.mean_shape.begin(), model_.mean_shape.end(), shape_.begin(), box_to_image);
  std::fill(expected_errors_.begin(), expected_errors_.end(),
            std::sqrt(box_to_image.squared_scale()));
  confidence_ = 0;
}

bool Cascade::look(const Frame& frame, const View& view) {
  canvas_to_image_ = fit_similarity(model_.mean_shape.data(), shape_.data(), model_.point_count())
                         .after(view.box_to_canvas.inverse());
  const float step = std::sqrt(canvas_to_image_.squared_scale());
  const Point shift = canvas_to_image_.shift;
  if (!(step > kMinStep && step < kMaxStep && std::fabs(shift.x) + std::fabs(shift.y) < kMaxShift))
    return false;
  canvas_.draw(frame, canvas_to_image_, view);
  return true;
}

void Cascade::describe(const Stage& stage) {
  std::transform(shape_.begin(), shape_.end(), canvas_shape_.begin(), canvas_to_image_.inverse());
  uint8_t* descriptor = tape_.data();
  for (const Probe& probe : stage.probes) {
    canvas_.describe(canvas_shape_[probe.point], static_cast<int>(probe.level), descriptor);
    descriptor += kDescriptorBytes;
  }
  uint8_t* code = tape_.data() + stage.shape_code;
  for (size_t i = 0; i < shape_.size(); ++i) {
    const Point mean = stage.view.box_to_canvas(model_.mean_shape[i]);
    *code++ = encode_offset((canvas_shape_[i].x - mean.x) * stage.shape_gain);
    *code++ = encode_offset((canvas_shape_[i].y - mean.y) * stage.shape_gain);
  }
}

void Cascade::regress(const Stage& stage) {
  for (const Block& block : stage.blocks) kernels_.run_block(block, tape_.data(), results_.data());
  constexpr float kMaxMove = kMaxCanvasSide;
  for (size_t i = 0; i < shape_.size(); ++i) {
    shape_[i] = canvas_to_image_(
        {canvas_shape_[i].x + std::clamp(results_[2 * i], -kMaxMove, kMaxMove),
         canvas_shape_[i].y + std::clamp(results_[2 * i + 1], -kMaxMove, kMaxMove)});
  }
  if (stage.quality) judge(results_.data() + stage.quality);
}

void Cascade::judge(const float* quality) {
  confidence_ = 1 / (1 + exponential(-quality[0]));
  const float step = std::sqrt(canvas_to_image_.squared_scale());
  for (size_t i = 0; i < shape_.size(); ++i)
    expected_errors_[i] = step * exponential(quality[1 + i]);
}

}  // namespace scr
