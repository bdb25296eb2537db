// For every page: the search box, the fragment in language links, and <details> that a link leads into.

const HEADING = /^H[1-6]$/;

for (const form of document.querySelectorAll("form[data-search-form]")) {
  form.addEventListener("submit", (event) => {
    event.preventDefault(); // The query goes in the fragment, which a browser never sends to the host.
    location.assign(`${form.action}#${new URLSearchParams({ q: form.querySelector("input").value })}`);
  });
}

// A translation has the same heading ids, and its search page takes the same query.
function copyFragmentToLanguageLink({ target }) {
  const link = target.closest?.("a[hreflang]"), alternates = document.querySelectorAll("link[rel=alternate][hreflang]");
  if (link && [...alternates].some(({ href }) => new URL(href).pathname === link.pathname) && link.pathname !== location.pathname) {
    link.hash = location.hash;
  }
}
for (const type of ["pointerdown", "focusin", "click"]) document.addEventListener(type, copyFragmentToLanguageLink);

/** Open the <details> around the fragment's target, and those in its section that are lists or have `words`. */
function openTargetDetails(words = []) {
  const target = document.getElementById(new URLSearchParams(`id=${location.hash.slice(1)}`).get("id"));
  const elements = [...document.querySelectorAll("main :is(h2, h3, h4, h5, h6, details:not(nav *))")];
  const isHeading = HEADING.test(target?.tagName);
  for (const element of isHeading || !target ? elements.slice(elements.indexOf(target) + 1) : []) {
    if (HEADING.test(element.tagName)) break;
    const hasWord = words.some((word) => element.textContent.includes(word));
    if (hasWord || (isHeading && element.querySelector(":scope > :is(ul, ol)"))) element.open = true;
  }
  for (let details = target?.closest("details"); details; details = details.parentElement.closest("details")) details.open = true;
}
addEventListener("hashchange", () => openTargetDetails());

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint.push(...document.querySelectorAll("main details:not([open])"));
  for (const details of openedForPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedForPrint) details.open = false;
  openedForPrint = [];
});

function takeSearchMatch() {
  try {
    const { pathname, words } = JSON.parse(sessionStorage.getItem("search-match"));
    sessionStorage.removeItem("search-match");
    return pathname === location.pathname ? words : [];
  } catch {
    return []; // No search led here, or the browser blocks storage.
  }
}
openTargetDetails(takeSearchMatch());
