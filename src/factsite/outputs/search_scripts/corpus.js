// Loads the index, which outputs/search.py in the generator writes as full text or as slices.

import { Analyzer, CJK } from "./text.js";

const SLICE_COUNT = 61;
// In a slice, each word ends in a capital letter for the most prominent field that has it.
const STRENGTH_BY_FIELD = { T: 4, H: 2.2, F: 1.4, P: 0.8, C: 0.3 }; // Title, heading, frequent, prose, code.
const BLOCK_SELECTOR = "p, li, td, th, dd, dt, div, pre, figcaption, summary, label";
const responseCache = new Map();

/** Return the URL path of the site's `urlPath` on this host, with the base URL's prefix. */
export function resolveUrlPath(urlPath) {
  return new URL(`..${urlPath.split("/").map(encodeURIComponent).join("/")}`, import.meta.url).pathname;
}

function fetchCached(url, parseBody) {
  if (!responseCache.has(url)) {
    const promise = fetch(url).then(async (response) => {
      if (!response.ok) throw new Error(`HTTP ${response.status} for ${url}`);
      return parseBody(await response.text());
    });
    responseCache.set(url, promise);
    promise.catch(() => responseCache.delete(url)); // The next query retries.
  }
  return responseCache.get(url);
}

/** Return the sections of a page's HTML in the format of the full-text index. */
function parseSections(html) {
  // The navigation before <main> can be larger than the content, so it is not parsed.
  const page = new DOMParser().parseFromString(html.replace(/<body\b.*?(?=<main\b)/s, ""), "text/html");
  const main = page.querySelector("main") ?? page.body;
  const description = page.querySelector("meta[name=description]")?.content ?? "";
  const sections = [["", main.querySelector("h1")?.textContent ?? page.title, description]];
  for (const element of main.querySelectorAll("h1, header, nav, svg, script, style, .page-links")) element.remove();
  const walker = page.createTreeWalker(main, NodeFilter.SHOW_TEXT), textByBlock = new Map();
  for (let node; (node = walker.nextNode()); ) {
    const block = node.parentElement.closest(`:is(h2, h3, h4, h5, h6)[id], ${BLOCK_SELECTOR}`) ?? main;
    textByBlock.set(block, (textByBlock.get(block) ?? "") + node.data);
  }
  for (const [block, rawText] of textByBlock) {
    const text = rawText.replace(/\s+/g, " ").trim();
    if (/^H\d$/.test(block.tagName)) sections.push([block.id, text]);
    else if (text) sections.at(-1).push(block.tagName === "PRE" ? [text] : text);
  }
  return sections;
}

function computeSliceIndex(prefix) {
  return new TextEncoder().encode(prefix).reduce((sum, byte) => (sum * 256 + byte) % SLICE_COUNT, 0);
}

/** Return the keys that a page must have in the slices to contain `stem`: itself, or its CJK bigrams. */
function listSliceKeys(stem) {
  if (!CJK.test(stem) || stem.length < 3) return [stem];
  return Array.from({ length: Math.ceil(stem.length / 2) }, (_, index) => stem.slice(Math.min(2 * index, stem.length - 2)).slice(0, 2));
}

/** The pages of the reader's language, and the source language's pages that have no translation. */
export class Corpus {
  #slicesByPrefix = new Map();

  /** Fetch the index of each of `languages`: the reader's, then the source language. */
  static async loadLanguages(languages) {
    const codes = [...new Set(languages)];
    const urls = codes.map((code) => resolveUrlPath(`/search/index/${code}.json`));
    return new Corpus(codes, await Promise.all(urls.map((url) => fetchCached(url, JSON.parse))));
  }

  constructor(languages, indexes) {
    Object.assign(this, { languages, indexes, analyzer: new Analyzer(languages[0]) });
    this.helpPage = indexes.find((index) => index.help)?.help;
    this.searchPath = indexes.find((index) => index.search).search;
    this.isSliced = "edition" in indexes[0];
    this.synonymRules = indexes.flatMap((index) => index.synonyms);
    const translatedPaths = new Set(indexes[0].pages.map(([, sourcePath]) => sourcePath));
    this.pagesByIndex = indexes.map((index, indexNumber) => index.pages.map(([urlPath, sourcePath, rawSections]) => (
      translatedPaths.has(urlPath) ? null : { urlPath, sourcePath: sourcePath || urlPath, rawSections, language: languages[indexNumber] }
    )));
    this.pages = this.pagesByIndex.flat().filter(Boolean);
    if (!this.isSliced) for (const page of this.pages) this.#analyzePage(page, page.rawSections);
  }

