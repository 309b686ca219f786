#include <chrono>
#include <exception>
#include <memory>

#include "error.h"
#include "scralign.h"
#include "timings.h"
#include "tracker.h"

struct scr_model {
  std::shared_ptr<const scr::Model> shared;
};

struct scr_aligner {
  explicit scr_aligner(const scr_model& source)
      : model(source.shared),
        cascade(*model, scr::chosen_kernels()),
        finder(*model, scr::chosen_kernels()),
        faces(model->point_count()) {}

  std::shared_ptr<const scr::Model> model;
  scr::Cascade cascade;
  scr::Finder finder;
  scr::FaceList faces;
  scr::Timings timings;
};

struct scr_tracker {
  scr_tracker(const scr_model& source, const scr_tracker_options& options)
      : model(source.shared), tracker(*model, scr::chosen_kernels(), options) {}

  std::shared_ptr<const scr::Model> model;
  scr::Tracker tracker;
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

template <typename T>
T optional_struct(const T* pointer) {
  return pointer ? required_struct(pointer, "options") : T{};
}

void require_detector(const scr::Model& model) {
  if (model.detector.tiers.empty()) {
    scr::fail(
        SCR_ERROR_NO_DETECTOR,
        "the model has no detector: align from a box, or train with the setting detector=true");
  }
}

// What every frame has in common: checked pixels, a fresh list of faces, and a recorded time.
template <typename Work>
scr_status run_frame(scr_aligner* aligner, const scr_image* image, Work work) {
  return guarded([&] {
    const auto began = std::chrono::steady_clock::now();
    required(aligner, "aligner").faces.clear();
    work(scr::Picture(required_struct(image, "image")));
    const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - began;
    aligner->timings.record(static_cast<uint64_t>(elapsed.count()));
  });
}

int32_t face_count(const scr_aligner& aligner) {
  return static_cast<int32_t>(aligner.faces.faces().size());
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

int scr_model_has_detector(const scr_model* model) {
  return !model->shared->detector.tiers.empty();
}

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
  return run_frame(aligner, image, [&](const scr::Picture& picture) {
    required_struct(face, "face");
    scr::Cascade& cascade = aligner->cascade;
    cascade.align(picture.frame(), picture.pose_of(box, optional_struct(options).roll_degrees));
    aligner->faces.add(picture, cascade.shape(), cascade.expected_errors(), cascade.confidence(),
                       box);
    *face = aligner->faces.faces().front();
  });
}

scr_status scr_find(scr_aligner* aligner, const scr_image* image, const scr_find_options* options,
                    int32_t* count) {
  return run_frame(aligner, image, [&](const scr::Picture& picture) {
    required(count, "count") = 0;
    require_detector(*aligner->model);
    aligner->finder.find(picture, optional_struct(options).min_size, aligner->cascade,
                         aligner->faces);
    *count = face_count(*aligner);
  });
}

scr_status scr_aligner_face(const scr_aligner* aligner, int32_t index, scr_face* face) {
  return guarded([&] {
    const int32_t count = face_count(required(aligner, "aligner"));
    if (index < 0 || index >= count)
      scr::fail(SCR_ERROR_ARGUMENT, "there is no face %d among %d", index, count);
    required_struct(face, "face") = aligner->faces.faces()[index];
  });
}

scr_status scr_tracker_create(const scr_model* model, const scr_tracker_options* options,
                              scr_tracker** tracker) {
  return guarded([&] {
    required(tracker, "tracker") = nullptr;
    require_detector(*required(model, "model").shared);
    *tracker = new scr_tracker(*model, optional_struct(options));
  });
}

void scr_tracker_free(scr_tracker* tracker) { delete tracker; }

scr_status scr_track(scr_aligner* aligner, scr_tracker* tracker, const scr_image* image,
                     double seconds, int32_t* count) {
  return run_frame(aligner, image, [&](const scr::Picture& picture) {
    required(count, "count") = 0;
    if (required(tracker, "tracker").model != aligner->model) {
      scr::fail(SCR_ERROR_ARGUMENT,
                "the tracker and the aligner were created from different models");
    }
    tracker->tracker.update(picture, seconds, aligner->cascade, aligner->faces);
    *count = face_count(*aligner);
  });
}

void scr_aligner_take_timings(scr_aligner* aligner, scr_timings* timings) {
  aligner->timings.move_into(*timings);
}
