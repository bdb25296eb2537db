// Converts a query to terms. A term is a query word, with the variants that count as a match for it.

import { GENERIC_WEIGHT, QuerySegmenter } from "./segmentation.js";
import { CJK, computeEditDistance, normalizeWord, splitTokens } from "./text.js";

const MAX_TERM_COUNT = 12, MAX_COMPLETION_COUNT = 20, MAX_SYNONYM_WORD_COUNT = 5, MAX_WORD_LENGTH = 40;
const SYNONYM_WEIGHT = 0.7, COMPLETION_WEIGHT = 0.8, LONGER_WORD_WEIGHT = 0.3, FALLBACK_WEIGHT = 0.6;

/** Return the regular expression source that matches `stem` in the output of `Analyzer.analyzeText`. */
function buildStemPattern(stem) {
  if (!CJK.test(stem)) return `(?<= )${stem}(?= )`;
  if (!/\p{sc=Hang}/u.test(stem)) return stem;
  return stem.length > 1 ? [...stem].join(" ?") : `(?<= )${stem}`; // Spacing in Korean compounds varies.
}

/** Return a variant, which matches `stems` as a phrase. */
export function createVariant(stems, weight, isFallback = false) {
  return { stems, weight, isFallback, pattern: new RegExp(stems.map(buildStemPattern).join(" ?"), "g") };
}

/** Parses queries with the vocabulary and the synonyms of a `Corpus`. */
export class QueryParser {
  #synonyms = new Map(); // Stems joined without spaces, to the stem lists of their synonyms.
  #synonymWords = new Map(); // Word to stem.

