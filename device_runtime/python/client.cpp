// scralign._runtime.client: scralign_client.h, for the Reference and Release of _references.py.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "client/text.h"
#include "native_aligner.h"
#include "scralign_client.h"

namespace binding {
namespace {

// A service's message may hold any bytes.
nb::str decoded(const char* text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text, std::strlen(text), "replace"));
}

nb::object error_of(scr_verdict verdict) {
  constexpr const char* kNames[] = {
      "", "UnreachableError", "IntegrityError", "AccessError", "NotFoundError", "ServiceError"};
  const nb::str reason = decoded(scr_verdict_reason());
  return nb::module_::import_("scralign._errors").attr(kNames[verdict])(reason);
}

void accept(scr_verdict verdict) {
  if (verdict == SCR_VERDICT_ACCEPTED) return;
  const nb::object error = error_of(verdict);
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

scr_reference parsed(nb::handle text) {
  scr_reference reference{};
  reference.struct_size = sizeof reference;
  // With a NUL spelled out, so that it does not end the text.
  const nb::bytes ascii(nb::str(text).attr("encode")("unicode_escape"));
  check(scr_reference_parse(ascii.c_str(), &reference));
  return reference;
}

struct Release : scr_release {
  Release() : scr_release{} { struct_size = sizeof(scr_release); }

  explicit Release(nb::handle source) : Release() {
    const auto text = [&](const char* name) { return nb::cast<std::string>(source.attr(name)); };
    scr::copy_text(model, text("model"));
    scr::copy_text(channel, text("channel"));
    scr::copy_text(installation, text("installation"));
    scr::copy_text(sha256, text("sha256"));
    scr::copy_text(signature, text("signature"));
    version = nb::cast<int32_t>(source.attr("version"));
    size_bytes = nb::cast<int32_t>(source.attr("size_bytes"));
    sequence = nb::cast<int64_t>(source.attr("sequence"));
  }

  nb::object to_python() const {
    return nb::module_::import_("scralign._references")
        .attr("Release")(+model, version, +sha256, size_bytes, +channel, +installation, sequence,
                         +signature);
  }
};

std::vector<bool> find_stale(const std::vector<std::tuple<nb::bytes, nb::bytes, double>>& files) {
  std::vector<scr_cache_entry> entries;
  for (const auto& [name, note, idle_seconds] : files) {
    check(scr_read_cache_entry(name.c_str(), note.data(), note.size(), idle_seconds,
                               &entries.emplace_back()));
  }
  check(scr_mark_stale_entries(entries.data(), entries.size()));
  std::vector<bool> stale;
  for (const scr_cache_entry& entry : entries) stale.push_back(entry.is_stale);
  return stale;
}

void bind_releases(nb::module_& client) {
  client.def("parse_reference", [](nb::handle text) {
    const scr_reference reference = parsed(text);
    return nb::make_tuple(+reference.model, +reference.channel, reference.version);
  });
  client.def("look_up_path", [](nb::handle text, const char* installation) {
    const scr_reference reference = parsed(text);
    return scr_look_up_path(&reference, installation);
  });
  client.def("read_release", [](nb::handle text, const char* installation, int32_t status,
                                const nb::bytes& body) {
    const scr_reference reference = parsed(text);
    Release release;
    accept(scr_read_release(&reference, installation, status, body.data(), body.size(), &release));
    return release.to_python();
  });
  client.def("read_note", [](nb::handle text, const nb::bytes& note) {
    const scr_reference reference = parsed(text);
    Release release;
    return scr_read_note(&reference, note.data(), note.size(), &release) ? nb::none()
                                                                         : release.to_python();
  });
  for (const auto& [name, write] :
       {std::pair{"file_path", scr_file_path}, std::pair{"signed_text", scr_signed_text},
        std::pair{"write_note", scr_write_note}}) {
    client.def(name, [function = write](nb::handle source) {
      const Release release(source);
      return function(&release);
    });
  }
  client.def("check_release", [](nb::handle source, bool signature_holds, int64_t highest) {
    const Release release(source);
    accept(scr_check_release(&release, signature_holds, highest));
  });
  client.def("read_file_head", [](nb::handle source, const char* content_type, const char* etag) {
    const Release release(source);
    accept(scr_read_file_head(&release, content_type, etag));
  });
}

}  // namespace

void bind_client(nb::module_& module) {
  nb::module_ client = module.def_submodule("client");
  client.attr("MAX_SPOOLED_BATCHES") = SCR_MAX_SPOOLED_BATCHES;
  client.attr("THERMAL_FILE") = SCR_THERMAL_FILE;
  bind_releases(client);
  client.def("read_refusal", [](int32_t status, const nb::bytes& body) {
    return error_of(scr_read_refusal(status, body.data(), body.size()));
  });
  client.def("back_off", scr_back_off);
  client.def("jittered", scr_jittered);
  client.def("swap_objection", [](const Aligner& first, const Aligner& next) {
    const char* const objection = scr_swap_objection(first.model(), next.model());
    return objection ? objection : "";
  });
  client.def("load_failure", [](const nb::bytes& content) {
    scr_model* model;
    const char* const failure =
        scr_load_failure(scr_model_load_buffer(content.data(), content.size(), &model));
    scr_model_free(model);
    return failure ? failure : "";
  });
  client.def("key_in_token", scr_key_in_token);
  client.def("read_key", [](int32_t status, const nb::bytes& body) {
    const char* key;
    accept(scr_read_key(status, body.data(), body.size(), &key));
    return key;
  });
  client.def("find_stale", find_stale);
  client.def("read_receipt", [](const nb::bytes& batch, int32_t status, const nb::bytes& body) {
    constexpr const char* kSteps[] = {"done", "keep", "drop", "retry"};
    const char* shorter;
    const scr_batch_step step =
        scr_read_receipt(batch.data(), batch.size(), status, body.data(), body.size(), &shorter);
    return nb::make_tuple(kSteps[step], nb::bytes(shorter));
  });
  client.def("thermal_state", [](const nb::bytes& text) {
    const char* const state = scr_thermal_state(text.c_str());
    return state ? state : "";
  });
}

}  // namespace binding
