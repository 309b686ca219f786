// Writes as raw floats all that aligning, finding and tracking make of some frames.
// Usage: print_faces MODEL FRAMES
#include "check.h"
#include "frames.h"

namespace {

void write_faces(const scr_aligner* aligner, int count) {
  for (int i = 0; i < count; ++i) {
    scr_face face{};
    face.struct_size = sizeof face;
    CHECK(scr_aligner_face(aligner, i, &face) == SCR_OK);
    std::fwrite(face.points, sizeof(scr_point), face.point_count, stdout);
    std::fwrite(face.expected_errors, sizeof(float), face.point_count, stdout);
    std::fwrite(&face.confidence, sizeof(float), 1, stdout);
    if (!face.pose) continue;
    std::fwrite(face.depths, sizeof(float), face.point_count, stdout);
    std::fwrite(face.visibility, sizeof(float), face.point_count, stdout);
    std::fwrite(face.pose, sizeof(scr_pose), 1, stdout);
    std::fwrite(face.measures, sizeof(float), face.measure_count, stdout);
  }
}

}  // namespace

int main(int, char** arguments) {
  scr_model* model;
  scr_aligner* aligner;
  scr_tracker* tracker;
  CHECK(!scr_model_load_file(arguments[1], &model) && !scr_aligner_create(model, &aligner) &&
        !scr_tracker_create(model, nullptr, &tracker));
  std::fputs(scr_kernel_target(), stderr);
  int tick = 0;
  for (const BoxedFrame& frame : read_frames(arguments[2])) {
    const scr_image image = frame.image();
    const scr_align_options options{sizeof options, 10};
    scr_face face{};
    face.struct_size = sizeof face;
    int32_t count;
    CHECK(scr_align(aligner, &image, frame.header.box, &options, &face) == SCR_OK);
    write_faces(aligner, 1);
    CHECK(scr_find(aligner, &image, nullptr, &count) == SCR_OK);
    write_faces(aligner, count);
    for (int repeat = 0; repeat < 2; ++repeat) {
      CHECK(scr_track(aligner, tracker, &image, tick++ / 32.0, &count) == SCR_OK);
      write_faces(aligner, count);
    }
  }
  scr_tracker_free(tracker);
  scr_aligner_free(aligner);
  scr_model_free(model);
}
