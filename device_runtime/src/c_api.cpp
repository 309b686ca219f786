#include <chrono>
#include <exception>
#include <memory>

#include "cascade.h"
#include "error.h"
#include "input.h"
#include "scralign.h"
#include "timings.h"

struct scr_model {
  std::shared_ptr<const scr::Model> shared;
};

struct scr_aligner {
  explicit scr_aligner(const scr_model& source)
      : model(source.shared), cascade(*model, scr::chosen_kernels()) {}

  std::shared_ptr<const scr::Model> model;
  scr::Cascade cascade;
  scr::Timings timings;
};

namespace {

thread_local scr::Error last_error;

template <typename Work>
scr_status guarded(Work work) noexcept {
  try {
    work();
    return SCR_OK;
  } catch (const scr::Error& error) {
    last_error = error;
  } catch (const std::exception&) {
    // The standard library is only asked for memory.
    last_error = {SCR_ERROR_MEMORY, "out of memory"};
  }
  return last_error.status;
}

template <typename T>
T& required(T* pointer, const char* name) {
  if (!pointer) scr::fail(SCR_ERROR_ARGUMENT, "`%s` is NULL", name);
  return *pointer;
}

template <typename T>
T& required_struct(T* pointer, const char* name) {
  if (required(pointer, name).struct_size < sizeof(T)) {
    scr::fail(SCR_ERROR_ARGUMENT, "`%s` has a struct_size of %zu; set it to the struct's sizeof",
              name, pointer->struct_size);
  }
  return *pointer;
}

scr_model* share(scr::Model model) {
  return new scr_model{std::make_shared<scr::Model>(std::move(model))};
}

}  // namespace

const char* scr_last_error(void) { return last_error.message; }

const char* scr_kernel_target(void) { return scr::chosen_kernels().name; }

scr_status scr_model_load_file(const char* path, scr_model** model) {
  return guarded([&] {
    required(model, "model") = nullptr;
    *model = share(scr::read_model_file(&required(path, "path")));
  });
}

scr_status scr_model_load_buffer(const void* bytes, size_t size, scr_model** model) {
  return guarded([&] {
    required(model, "model") = nullptr;
    *model = share(scr::read_model(&required(static_cast<const char*>(bytes), "bytes"), size));
  });
}

void scr_model_free(scr_model* model) { delete model; }

int32_t scr_model_point_count(const scr_model* model) { return model->shared->point_count(); }

const char* scr_model_metadata(const scr_model* model) { return model->shared->metadata.c_str(); }

scr_status scr_aligner_create(const scr_model* model, scr_aligner** aligner) {
  return guarded([&] {
    required(aligner, "aligner") = nullptr;
    *aligner = new scr_aligner(required(model, "model"));
  });
}

void scr_aligner_free(scr_aligner* aligner) { delete aligner; }

scr_status scr_align(scr_aligner* aligner, const scr_image* image, scr_box box,
                     const scr_align_options* options, scr_face* face) {
  return guarded([&] {
    const auto began = std::chrono::steady_clock::now();
    scr::Cascade& cascade = required(aligner, "aligner").cascade;
    scr_face& result = required_struct(face, "face");
    const scr::Frame frame = scr::checked_frame(required_struct(image, "image"));
    scr::check_box(box, frame);
    const float roll = options ? required_struct(options, "options").roll_degrees : 0;

    cascade.align(frame, scr::box_pose(box, roll));

    result.point_count = aligner->model->point_count();
    result.points = cascade.shape().data();
    result.expected_errors = cascade.expected_errors().data();
    result.confidence = cascade.confidence();
    const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - began;
    aligner->timings.record(static_cast<uint64_t>(elapsed.count()));
  });
}

void scr_aligner_take_timings(scr_aligner* aligner, scr_timings* timings) {
  aligner->timings.move_into(*timings);
}
