// Renders results. The index and the query only ever become text nodes, never markup.

import { resolveUrlPath } from "./corpus.js";
import { containsTerm } from "./ranking.js";
import { CJK, getTokenPattern } from "./text.js";

const EXCERPT_LENGTH = 150;

/** Return a new element with `children`, which are nodes or strings, and with the DOM `properties`. */
export function createElement(tagName, children, properties) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

/** Return the `[start, end]` offsets of the matches of `terms` in `text`, in order. */
function findMatchRanges(text, terms, analyzer) {
  const variants = terms.flatMap((term) => term.variants), stems = analyzer.analyzeText(text);
  const matchedVariants = variants.filter((variant) => stems.match(variant.pattern));
  if (!matchedVariants.length) return [];
  const matchedStems = new Set(matchedVariants.flatMap((variant) => variant.stems));
  const ranges = [...text.matchAll(getTokenPattern(text))]
    .filter(([token]) => !CJK.test(token) && analyzer.analyzeToken(token).split(" ").some((stem) => matchedStems.has(stem)))
    .map(({ 0: token, index }) => [index, index + token.length]);
  for (const stem of [...matchedStems].filter((candidate) => CJK.test(candidate))) {
    for (const { 0: word, index } of text.matchAll(new RegExp([...stem].join(" ?"), "g"))) ranges.push([index, index + word.length]);
  }
  return ranges.sort((left, right) => left[0] - right[0] || right[1] - left[1]);
}

/** Return strings and <mark> elements for about `maxLength` characters of `text` around its first match. */
function highlightText(text, terms, analyzer, maxLength = Infinity) {
  const ranges = findMatchRanges(text, terms, analyzer), length = CJK.test(text) ? maxLength / 2 : maxLength;
  let offset = Math.max(0, Math.min((ranges[0]?.[0] ?? 0) - Math.ceil(length / 3), text.length - length));
  if (offset) offset += text.slice(offset, ranges[0][0]).indexOf(" ") + 1;
  let end = Math.min(text.length, offset + length);
  if (end < text.length) end += text.slice(end, end + 20).indexOf(" ") + 1;
  const nodes = offset ? ["… "] : [];
  for (const [matchStart, matchEnd] of ranges) {
    if (matchStart < offset || matchStart >= end) continue;
    nodes.push(text.slice(offset, matchStart), createElement("mark", [text.slice(matchStart, matchEnd)]));
    offset = matchEnd;
  }
  return [...nodes, text.slice(offset, end), Math.max(offset, end) < text.length ? "…" : ""];
}

/** Return the text to excerpt: prose, unless only code has a term and the heading has none. */
function selectExcerptText({ blocks, headingStems }, terms) {
  const sumTermValues = (stems) => terms.reduce((total, term) => total + (containsTerm(stems, term) ? term.value : 0), 0);
  const prose = blocks.filter((block) => !block.isCode && block.text);
  const hasProseMatch = sumTermValues(headingStems) || prose.some((block) => sumTermValues(block.stems));
  const candidates = hasProseMatch && prose.length ? prose : blocks, values = candidates.map((block) => sumTermValues(block.stems));
  // The following blocks complete a short one, such as a table cell.
  return candidates.slice(values.indexOf(Math.max(...values))).slice(0, 3).map((block) => block.text).join(" ");
}

/** Return the <li> of one result, with a link to the page and to each of its matching sections. */
export function renderResult({ page, sections }, terms, { analyzer, languages }) {
  const href = resolveUrlPath(page.urlPath);
  const createLink = (text, id) => createElement("a", highlightText(text, terms, analyzer), { href: id ? `${href}#${id}` : href });
  const createExcerpt = (section) => createElement("p", highlightText(selectExcerptText(section, terms), terms, analyzer, EXCERPT_LENGTH));
  const sectionItems = sections.filter(({ id }) => id).map(
    (section) => createElement("li", [createLink(section.heading, section.id), createExcerpt(section)]),
  );
  const children = [createElement("h2", [createLink(page.title)]), ...sections.filter(({ id }) => !id).map(createExcerpt)];
  if (sectionItems.length) children.push(createElement("ul", sectionItems));
  return createElement("li", children, page.language === languages[0] ? {} : { lang: page.language });
}

/** Return a link to a page, labeled with its title. */
export function createPageLink({ urlPath, title, language }) {
  return createElement("a", [title], { href: resolveUrlPath(urlPath), lang: language });
}
