#include "client/pruning.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "client/releases.h"
#include "client/text.h"
#include "error.h"

namespace scr {
namespace {

constexpr int kKeptByNumber = 8, kKeptFormer = 2;
// A file that no note names may be another process's download, or one that is to be resumed.
constexpr double kUnnamedSeconds = 24 * 3600;

// The entry that speaks for all with this hash, of those that were merged so far.
scr_cache_entry* find_file(std::vector<scr_cache_entry>& files, const scr_cache_entry& entry) {
  for (scr_cache_entry& file : files) {
    if (std::strcmp(file.sha256, entry.sha256) == 0) return &file;
  }
  return nullptr;
}

bool is_stale(const scr_cache_entry& file, const std::vector<scr_cache_entry>& files) {
  if (!*file.sha256 || file.use == SCR_USE_CHANNEL) return false;
  if (file.use == SCR_USE_NONE) return file.idle_seconds > kUnnamedSeconds;
  const auto used_later = std::count_if(files.begin(), files.end(), [&](const auto& other) {
    return other.use == file.use && other.idle_seconds < file.idle_seconds &&
           std::strcmp(other.model, file.model) == 0;
  });
  return used_later >= (file.use == SCR_USE_NUMBER ? kKeptByNumber : kKeptFormer);
}

}  // namespace

scr_cache_entry read_cache_entry(std::string_view name, std::string_view note) {
  scr_cache_entry entry{};
  const std::string_view stem = name.substr(0, name.rfind('.'));
  const std::string_view extension = name.substr(stem.size());
  // A process that is killed while it writes leaves one of the last two.
  if (is_hexadecimal(stem, 64) || extension == ".tmp" || extension == ".draft") {
    copy_text(entry.sha256, stem);
    return entry;
  }
  try {
    const scr_reference reference = parse_reference(stem);
    const scr_release release = read_note(reference, note);
    copy_text(entry.sha256, release.sha256);
    copy_text(entry.model, release.model);
    entry.use = *reference.channel ? SCR_USE_CHANNEL
                : *release.channel ? SCR_USE_FORMER
                                   : SCR_USE_NUMBER;
  } catch (const Error&) {
  } catch (const Rejection&) {
  }
  return entry;
}

void mark_stale_entries(scr_cache_entry* entries, size_t count) {
  std::vector<scr_cache_entry> files;
  for (size_t i = 0; i < count; ++i) {
    scr_cache_entry entry = entries[i];
    entry.idle_seconds = std::fabs(entry.idle_seconds);  // a board's clock may have gone back
    if (scr_cache_entry* file = find_file(files, entry)) {
      entry.idle_seconds = file->idle_seconds = std::min(file->idle_seconds, entry.idle_seconds);
      if (entry.use > file->use) *file = entry;
    } else {
      files.push_back(entry);
    }
  }
  for (scr_cache_entry& file : files) file.is_stale = is_stale(file, files);
  for (size_t i = 0; i < count; ++i) entries[i].is_stale = find_file(files, entries[i])->is_stale;
}

}  // namespace scr
