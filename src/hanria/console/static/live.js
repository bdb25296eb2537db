// Polls the console, and updates the pending request count and each data-live region.
// Everything else works without this script.

const getElement = (id) => document.getElementById(id);
const liveRegions = [...document.querySelectorAll("[data-live]")];
const renderedHtml = new Map(liveRegions.map((region) => [region, region.innerHTML]));
let version = document.body.dataset.version;

function updatePendingCount(pendingCount) {
  if (pendingCount > Number(getElement("pending-count").textContent)) {
    getElement("announcement").textContent = `A request has arrived. ${pendingCount} waiting.`;
  }
  getElement("pending-count").textContent = pendingCount || "";
  document.title = document.title.replace(/^(\(\d+\) )?/, pendingCount ? `(${pendingCount}) ` : "");
}

function updateRegion(region, replacement) {
  if (!replacement || replacement.innerHTML === renderedHtml.get(region)) return;
  renderedHtml.set(region, replacement.innerHTML);
  const focusedId = region.contains(document.activeElement) && document.activeElement.id;
  const openDetails = [...region.querySelectorAll("details[open]")];
  region.replaceChildren(...replacement.childNodes);
  for (const { id } of openDetails) getElement(id)?.setAttribute("open", "");
  if (focusedId) getElement(focusedId)?.focus({ preventScroll: true });
}

async function pollServer() {
  const pollResponse = await fetch(`pulse?seen=${version}`);
  if (!pollResponse.ok) throw new Error(pollResponse.statusText);
  if (pollResponse.status === 204) return;
  const update = await pollResponse.json();
  updatePendingCount(update.pendingCount);
  if (liveRegions.length) {
    const pageResponse = await fetch(location.href);
    if (!pageResponse.ok) return location.reload(); // Display the error page.
    const replacement = new DOMParser().parseFromString(await pageResponse.text(), "text/html");
    for (const region of liveRegions) updateRegion(region, replacement.getElementById(region.id));
  }
  version = update.version;
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  getElement("connection-lost").hidden = await pollServer().then(() => true, () => false);
}
