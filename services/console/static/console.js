// Every page works without this script. It refreshes [data-live], and relabels a submitted button.
"use strict";

const REFRESH_INTERVAL_MS = 2000;

async function refreshLiveSection() {
  const section = document.querySelector("[data-live]");
  const isInUse = section.contains(document.activeElement) || !getSelection().isCollapsed;
  if (!document.hidden && !isInUse) {
    try {
      const response = await fetch(location.href, { headers: { Accept: "text/html" } });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const newSection = page.querySelector("[data-live]");
      if (newSection && newSection.innerHTML !== section.innerHTML) section.replaceWith(newSection);
      else section.classList.toggle("stale", !newSection);
    } catch {
      section.classList.add("stale");
    }
  }
  setTimeout(refreshLiveSection, REFRESH_INTERVAL_MS);
}

if (document.querySelector("[data-live]")) setTimeout(refreshLiveSection, REFRESH_INTERVAL_MS);

document.addEventListener("submit", ({ target, submitter }) => {
  const busyLabel = submitter?.dataset.busy ?? target.dataset.busy;
  if (submitter && busyLabel) submitter.textContent = busyLabel;
});
