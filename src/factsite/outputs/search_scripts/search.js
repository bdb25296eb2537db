// The search page. The element with `data-search` has an input, a status line, an <ol> and a button.

// Importing the indirect dependencies here lets the browser fetch all modules in one round trip.
import "./corpus.js";
import "./page.js";
import "./query.js";
import "./segmentation.js";
import "./text.js";
import { SearchEngine } from "./ranking.js";
import { createElement, createPageLink, renderResult } from "./results.js";

const DEBOUNCE_MILLISECONDS = 150, MAX_QUERY_LENGTH = 200;

const container = document.querySelector("[data-search]"), labels = container.dataset;
const [input, statusLine, resultList, moreButton] = ["input", "[role=status]", "ol", "button"].map(
  (selector) => container.querySelector(selector),
);
let enginePromise, activeRequest, debounceTimer;

function loadEngine() {
  enginePromise ??= SearchEngine.loadLanguages(labels.search.split(" "));
  enginePromise.catch(() => (enginePromise = null)); // The next query retries.
  return enginePromise;
}

// A browser never sends the fragment to the host.
const formatFragment = (query) => `#${new URLSearchParams({ q: query })}`;

/** Return the contents of the paragraphs that explain `results`, or that offer alternatives to none. */
async function buildHints(engine, search, results) {
  if (results.length) {
    const corrections = search.corrections.join(" ");
    return [corrections && labels.corrected && [`${labels.corrected} ${corrections}`], results[0].isPartial && labels.partial && [labels.partial]];
  }
  const { helpPage } = engine.corpus, nearestWord = await engine.parser.findNearestWord(search.allTerms);
  return [
    nearestWord && [`${labels.nearest ?? "→"} `, createElement("a", [nearestWord], { href: formatFragment(nearestWord) })],
    helpPage && [`${labels.help ?? "→"} `, createPageLink(helpPage)],
  ];
}

function clearResults(statusText) {
  for (const hint of container.querySelectorAll(".search-hint")) hint.remove();
  resultList.replaceChildren();
  moreButton.hidden = true;
  statusLine.textContent = statusText;
}

/** Append the next batch of `request`'s results, unless a newer request has replaced it. */
async function showNextBatch(request) {
  try {
    const engine = await loadEngine(), isFirstBatch = !request.search;
    const search = (request.search ??= await engine.startSearch(request.query));
    if (request !== activeRequest) return;
    const results = await engine.loadNextResults(search), hasMore = search.candidates.length > 0;
    const hints = isFirstBatch && (results.length || !hasMore) ? await buildHints(engine, search, results) : [];
    if (request !== activeRequest) return;
    if (isFirstBatch) clearResults("");
    statusLine.after(...hints.filter(Boolean).map((children) => createElement("p", children, { className: "search-hint" })));
    resultList.append(...results.map((result) => renderResult(result, search.terms, engine.corpus)));
    moreButton.hidden = !hasMore;
    const resultCount = resultList.children.length;
    statusLine.textContent = resultCount || hasMore ? `${labels.found} ${resultCount}${hasMore ? "+" : ""}` : labels.none;
  } catch (error) {
    console.error(error);
    if (request === activeRequest) clearResults(labels.failed);
  }
}

async function searchInput(historyState = null) {
  clearTimeout(debounceTimer);
  const query = input.value.slice(0, MAX_QUERY_LENGTH);
  history.replaceState(historyState, "", query ? formatFragment(query) : location.pathname);
  activeRequest = { query };
  if (!query.trim()) return clearResults("");
  if (!resultList.children.length) statusLine.textContent = "…";
  await showNextBatch(activeRequest);
}

/** Search for the query in the URL. After Back, restore the result count, the focus and the scroll position. */
async function searchFragment() {
  input.value = new URLSearchParams(location.hash.slice(1)).get("q") ?? input.value;
  if (!input.value || input.value === activeRequest?.query) return;
  const position = history.state, searchPromise = searchInput(position), request = activeRequest;
  await searchPromise;
  if (!position) return;
  while (request === activeRequest && resultList.children.length < position.resultCount && !moreButton.hidden) await showNextBatch(request);
  if (request !== activeRequest) return;
  resultList.querySelectorAll("a")[position.linkIndex]?.focus({ preventScroll: true });
  scrollTo({ top: position.scrollY, behavior: "instant" });
}

input.addEventListener("input", () => {
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(searchInput, DEBOUNCE_MILLISECONDS);
  if (input.value) loadEngine(); // The index loads during the debounce delay.
});
moreButton.addEventListener("click", async () => {
  const resultCount = resultList.children.length;
  moreButton.inert = true; // A second click would load the same batch again.
  await showNextBatch(activeRequest);
  moreButton.inert = false;
  resultList.children[resultCount]?.querySelector("a").focus();
});
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  if (!link || !activeRequest) return;
  const linkIndex = [...resultList.querySelectorAll("a")].indexOf(link);
  history.replaceState({ resultCount: resultList.children.length, linkIndex, scrollY }, "");
  // page.js opens the folded content that has these words on the destination page.
  const words = Array.from(link.closest("li")?.querySelectorAll("mark") ?? [], (mark) => mark.textContent);
  if (linkIndex >= 0) sessionStorage.setItem("search-match", JSON.stringify({ pathname: link.pathname, words }));
});
container.addEventListener("keydown", async (event) => {
  if (event.isComposing || event.keyCode === 229) return; // An input method is handling the key.
  const focusTargets = [input, ...container.querySelectorAll(".search-hint a, ol a"), ...(moreButton.hidden ? [] : [moreButton])];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    focusTargets[focusTargets.indexOf(event.target) + step]?.focus();
  } else if (event.key === "Escape") {
    input.focus();
  } else if (event.key === "Enter" && event.target === input) {
    await searchInput();
    resultList.querySelector("a")?.focus();
  }
});
addEventListener("hashchange", searchFragment);
searchFragment();
