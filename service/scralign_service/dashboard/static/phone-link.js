"use strict";

const form = document.getElementById("new-link");
const card = document.getElementById("link");
const isLoopback = ({ hostname }) => /^(127\.[\d.]+|\[::1\]|(.+\.)?localhost)$/.test(hostname);

// Only the browser knows the address by which it came, since a proxy may hide it from the service.
const reach = isLoopback(location) ? "loopback" : location.protocol.slice(0, -1);
form.querySelector(`[data-when=${reach}]`)?.removeAttribute("hidden");
if (reach === "loopback") form.querySelector("[type=radio]").checked = true;
for (const choice of form.querySelectorAll("[data-temporary]")) choice.hidden = reach === "https";

form.addEventListener("answered", ({ detail: link }) => {
  const url = new URL(link.url);
  const holds = {
    remote: !isLoopback(url),
    local: isLoopback(url),
    temporary: url.origin !== location.origin,
  };
  for (const part of card.querySelectorAll("[data-if]")) part.hidden = !holds[part.dataset.if];
  card.querySelector("img").src = link.qr_code;
  card.querySelector("#host").textContent = url.hostname;
  // This browser needs no temporary port.
  card.querySelector("#open").href = url.pathname + url.hash;
  card.querySelector("[name=id]").value = link.token_id;
  const end = new Date(link.expires_at);
  card.querySelector("time").textContent = end.toLocaleTimeString([], { timeStyle: "short" });
  card.hidden = false;
  card.focus();
});
