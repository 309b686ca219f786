"use strict";

// Resolves to the service's JSON, or rejects with words for the user. Unlike fetch, this older
// interface reports an upload's progress.
function callService(method, path, body, onProgress = null) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, path);
    request.responseType = "json";
    request.setRequestHeader("X-CSRF-Token", document.querySelector("[name=csrf-token]").content);
    if (typeof body === "string") request.setRequestHeader("Content-Type", "application/json");
    request.upload.onprogress = onProgress;
    request.onerror = () =>
      reject(new Error("The service did not answer, or the connection was lost."));
    request.onload = () =>
      request.status < 400 ? resolve(request.response) : reject(refusal(request));
    request.send(body);
  });
}

const refusal = (request) =>
  Object.assign(new Error(explain(request)), { canForce: Boolean(request.response?.evidence) });

function explain({ status, statusText, response }) {
  if (status === 401) return "Your login has ended. Reload the page to log in again.";
  const detail = response?.detail?.replaceAll("body.", "") ?? `${status} ${statusText}`;
  const problems = (response?.report?.problems ?? []).slice(0, 10);
  const lines = problems
    .filter(({ message }) => !detail.includes(message))
    .map(({ file, line, message }) => `${file}${line ? `, line ${line}` : ""}: ${message}`);
  return [detail, ...lines].join("\n");
}

// A field that is named "dataset" hides the form's own property of that name.
const option = (form, name) => form.getAttribute(`data-${name}`);

function fieldsOf(form) {
  const entered = ({ type, checked, valueAsNumber, value }) =>
    ({ checkbox: checked, number: valueAsNumber })[type] ?? value.trim();
  const filled = [...form.elements].filter(
    ({ name, value, type, checked }) => name && value !== "" && (type !== "radio" || checked),
  );
  const fields = {};
  for (const field of filled) {
    // A ticked box with data-adds makes a list of an earlier field's value and its own.
    if (!("adds" in field.dataset)) fields[field.name] = entered(field);
    else if (field.checked)
      fields[field.name] = [...new Set([fields[field.name], field.value].flat())];
  }
  return fields;
}

// Moves values from the object into the path, where it has their names in braces.
const fillPath = (path, values) =>
  path.replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name];
    delete values[name];
    return encodeURIComponent(value);
  });

async function submit(form) {
  const [method, template] = option(form, "api").split(" ");
  const fields = fieldsOf(form);
  const path = fillPath(template, fields);
  const body = form.querySelector("[type=file]") ? new FormData(form) : JSON.stringify(fields);
  const bar = form.querySelector("progress");
  const showProgress = ({ loaded, total }) => {
    if (loaded < total) bar.value = loaded / total;
    else bar.removeAttribute("value");
  };
  const answer = await callService(method, path, body, bar && showProgress);
  if (option(form, "then")) location.assign(fillPath(option(form, "then"), answer));
  else if (form.hasAttribute("data-stays")) {
    form.dispatchEvent(new CustomEvent("answered", { detail: answer }));
  } else location.reload();
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!option(form, "api") || submitter.formMethod === "dialog") return;
  event.preventDefault();
  if (option(form, "confirm") && !confirm(option(form, "confirm"))) return;
  const setBusy = (busy, problem) => {
    submitter.disabled = busy;
    form.querySelector("progress")?.toggleAttribute("hidden", !busy);
    form.querySelector("[role=alert]").textContent = problem;
  };
  setBusy(true, "");
  await submit(form).catch((error) => {
    setBusy(false, error.message);
    if (error.canForce) form.querySelector("[data-override]").hidden = false;
  });
  if (form.hasAttribute("data-stays")) submitter.disabled = false;
});

document.addEventListener("click", ({ target }) => {
  const { promote, channel } = target.closest("[data-promote]")?.dataset ?? {};
  if (!promote) return;
  const dialog = document.getElementById("promote");
  const form = dialog.querySelector("form");
  form.reset();
  form.querySelector("[role=alert]").textContent = "";
  form.querySelector("[data-override]").hidden = true;
  form.elements.version.value = promote;
  if (channel) form.elements.channel.value = channel;
  dialog.showModal();
});

// A file may be dropped anywhere on a page that takes one.
const fileInput = () => document.querySelector(".drop input");
document.addEventListener("dragover", (event) => fileInput() && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!fileInput() || !event.dataTransfer.files.length) return;
  event.preventDefault();
  const first = new DataTransfer();
  first.items.add(event.dataTransfer.files[0]);
  fileInput().files = first.files;
  fileInput().dispatchEvent(new Event("change"));
});
