// The 404 page: suggests pages for the requested path, in the language that the path names.

import { resolveUrlPath } from "./corpus.js";
import { SearchEngine } from "./ranking.js";
import { createElement, createPageLink } from "./results.js";
import { computeEditDistance } from "./text.js";

const MAX_SUGGESTION_COUNT = 3, MAX_PATH_LENGTH = 200, MAX_PATH_DISTANCE_RATIO = 0.25;
// Country codes that people type in place of a language code.
const LANGUAGE_BY_COUNTRY = { jp: "ja", cn: "zh", tw: "zh", kr: "ko", us: "en", gb: "en", br: "pt", mx: "es", ua: "uk", cz: "cs", dk: "da", se: "sv", gr: "el", vn: "vi" };

/** Return the `language` that the requested path names, if any, and the `remainder` of the path. */
function parseRequestedPath(languages) {
  // Unlike decodeURIComponent, URLSearchParams accepts malformed escapes.
  const path = new URLSearchParams(`path=${location.pathname.slice(resolveUrlPath("/").length).replaceAll("&", "%26")}`).get("path");
  const segments = path.slice(0, MAX_PATH_LENGTH).toLowerCase().replace(/(index)?\.(html?|md|php)$/, "").split("/").filter(Boolean);
  const [code] = (segments[0] ?? "").match(/^[a-z]{2,3}(?=(?:[-_][a-z]{2,4})?$)/) ?? [];
  const language = languages.find((candidate) => candidate.toLowerCase() === segments[0])
    ?? languages.find((candidate) => [code, LANGUAGE_BY_COUNTRY[code]].includes(candidate.split(/[-_]/)[0]));
  return { language, remainder: segments.slice(language ? 1 : 0).join("/") };
}

/** Return the page whose path is within a few typos of `remainder`, or else pages that have its words. */
async function findSuggestions(engine, remainder) {
  const requestedPath = remainder ? `/${remainder}/` : "/";
  const [closest] = engine.corpus.pages
    .map((page) => ({ page, distance: computeEditDistance(requestedPath, page.sourcePath.toLowerCase()) }))
    .sort((left, right) => left.distance - right.distance);
  if (closest?.distance <= MAX_PATH_DISTANCE_RATIO * remainder.length) return [await engine.corpus.loadPage(closest.page)];
  const results = await engine.loadNextResults(await engine.startSearch(remainder), MAX_SUGGESTION_COUNT);
  return results.length ? results.map(({ page }) => page) : [engine.corpus.helpPage].filter(Boolean);
}

const languages = document.querySelector("[data-not-found]").dataset.notFound.split(" ");
const { language = languages[0], remainder } = parseRequestedPath(languages);
// A 404 page has one section for each language. The requested language goes first.
const section = [...document.querySelectorAll("main [lang]:has(.nearest)")].find(({ lang }) => lang.split("-")[0] === language.split(/[-_]/)[0]);
section?.parentElement.prepend(section);
const engine = await SearchEngine.loadLanguages([language, languages[0]]);
for (const form of document.querySelectorAll("form[data-search-form]")) form.action = resolveUrlPath(engine.corpus.searchPath);
const items = (await findSuggestions(engine, remainder)).map((page) => createElement("li", [createPageLink(page)]));
document.querySelector(".nearest")?.append(createElement("ul", items));