  /** Set the `title` and `sections` of `page`. With a sliced index, this fetches the page. */
  async loadPage(page) {
    if (!page.sections) this.#analyzePage(page, await fetchCached(resolveUrlPath(page.urlPath), parseSections));
    return page;
  }

  /** Return a map from word to stem that has at least the site's words that start like `word`. */
  async loadVocabulary(word) {
    return this.isSliced ? (await this.#loadSlice(word)).vocabulary : this.analyzer.vocabulary;
  }

  /** Return the estimated strength of each page that has all of `stems`, according to the slices. */
  async loadSlicePostings(stems) {
    const keys = stems.flatMap(listSliceKeys), slices = await Promise.all(keys.map((key) => this.#loadSlice(key)));
    const [first, ...others] = keys.map((key, index) => slices[index].postings.get(key) ?? new Map());
    const entries = Array.from(first, ([page, strength]) => [page, Math.min(strength, ...others.map((other) => other.get(page) ?? 0))]);
    return new Map(entries.filter(([, strength]) => strength));
  }

  async #loadSlice(word) {
    const prefix = [...word].slice(0, CJK.test(word) ? 1 : 2).join(""), sliceIndex = computeSliceIndex(prefix);
    const files = await Promise.all(this.indexes.map(({ edition, pages }, indexNumber) => {
      const url = resolveUrlPath(`/search/index/${this.languages[indexNumber]}-${sliceIndex}.txt`);
      return pages.length ? fetchCached(`${url}?${edition}`, String) : "";
    }));
    if (!this.#slicesByPrefix.has(prefix)) this.#slicesByPrefix.set(prefix, this.#parseSlice(files, prefix));
    return this.#slicesByPrefix.get(prefix);
  }

  /** Parse only the words that start with `prefix`, since a slice is shared by many prefixes. */
  #parseSlice(files, prefix) {
    const vocabulary = new Map(), postings = new Map(), isCjk = CJK.test(prefix);
    const entryPattern = new RegExp(`\\n|(?<![^A-Z\\n])(${prefix}[^A-Z]*)([A-Z])`, "g");
    const addPosting = (key, page, strength) => {
      const strengths = postings.get(key) ?? postings.set(key, new Map()).get(key);
      strengths.set(page, Math.max(strength, strengths.get(page) ?? 0));
    };
    files.forEach((text, indexNumber) => {
      let lineIndex = 0; // A slice has one line for each page.
      for (let match; (match = entryPattern.exec(text)); ) {
        const { 1: word, 2: field } = match, page = this.pagesByIndex[indexNumber][lineIndex];
        if (!word) lineIndex++;
        if (!word || !page) continue;
        if (isCjk) addPosting(word[0], page, STRENGTH_BY_FIELD[field]);
        else if (!vocabulary.has(word)) vocabulary.set(word, this.analyzer.stemWord(word));
        addPosting(isCjk ? word : vocabulary.get(word), page, STRENGTH_BY_FIELD[field]);
      }
    });
    return { vocabulary, postings };
  }

  #analyzePage(page, rawSections) {
    const analyzeText = (text) => this.analyzer.analyzeText(text);
    page.sections = rawSections.map(([id, heading, ...rawBlocks]) => {
      const blocks = rawBlocks.map((block) => ({ text: String(block), isCode: Array.isArray(block), stems: analyzeText(String(block)) }));
      const joinStems = (isCode) => blocks.filter((block) => block.isCode === isCode).map((block) => block.stems).join("|");
      return { id, heading, blocks, headingStems: analyzeText(heading), proseStems: joinStems(false), codeStems: joinStems(true) };
    });
    const joinSections = (field, start = 0) => page.sections.slice(start).map((section) => section[field]).join("|");
    page.title = page.sections[0].heading;
    page.fields = {
      title: page.sections[0].headingStems,
      // The home page has no path, and is what a search for the site's name should find.
      path: analyzeText(page.sourcePath === "/" ? this.indexes[0].name : page.sourcePath),
      description: page.sections[0].blocks[0].stems,
      headings: joinSections("headingStems", 1),
      prose: joinSections("proseStems"),
      code: joinSections("codeStems"),
    };
  }
}
