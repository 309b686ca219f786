#pragma once

#include <cmath>

#include "fixtures.h"

// libFuzzer's entry. It returns 0, or ends the program.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

// Repairs the file's size and checksum, so that the parser meets whatever else is wrong with it.
// It must be refused, or work without touching memory that is not its own.
bool loads_and_works(Bytes file);

inline void check_faces(const scr_aligner* aligner, int count) {
  for (int index = 0; index < count; ++index) {
    scr_face face{};
    face.struct_size = sizeof face;
    CHECK(scr_aligner_face(aligner, index, &face) == SCR_OK);
    for (int i = 0; i < face.point_count; ++i)
      CHECK(std::isfinite(face.points[i].x) && std::isfinite(face.points[i].y) &&
            face.expected_errors[i] >= 0);
    CHECK(face.confidence >= 0 && face.confidence <= 1);
    for (int i = 0; i < face.point_count; ++i) {
      CHECK(!face.depths || std::isfinite(face.depths[i]));
      CHECK(!face.visibility || (face.visibility[i] >= 0 && face.visibility[i] <= 1));
    }
    CHECK(!face.pose || std::isfinite(face.pose->yaw + face.pose->pitch + face.pose->roll));
    for (int i = 0; i < face.measure_count; ++i) CHECK(!std::isinf(face.measures[i]));
  }
}
