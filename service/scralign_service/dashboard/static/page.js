"use strict";

// A cookie holds a link's key by now. Out of the address bar, it is not copied or bookmarked.
const address = new URL(location.href);
address.searchParams.delete("key");
history.replaceState(null, "", address);

document.addEventListener("change", ({ target }) => {
  if (!target.form?.matches("[data-filters]")) return;
  const chosen = [...new FormData(target.form)].filter(([, value]) => value);
  sessionStorage.focus = target.name;
  location.search = new URLSearchParams(chosen);
});

// Whoever changes a filter by keyboard goes on from the same control.
document.getElementsByName(sessionStorage.focus)[0]?.focus({ preventScroll: true });
sessionStorage.removeItem("focus");

const PARTS = "[data-live], .chart";
const partsOf = (page) => [...page.querySelectorAll(PARTS)];
const isInUse = (part) =>
  part.querySelector(":focus-visible, select:focus, [role=alert]:not(:empty)") ||
  (!getSelection().isCollapsed && getSelection().containsNode(part, true));

// The server renders the page again, and the parts that differ are swapped in.
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
  if (response.status === 401) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const [current, fresh] = [partsOf(document), partsOf(page)];
  if (String(current.map((part) => part.id)) !== String(fresh.map((part) => part.id))) {
    if (document.querySelector("dialog[open]")) return;
    document.querySelector("main").replaceWith(page.querySelector("main"));
  } else {
    current.forEach((part, index) => {
      update(part, fresh[index]);
    });
  }
  document.dispatchEvent(new Event("refreshed"));
}

function update(part, fresh) {
  if (part.matches(".chart")) {
    part.dataset.figure = fresh.dataset.figure;
  } else if (!part.isEqualNode(fresh) && !isInUse(part)) {
    const scrolled = [...part.querySelectorAll(".scrolls")].map((each) => each.scrollLeft);
    part.replaceWith(fresh);
    fresh.querySelectorAll(".scrolls").forEach((each, index) => {
      each.scrollTo(scrolled[index], 0);
    });
  }
}

const liveButton = () => document.getElementById("live");
let paused = false;

function showLiveness(state) {
  const button = liveButton();
  if (button) button.textContent = button.dataset.state = paused ? "Paused" : state;
}

function keepRefreshing() {
  if (!liveButton()) return;
  setTimeout(async () => {
    if (!paused && !document.hidden) {
      await refresh()
        .then(
          () => "Live",
          () => "Offline",
        )
        .then(showLiveness);
    }
    keepRefreshing();
  }, 1000 * liveButton().dataset.seconds);
}

document.addEventListener("click", ({ target }) => {
  if (target !== liveButton()) return;
  paused = !paused;
  showLiveness("Live");
});

keepRefreshing();
