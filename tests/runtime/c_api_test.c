/* Proves that the header is C, and that bad arguments get a status. Usage: c_api_test MODEL */
#include <string.h>

#include "check.h"
#include "scralign.h"

#define CHECK_REFUSED(call, cause) \
  CHECK((call) == SCR_ERROR_ARGUMENT && strstr(scr_last_error(), cause))

static uint8_t pixels[64 * 48];

static void test_bad_arguments(scr_aligner* aligner, scr_image good, scr_box box) {
  scr_face face = {sizeof face}, unsized = {0};
  scr_image image = good;
  CHECK_REFUSED(scr_align(NULL, &good, box, NULL, &face), "`aligner` is NULL");
  CHECK_REFUSED(scr_align(aligner, NULL, box, NULL, &face), "`image` is NULL");
  CHECK_REFUSED(scr_align(aligner, &good, box, NULL, &unsized), "struct_size");
  image.size -= 1;
  CHECK_REFUSED(scr_align(aligner, &image, box, NULL, &face), "too few");
  image = good;
  image.row_stride = PTRDIFF_MIN;
  CHECK_REFUSED(scr_align(aligner, &image, box, NULL, &face), "too few");
  image = good;
  image.format = SCR_FORMAT_RGB;
  CHECK_REFUSED(scr_align(aligner, &image, box, NULL, &face), "row stride");
  image = good;
  image.rotation = 45;
  CHECK_REFUSED(scr_align(aligner, &image, box, NULL, &face), "rotation");
  image.format = 99;
  CHECK_REFUSED(scr_align(aligner, &image, box, NULL, &face), "format 99");
  image = good;
  image.width = SCR_MAX_IMAGE_SIDE + 1;
  CHECK_REFUSED(scr_align(aligner, &image, box, NULL, &face), "each side");
}

static void test_finding_nothing(scr_aligner* aligner, scr_tracker* tracker, scr_tracker* foreign,
                                 scr_image image) {
  scr_face face = {sizeof face};
  int32_t count = -1;
  CHECK(scr_find(aligner, &image, NULL, &count) == SCR_OK && count == 0);
  CHECK(scr_track(aligner, tracker, &image, 0, &count) == SCR_OK && count == 0);
  CHECK_REFUSED(scr_aligner_face(aligner, 0, &face), "no face 0");
  CHECK(scr_track(aligner, foreign, &image, 0, &count) == SCR_OK && count == 0);
}

static void test_batches(scr_aligner* aligner, scr_image image, scr_box box) {
  scr_report report = {sizeof report};
  scr_batch_labels labels = {sizeof labels, "face", 3, "a \"board\""};
  scr_face face = {sizeof face};
  const char* json = "";
  CHECK(scr_report_batch(&report, &labels, &json) == SCR_OK && !json);
  CHECK(scr_align(aligner, &image, box, NULL, &face) == SCR_OK);
  CHECK(scr_aligner_take_report(aligner, &report) == SCR_OK && report.load_ns > 0);
  CHECK(scr_report_batch(&report, &labels, &json) == SCR_OK);
  CHECK(strstr(json, "\"device_type\":\"a \\\"board\\\"\"") && strstr(json, scr_version()));
  labels.device_type = "two\nlines";
  CHECK_REFUSED(scr_report_batch(&report, &labels, &json), "`device_type` holds a control");
  labels.model = NULL;
  CHECK_REFUSED(scr_report_batch(&report, &labels, &json), "`model` has 0 characters");
}

int main(int count, char** arguments) {
  scr_model* model;
  scr_aligner* aligner;
  scr_tracker *tracker, *foreign;
  scr_image image = {sizeof image, pixels, sizeof pixels, 64, 48, 64, SCR_FORMAT_GREY};
  scr_box box = {10, 5, 50, 45};
  scr_face face = {sizeof face};
  scr_timings timings = {0};
  uint64_t frames = 0;

  CHECK(count == 2);
  CHECK(scr_model_load_file("no such file", &model) == SCR_ERROR_FILE && !model);
  CHECK(scr_model_load_buffer("SCRM\77\0\0\0........", 16, &model) == SCR_ERROR_MODEL_TOO_NEW);
  CHECK(scr_model_load_file(arguments[1], &model) == SCR_OK);
  CHECK(strstr(scr_model_metadata(model), "\"scheme\""));
  CHECK(scr_aligner_create(model, &aligner) == SCR_OK);
  CHECK(scr_tracker_create(model, NULL, &tracker) == SCR_OK);
  scr_model_free(model);
  CHECK(scr_model_load_file(arguments[1], &model) == SCR_OK);
  CHECK(scr_tracker_create(model, NULL, &foreign) == SCR_OK);
  scr_model_free(model);

  CHECK(scr_align(aligner, &image, box, NULL, &face) == SCR_OK);
  CHECK(face.point_count == 68 && face.confidence < 0.5f && face.expected_errors[67] > 0);
  test_bad_arguments(aligner, image, box);
  test_finding_nothing(aligner, tracker, foreign, image);

  scr_aligner_take_timings(aligner, &timings);
  for (int i = 0; i < SCR_TIMING_BUCKETS; ++i) frames += timings.buckets[i];
  CHECK(frames == 4 && timings.total_ns > 0);
  test_batches(aligner, image, box);
  scr_tracker_free(tracker);
  scr_tracker_free(foreign);
  scr_aligner_free(aligner);
  return 0;
}
