// What all of an aligner's workers have recorded.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "native_aligner.h"

namespace binding {
namespace {

using Label = std::optional<std::string>;

nb::tuple take_timings(Aligner& aligner) {
  scr_timings timings{};
  for (const auto& worker : aligner.workers()) scr_aligner_take_timings(worker.get(), &timings);
  nb::dict buckets;
  for (int i = 0; i < SCR_TIMING_BUCKETS; ++i) {
    if (timings.buckets[i]) buckets[nb::int_(i)] = timings.buckets[i];
  }
  return nb::make_tuple(timings.total_ns, buckets);
}

Label take_batch(Aligner* source, const char* model, int32_t version, const char* device_type,
                 const Label& installation, const Label& os, const Label& device_name,
                 const Label& thermal_state, const Label& failure, bool simulated) {
  const auto text = [](const Label& label) { return label ? label->c_str() : nullptr; };
  const scr_batch_labels labels{
      sizeof labels,       model,         version,   device_type,      text(installation), text(os),
      text(thermal_state), text(failure), simulated, text(device_name)};
  scr_report report{};
  report.struct_size = sizeof report;
  if (source) {
    for (const auto& worker : source->workers())
      check(scr_aligner_take_report(worker.get(), &report));
  }
  const char* json;
  check(scr_report_batch(&report, &labels, &json));
  return json ? Label(json) : std::nullopt;
}

}  // namespace

void bind_client(nb::module_& module);

void bind_telemetry(nb::module_& module, nb::class_<Aligner>& aligner) {
  using namespace nb::literals;
  aligner.def("take_timings", take_timings);
  module.def("take_batch", take_batch, nb::arg().none(), nb::kw_only(), "model"_a, "version"_a,
             "device_type"_a, "installation"_a = nb::none(), "os"_a = nb::none(),
             "device_name"_a = nb::none(), "thermal_state"_a = nb::none(), "failure"_a = nb::none(),
             "simulated"_a = false);
  bind_client(module);
}

}  // namespace binding
