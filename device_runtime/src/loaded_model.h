// What is behind the C interface's handle to a model.
#pragma once

#include <memory>

#include "model/model.h"
#include "telemetry/recorder.h"

namespace scr {

struct LoadedModel : Model {
  explicit LoadedModel(Model model) : Model(std::move(model)) {}
  Counter unreported_load_ns;
};

}  // namespace scr

struct scr_model {
  std::shared_ptr<scr::LoadedModel> shared;
};