  constructor(corpus) {
    this.corpus = corpus;
    const stemPhrase = (phrase) => splitTokens(phrase).map(normalizeWord).map((word) => {
      if (!CJK.test(word)) this.#synonymWords.set(word, corpus.analyzer.stemWord(word));
      return this.#synonymWords.get(word) ?? word;
    });
    for (const [sources, targets = sources] of corpus.synonymRules) {
      const targetStems = targets.map(stemPhrase);
      for (const key of sources.map((phrase) => stemPhrase(phrase).join(""))) {
        this.#synonyms.set(key, [...(this.#synonyms.get(key) ?? []), ...targetStems]);
      }
    }
    this.segmenter = new QuerySegmenter(corpus.languages, [...this.#synonyms.keys()]);
  }

  /** Return the query's `words`, including stop words, and its `terms`. A corrected word has `isCorrected`. */
  async parseQuery(query) {
    const words = this.segmenter.splitQuery(query);
    for (const word of words) Object.assign(word, { stem: this.corpus.analyzer.stemWord(word.text), variants: [] });
    this.#addSynonyms(words);
    // A query of stop words alone, such as "with", is searched as typed.
    if (!words.some((word) => word.weight)) for (const word of words) word.weight = 1;
    const contentWords = words.filter((word) => word.weight).slice(0, MAX_TERM_COUNT);
    const vocabularies = await Promise.all(contentWords.map((word) => this.corpus.loadVocabulary(word.text)));
    contentWords.forEach((word, index) => this.#expandWord(word, words[words.indexOf(word) + 1], vocabularies[index]));
    if (words.some((word) => word.isCorrected)) this.#addSynonyms(words);
    const terms = contentWords.filter((word) => word.weight);
    for (const term of terms) {
      const variants = [createVariant([term.stem], 1), ...term.variants];
      const groups = Map.groupBy(variants.sort((left, right) => right.weight - left.weight), (variant) => variant.pattern.source);
      term.variants = Array.from(groups.values(), (group) => group[0]);
    }
    return { words, terms: [...new Map(terms.map((term) => [term.stem, term])).values()] };
  }

  /** Return the site's word that is nearest to any of `terms`, at a greater distance than a typo. */
  async findNearestWord(terms) {
    for (const { text } of terms.filter((term) => !CJK.test(term.text))) {
      const word = findClosestWord(text, (await this.corpus.loadVocabulary(text)).keys(), Math.floor(text.length / 2));
      if (word && word !== text) return word;
    }
    return null;
  }

  #addSynonyms(words) {
    for (let start = 0; start < words.length; start++) {
      for (let end = Math.min(words.length, start + MAX_SYNONYM_WORD_COUNT); end > start; end--) {
        const span = words.slice(start, end), key = span.map((word) => word.stem).join("");
        const keys = span.length > 1 ? [key] : [key, ...span[0].fallbacks];
        const synonyms = keys.map((candidate) => this.#synonyms.get(candidate)).find(Boolean);
        if (!synonyms) continue;
        // A phrase of stop words, such as "how much", is the subject only if the query has no other.
        if (!span.some((word) => word.weight)) span[0].weight = words.some((word) => word.weight === 1) ? GENERIC_WEIGHT : 1;
        for (const word of span) word.variants.push(...synonyms.map((stems) => createVariant(stems, SYNONYM_WEIGHT)));
        start = end - 1;
        break;
      }
    }
  }

  #expandWord(word, nextWord, vocabulary) {
    const { text, variants } = word, stemWord = (part) => this.corpus.analyzer.stemWord(part);
    if (CJK.test(text)) return variants.push(...word.fallbacks.map((prefix) => createVariant([prefix], FALLBACK_WEIGHT, true)));
    const stems = new Set(vocabulary.values()), isKnown = stems.has(word.stem);
    if (word.parts.length) variants.push(createVariant(word.parts.map(stemWord), 1));
    if (nextWord && stems.has(stemWord(text + nextWord.text))) {
      for (const part of [word, nextWord]) part.variants.push(createVariant([stemWord(text + nextWord.text)], 1));
    }
    const isResolved = isKnown || variants.length > 0;
    if (!isResolved || (text.length > 3 && !/\d/.test(text))) {
      const completions = [...vocabulary.keys()].filter((candidate) => candidate.startsWith(text));
      for (const completion of completions.sort((left, right) => left.length - right.length).slice(0, MAX_COMPLETION_COUNT)) {
        variants.push(createVariant([vocabulary.get(completion)], isResolved ? LONGER_WORD_WEIGHT : COMPLETION_WEIGHT));
      }
    }
    if (!isKnown && !variants.length && word.weight === 1 && !/\d/.test(text)) this.#correctWord(word, vocabulary);
  }

  #correctWord(word, vocabulary) {
    const { text } = word, { stopWords } = this.segmenter, maxDistance = text.length < 4 ? 0 : text.length < 8 ? 1 : 2;
    // Short words have many neighbors, and a typo is rarely in the first letter.
    const candidates = [...this.#synonymWords.keys(), ...vocabulary.keys(), ...stopWords].filter(
      (candidate) => candidate[0] === text[0] || candidate.startsWith(text[1] + text[0]) || text.length > 5,
    );
    const correction = findClosestWord(text, candidates, maxDistance);
    if (correction) {
      const stem = this.corpus.analyzer.stemWord(correction);
      Object.assign(word, { text: correction, stem, isCorrected: true, weight: stopWords.has(correction) ? 0 : 1 });
      return;
    }
    for (let offset = 3; offset <= Math.min(text.length, MAX_WORD_LENGTH) - 2; offset++) { // A missing space.
      const stems = [text.slice(0, offset), text.slice(offset)].map((part) => vocabulary.get(part));
      if (stems.every(Boolean)) word.variants.push(createVariant(stems, 1));
    }
  }
}

function findClosestWord(text, candidates, maxDistance) {
  let closestWord = null, minCost = maxDistance + 0.5;
  for (const candidate of text.length > MAX_WORD_LENGTH ? [] : candidates) {
    if (Math.abs(candidate.length - text.length) > maxDistance) continue;
    // On a tie, an omitted letter is likelier than an extra one, and the first letter is likely right.
    const cost = computeEditDistance(text, candidate) + 0.2 * (candidate[0] !== text[0]) + 0.1 * (candidate.length < text.length);
    if (cost < minCost) [closestWord, minCost] = [candidate, cost];
  }
  return closestWord;
}
