// OpenCV's FacemarkLBF behind C functions for ctypes: its Python binding cannot train.

#include <cstdint>
#include <opencv2/core.hpp>
#include <opencv2/face.hpp>
#include <vector>

namespace {

struct Lbf {
  cv::Ptr<cv::face::FacemarkLBF> facemark;
  cv::Rect next_box;
};

// Training takes its boxes from a detector only, so this "detector" returns the supplied box.
bool supplied_box(cv::InputArray, cv::OutputArray faces, void* box) {
  cv::Mat(std::vector<cv::Rect>{*static_cast<cv::Rect*>(box)}).copyTo(faces);
  return true;
}

cv::Rect to_rect(const int32_t* box) { return {box[0], box[1], box[2] - box[0], box[3] - box[1]}; }

}  // namespace

// Images are packed grey rows, a box is (left, top, right, bottom), points are 68 (x, y) pairs.
extern "C" {

Lbf* lbf_create(int trees_per_point, int starts_per_face, const char* output_path) {
  cv::setNumThreads(1);
  cv::face::FacemarkLBF::Params params;
  params.tree_n = trees_per_point;
  params.initShape_n = starts_per_face;
  params.model_filename = output_path;
  params.verbose = false;
  auto* lbf = new Lbf{cv::face::FacemarkLBF::create(params), {}};
  lbf->facemark->setFaceDetector(supplied_box, &lbf->next_box);
  return lbf;
}

void lbf_destroy(Lbf* lbf) { delete lbf; }

void lbf_add(Lbf* lbf, uint8_t* pixels, int height, int width, const int32_t* box,
             const cv::Point2f* points) {
  lbf->next_box = to_rect(box);
  std::vector<cv::Point2f> shape(points, points + 68);
  lbf->facemark->addTrainingSample(cv::Mat(height, width, CV_8UC1, pixels), shape);
}

void lbf_train(Lbf* lbf) { lbf->facemark->training(); }

void lbf_load(Lbf* lbf, const char* path) { lbf->facemark->loadModel(path); }

void lbf_fit(Lbf* lbf, uint8_t* pixels, int height, int width, const int32_t* box,
             cv::Point2f* points) {
  std::vector<cv::Rect> boxes{to_rect(box)};
  std::vector<std::vector<cv::Point2f>> shapes;
  lbf->facemark->fit(cv::Mat(height, width, CV_8UC1, pixels), boxes, shapes);
  std::copy(shapes[0].begin(), shapes[0].end(), points);
}
}
