// Ranks pages: a term's rarity times its strength in the page's fields, plus the best section's score.

import { Corpus } from "./corpus.js";
import { createVariant, QueryParser } from "./query.js";

const BATCH_SIZE = 10, MAX_SECTION_COUNT = 3;
const FIELD_WEIGHTS = { title: 2.4, path: 1.4, description: 1, headings: 1.1 };
const TEXT_WEIGHT = 2.2, CODE_WEIGHT = 0.2, SECTION_HEADING_WEIGHT = 1.5, PHRASE_WEIGHT = 0.5;
const TYPICAL_PAGE_LENGTH = 3000; // In characters. Longer pages need more occurrences for the same score.
const UNTRANSLATED_FACTOR = 0.6;
const MIN_PARTIAL_SCORE_RATIO = 0.25; // A page that lacks a term is listed only if it scores this share of the best.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const countMatches = (variant, stems) => stems.match(variant.pattern)?.length ?? 0;
const compareScores = (left, right) => right.score - left.score;

/** Return whether `stems`, from `Analyzer.analyzeText`, has any variant of `term`. */
export function containsTerm(stems, term) {
  return term.variants.some((variant) => countMatches(variant, stems));
}

function computeTextStrength(variant, prose, code, saturation) {
  const frequency = countMatches(variant, prose) + CODE_WEIGHT * Math.min(3, countMatches(variant, code));
  return frequency / (frequency + saturation);
}

function computePageStrength(variant, { fields }) {
  const saturation = 1 + fields.prose.length / TYPICAL_PAGE_LENGTH;
  const fieldWeights = Object.entries(FIELD_WEIGHTS).map(([name, weight]) => (countMatches(variant, fields[name]) ? weight : 0));
  return sum(fieldWeights) + TEXT_WEIGHT * computeTextStrength(variant, fields.prose, fields.code, saturation);
}

/** Set each variant's `postings` and `value`, and drop the variants that no page has. */
async function loadPostings(term, corpus) {
  await Promise.all(term.variants.map(async (variant) => {
    variant.postings = corpus.isSliced
      ? await corpus.loadSlicePostings(variant.stems)
      : new Map(corpus.pages.map((page) => [page, computePageStrength(variant, page)]).filter(([, strength]) => strength));
  }));
  const computeRarity = (pageCount) => 0.3 + Math.log(1 + (corpus.pages.length - pageCount + 0.5) / (pageCount + 0.5));
  const variants = term.variants.filter((variant) => variant.postings.size);
  const exactVariants = variants.filter((variant) => !variant.isFallback);
  term.variants = exactVariants.length ? exactVariants : variants.slice(0, 1);
  // A rare synonym or completion must not outrank the word itself, and common ones make the term less selective.
  const typedPageCount = variants.find((variant) => variant.weight === 1)?.postings.size ?? 0;
  const anyPageCount = new Set(term.variants.flatMap((variant) => [...variant.postings.keys()])).size;
  for (const variant of term.variants) {
    const rarity = computeRarity(Math.max(typedPageCount, variant.postings.size));
    variant.value = (term.weight * variant.weight * (2 * rarity + computeRarity(anyPageCount))) / 3;
  }
  term.value = Math.max(0, ...term.variants.map((variant) => variant.value));
}

/** Return the `score` of a page or section, and its `coverage`, the weighted share of `terms` that it has. */
function scoreTerms(terms, getStrength) {
  let score = 0, matchedValue = 0;
  for (const term of terms) {
    const scores = term.variants.map((variant) => variant.value * getStrength(variant)), best = Math.max(...scores);
    score += best + Math.min(0.3 * best, 0.2 * (sum(scores) - best)); // Further variants add a little.
    if (best) matchedValue += term.value;
  }
  return { score, coverage: matchedValue / sum(terms.map((term) => term.value)) };
}

