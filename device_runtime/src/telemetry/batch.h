#pragma once

#include <string>

#include "scralign.h"

namespace scr {

// A batch, as docs/reference/telemetry.md describes it. Empty if there is nothing to report.
std::string write_batch(const scr_report& report, const scr_batch_labels& labels);

}  // namespace scr
