// A frame allocates nothing, depends on no earlier frame, and shares its model between threads.
// Usage: frame_test MODEL PHOTO, where PHOTO is 256x256 grey bytes that show one face.
#include <cstring>
#include <thread>

#include "fixtures.h"
#include "telemetry/recorder.h"

namespace {

thread_local long allocations = 0, failing_allocation = -1;

bool may_allocate() { return allocations++ != failing_allocation; }

constexpr int kSide = 256, kFrames = 24;

scr_box box_of(int frame) {
  const float corner = static_cast<float>(frame * 9 - 50),
              side = static_cast<float>(60 + frame * 11);
  return {corner, corner, corner + side, corner + side};
}

std::vector<scr_point> first_points(const scr_model* model, const scr_image& image, bool backward) {
  std::vector<scr_point> points(kFrames);
  scr_aligner* aligner;
  const long at_first = allocations;
  CHECK(scr_aligner_create(model, &aligner) == SCR_OK);
  const long when_ready = allocations;
  CHECK(when_ready > at_first);
  for (int i = 0; i < kFrames; ++i) {
    const int frame = backward ? kFrames - 1 - i : i;
    const scr_align_options options{sizeof options, static_cast<float>(frame * 15)};
    scr_face face{};
    face.struct_size = sizeof face;
    CHECK(scr_align(aligner, &image, box_of(frame), &options, &face) == SCR_OK);
    points[frame] = face.points[0];
  }
  CHECK(allocations == when_ready);
  scr_aligner_free(aligner);
  return points;
}

void test_finding_and_tracking(const scr_model* model, const Bytes& photo) {
  const Bytes dark(photo.size());
  scr_aligner* aligner;
  scr_tracker* tracker;
  CHECK(scr_aligner_create(model, &aligner) == SCR_OK &&
        scr_tracker_create(model, nullptr, &tracker) == SCR_OK);
  const long when_ready = allocations;
  scr_image image = grey_image(photo, kSide);
  int32_t count;
  CHECK(scr_find(aligner, &image, nullptr, &count) == SCR_OK && count == 1);
  for (int frame = 0; frame < 40; ++frame) {
    const bool is_dark = frame >= 10 && frame < 14;
    image = grey_image(is_dark ? dark : photo, kSide);
    CHECK(scr_track(aligner, tracker, &image, frame / 30.0, &count) == SCR_OK);
    CHECK(is_dark ? count == 0 : count == 1 || (frame >= 14 && frame < 18));
  }
  // Slivers and specks, every way up.
  const scr_find_options smallest{sizeof smallest, SCR_SMALLEST_FACE};
  for (int trial = 0; trial < 48; ++trial) {
    image.width = random_int(1, trial % 2 ? 20 : kSide);
    image.height = random_int(1, trial % 2 ? kSide : 20);
    image.rotation = trial / 2 % 4 * 90;
    image.mirrored = trial / 8 % 2;
    CHECK(scr_find(aligner, &image, &smallest, &count) == SCR_OK);
    CHECK(scr_track(aligner, tracker, &image, 0, &count) == SCR_OK);
  }
  CHECK(allocations == when_ready);
  scr_tracker_free(tracker);
  scr_aligner_free(aligner);
}

// Fails the call's first allocation, then its second, and so on until it has no more.
template <typename Call>
void check_survives_lack_of_memory(Call call) {
  scr_status status;
  long failures = 0;
  do {
    failing_allocation = allocations + failures++;
    status = call();
  } while (status == SCR_ERROR_MEMORY);
  failing_allocation = -1;
  CHECK(status == SCR_OK && failures > 1);
}

void test_no_exception_escapes(const char* path, const scr_model* other, const scr_image& image) {
  scr_model* model;
  scr_aligner* aligner;
  scr_tracker* tracker;
  int32_t count;
  scr_report report{};
  report.struct_size = sizeof report;
  const scr_batch_labels labels{sizeof labels, "face",  1,      "board", nullptr,
                                nullptr,       nullptr, "load", 0,       nullptr};
  const char* json;
  check_survives_lack_of_memory([&] { return scr_model_load_file(path, &model); });
  check_survives_lack_of_memory([&] { return scr_aligner_create(model, &aligner); });
  check_survives_lack_of_memory([&] { return scr_tracker_create(other, nullptr, &tracker); });
  check_survives_lack_of_memory([&] { return scr_track(aligner, tracker, &image, 0, &count); });
  check_survives_lack_of_memory([&] { return scr_report_batch(&report, &labels, &json); });
  CHECK(count == 1);
  scr_tracker_free(tracker);
  scr_aligner_free(aligner);
  scr_model_free(model);
}

}  // namespace

void* operator new(size_t size) {
  return may_allocate() ? std::malloc(size) : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

extern "C" void* __real_calloc(size_t count, size_t size);
extern "C" void* __wrap_calloc(size_t count, size_t size) {
  return may_allocate() ? __real_calloc(count, size) : nullptr;
}

int main(int, char** arguments) {
  scr_model* model;
  CHECK(scr_model_load_file(arguments[1], &model) == SCR_OK);
  const Bytes pixels = read_file(arguments[2]);
  test_finding_and_tracking(model, pixels);
  const scr_image image = grey_image(pixels, kSide);
  const std::vector<scr_point> expected = first_points(model, image, false);
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      CHECK(std::memcmp(first_points(model, image, true).data(), expected.data(),
                        kFrames * sizeof(scr_point)) == 0);
    });
  }
  for (std::thread& thread : threads) thread.join();
  test_no_exception_escapes(arguments[1], model, image);
  scr_model_free(model);

  CHECK(scr::Histogram::bucket_of(0) == 0);
  CHECK(scr::Histogram::bucket_of(1024) == 159 && scr::Histogram::bucket_of(1025) == 160);
  CHECK(scr::Histogram::bucket_of(~0ULL) == SCR_TIMING_BUCKETS - 1);
}