function scoreSection(section, { terms, phrases, words }) {
  const { headingStems, proseStems, codeStems } = section;
  const { score, coverage } = scoreTerms(terms, (variant) => (
    (countMatches(variant, headingStems) ? SECTION_HEADING_WEIGHT : 0) + computeTextStrength(variant, proseStems, codeStems, 1)
  ));
  if (!score) return { ...section, score, coverage };
  // A heading that is mostly the query is the likeliest answer. Here, stop words break ties.
  const remainder = [...terms.flatMap((term) => term.variants), ...words].reduce(
    (stems, variant) => stems.replace(variant.pattern, ""), headingStems,
  );
  const hasTermInHeading = terms.some((term) => containsTerm(headingStems, term));
  const headingShare = hasTermInHeading ? 1 - remainder.replaceAll(" ", "").length / headingStems.replaceAll(" ", "").length : 0;
  const phraseCount = phrases.filter((phrase) => countMatches(phrase, `${headingStems}|${proseStems}|${codeStems}`)).length;
  const bonus = headingShare ** 2 + (PHRASE_WEIGHT * phraseCount) / Math.max(1, phrases.length);
  return { ...section, coverage, score: score * coverage * (1 + bonus) };
}

/** Answers queries over one `Corpus`. */
export class SearchEngine {
  /** Fetch the index of each of `languages`: the reader's, then the source language. */
  static async loadLanguages(languages) {
    return new SearchEngine(await Corpus.loadLanguages(languages));
  }

  constructor(corpus) {
    Object.assign(this, { corpus, parser: new QueryParser(corpus) });
  }

  /** Return the state of a search for `queryText`. Its `candidates` are the pages not yet returned, best first. */
  async startSearch(queryText) {
    const { words, terms: allTerms } = await this.parser.parseQuery(queryText);
    await Promise.all(allTerms.map((term) => loadPostings(term, this.corpus)));
    const terms = allTerms.filter((term) => term.value);
    const search = {
      allTerms,
      terms,
      words: words.map((word) => createVariant([word.stem], 1)),
      phrases: words.slice(1).flatMap((word, index) => (word.weight || words[index].weight ? createVariant([words[index].stem, word.stem], 1) : [])),
      corrections: words.filter((word) => word.isCorrected).map((word) => word.text),
    };
    // If only the generic words of a query are on the site, their pages don't answer it.
    const hasSubject = terms.some((term) => term.weight === 1) || allTerms.every((term) => term.weight < 1);
    const pages = new Set(hasSubject ? terms.flatMap((term) => term.variants.flatMap((variant) => [...variant.postings.keys()])) : []);
    const results = Array.from(pages, (page) => this.#scorePage(page, search, !this.corpus.isSliced)).sort(compareScores);
    search.candidates = results.filter(({ coverage, score }) => coverage === 1 || score >= MIN_PARTIAL_SCORE_RATIO * results[0].score);
    return search;
  }

  /** Remove up to `count` candidates from `search`, and return them as `{page, sections, isPartial}`, best first. */
  async loadNextResults(search, count = BATCH_SIZE) {
    const pages = await Promise.all(search.candidates.slice(0, count).map(({ page }) => this.corpus.loadPage(page)));
    search.candidates.splice(0, count);
    // The slices have no word order, so a fetched page may lack a phrase or a long CJK word.
    return pages.map((page) => this.#scorePage(page, search, true)).filter(({ score }) => score).sort(compareScores);
  }

  #scorePage(page, search, hasText) {
    const getStrength = (variant) => (hasText && this.corpus.isSliced ? computePageStrength(variant, page) : variant.postings.get(page) ?? 0);
    const { score, coverage } = scoreTerms(search.terms, getStrength);
    const sections = hasText ? page.sections.map((section) => scoreSection(section, search)).sort(compareScores) : [];
    const languageFactor = page.language === this.corpus.languages[0] ? 1 : UNTRANSLATED_FACTOR;
    return {
      page,
      coverage,
      score: (score + (sections[0]?.score ?? 0)) * coverage * languageFactor,
      sections: sections.filter((section, index) => !index || section.score > 0.4 * sections[0].score).slice(0, MAX_SECTION_COUNT),
      isPartial: search.allTerms.some((term) => term.weight === 1 && !term.variants.some(getStrength)),
    };
  }
}
