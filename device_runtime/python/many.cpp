// Many frames in one call, on threads that never wait for the GIL.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <deque>
#include <future>

#include "native_aligner.h"

namespace binding {
namespace {

using Arrays = std::vector<std::pair<nb::object, Layout>>;

std::deque<Image> hold(const Arrays& arrays) {
  std::deque<Image> images;
  for (const auto& [pixels, layout] : arrays) images.emplace_back(pixels, layout);
  return images;
}

// A face that outlasts its worker's next call.
class OwnedFace {
 public:
  explicit OwnedFace(const scr_face& source) : face(source) {
    keep(face.points, face.point_count);
    for (const float** values : {&face.expected_errors, &face.depths, &face.visibility})
      keep(*values, face.point_count);
    keep(face.pose, 1);
    keep(face.measures, face.measure_count);
  }

  scr_face face;

 private:
  template <typename T>
  void keep(const T*& values, int32_t count) {
    if (!values) return;
    const auto copy = std::make_shared<std::vector<T>>(values, values + count);
    values = copy->data();
    copies_.push_back(copy);
  }

  std::vector<std::shared_ptr<void>> copies_;
};

struct FrameResult {
  std::vector<OwnedFace> faces;
  scr_status status = SCR_OK;
  std::string problem;
};

// `frame` takes a worker, an index, and where to put the number of faces.
template <typename Frame>
nb::list run_frames(Aligner& aligner, size_t count, size_t threads, const char* item_name,
                    Frame frame) {
  std::vector<FrameResult> frames(count);
  std::atomic<size_t> next{0};
  const auto work = [&](scr_aligner* worker) {
    for (size_t index; (index = next++) < count;) {
      FrameResult& result = frames[index];
      int32_t found = 1;
      if ((result.status = frame(worker, index, &found))) {
        result.problem = item_name + (" " + std::to_string(index)) + ": " + scr_last_error();
        next = count;
        return;
      }
      for (int32_t i = 0; i < found; ++i) result.faces.emplace_back(face_of(worker, i));
    }
  };

  std::deque<Aligner::Lease> leases;
  while (leases.size() < threads) leases.emplace_back(aligner);
  {
    const WithoutGil unlocked;
    std::vector<std::future<void>> others;
    for (size_t i = 1; i < threads; ++i)
      others.push_back(std::async(std::launch::async, work, leases[i].worker));
    work(leases.at(0).worker);
    for (std::future<void>& other : others) other.get();
  }

  nb::list results;
  for (FrameResult& result : frames) {
    if (result.status) raise(result.status, result.problem.c_str());
    nb::list faces;
    for (const OwnedFace& owned : result.faces) faces.append(aligner.to_python(owned.face));
    results.append(faces);
  }
  return results;
}

// There is one image for all the boxes, or one for each.
nb::list align_many(Aligner& aligner, const Arrays& arrays, const std::vector<Box>& boxes,
                    float roll, size_t threads) {
  const std::deque<Image> images = hold(arrays);
  return run_frames(aligner, boxes.size(), threads, "face",
                    [&](scr_aligner* worker, size_t index, int32_t*) {
                      const Image& image = images.at(images.size() == 1 ? 0 : index);
                      return align(worker, image.describe(), boxes[index], roll);
                    });
}

nb::list find_many(Aligner& aligner, const Arrays& arrays, float min_size, size_t threads) {
  const std::deque<Image> images = hold(arrays);
  return run_frames(aligner, images.size(), threads, "image",
                    [&](scr_aligner* worker, size_t index, int32_t* count) {
                      return find(worker, images[index].describe(), min_size, count);
                    });
}

}  // namespace

void bind_many(nb::class_<Aligner>& aligner) {
  aligner.def("align_many", align_many).def("find_many", find_many);
}

}  // namespace binding
