// Which of a cache's files may go.
#pragma once

#include <string_view>

#include "scralign_client.h"

namespace scr {

scr_cache_entry read_cache_entry(std::string_view name, std::string_view note);
void mark_stale_entries(scr_cache_entry* entries, size_t count);

}  // namespace scr
