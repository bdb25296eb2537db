// Tokenization, normalization and stemming, which apply equally to pages and to queries.
// render/writers/search.py in the generator must tokenize and normalize identically.

export const CJK_RANGES = "\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af";
export const CJK = new RegExp(`[${CJK_RANGES}]`);
const TOKEN = new RegExp(`[${CJK_RANGES}]+|[[\\p{L}\\p{N}]--[${CJK_RANGES}]]+`, "gv");
const ASCII = /^[\0-\x7f]*$/; // ASCII text skips the Unicode patterns, which are slow to compile and to run.
const CAMEL_CASE_BOUNDARY = /(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/;
// Letters that Unicode does not decompose into a base letter and an accent.
const BASE_LETTERS = { ł: "l", ø: "o", ß: "ss", đ: "d", ð: "d", þ: "th", æ: "ae", œ: "oe", ı: "i", ħ: "h", ς: "σ" };

const IRREGULAR_FORMS = new Map(Object.entries({
  paid: "pay", wrote: "write", written: "write", sent: "send", spent: "spend", kept: "keep", built: "build",
  made: "make", lost: "lose", broken: "break", hidden: "hide", chosen: "choose", stolen: "steal", shown: "show",
  grey: "gray", artefact: "artifact", cheque: "check", practise: "practice", aluminium: "aluminum", ageing: "aging",
}));
const SHORT_STEM = /^[^aeiou]*[aeiou][^aeiouwxy]$/; // These keep a final e: "note" is not "not".
const DERIVATION_RULES = [
  [/(?<=...)ification$/, "ify"],
  [/(?<=.{5})at(?:ion|e)?$/, ""],
  [/(?<=...[ts])ion$/, "e"],
  [/(?<=.{4})(?:ment|ly|ness)$/, ""],
  [/(?<=.{5})(?:al|able)$/, ""],
];
// These map British and American spellings to one stem. A false match is harmless, as both sides change.
const SPELLING_RULES = [
  [/(?<=..[iy])s$/, "z"], [/(?<=...)our/, "or"], [/(?<=..[tb])er$/, "r"], [/(?<=..)enc$/, "ens"],
  [/(?<=...)ogu$/, "og"], [/(?<=..)y$/, "i"], [/(?<=.)([b-z])\1$/, "$1"],
];
const INFLECTIONS = {
  de: /(?<=...)(?:ung)?(?:e[mnrs]?)?$/,
  es: /(?<=...)(?:acion|[ai]d[ao]|ando|iendo|[aei]r|[aeo])$/,
  fr: /(?<=...)(?:e[rz]?|ent|aux|x)$/,
  it: /(?<=...)(?:azion[ei]?|[aei]re?|[aeio])$/,
  nl: /(?<=...)(?:ing)?(?:en)?$/,
  pl: /(?<=...)(?:ami|ach|ego|ow|om|em|ie|[aeiouy])$/,
  pt: /(?<=...)(?:acao|aco|[ai]d[ao]|[aei]r|[aeo])$/,
  ru: /(?<=...)(?:[ая]м?и|[ое]го|[аоеиыя][вмх]|ть|[аеиоуыьюя]{1,2})$/,
};

/** Return `word` in lower case and without accents. */
export function normalizeWord(word) {
  if (ASCII.test(word)) return word.toLowerCase();
  const unaccented = word.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize().toLowerCase();
  return unaccented.replace(/[^a-z]/g, (letter) => BASE_LETTERS[letter] ?? letter);
}

/** Return the global regular expression that matches each token of `text`. */
export function getTokenPattern(text) {
  return ASCII.test(text) ? /[a-z\d]+/gi : TOKEN;
}

/** Return the words and the runs of CJK characters in `text`, with their case. */
export function splitTokens(text) {
  return text.normalize("NFKC").match(getTokenPattern(text)) ?? [];
}

/** Return the normalized parts of a camelCase `token`, or an empty array if it has one part. */
export function splitCamelCase(token) {
  const parts = token.split(CAMEL_CASE_BOUNDARY);
  return parts.length > 1 ? parts.map(normalizeWord) : [];
}

function applyRules(word, rules) {
  return rules.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), word);
}

function stemEnglish(word) {
  if (!/^[a-z]{3,}$/.test(word)) return word;
  let stem = word.replace(/(?<=..)ie[sd]$/, "y").replace(/(?<=..[^su])(?<!si)s$/, "");
  stem = IRREGULAR_FORMS.get(stem) ?? stem;
  const base = stem.match(/^(.*[aeiouy].*)(?:ing|(?<!e)ed)$/)?.[1];
  if (base?.length > 1) stem = SHORT_STEM.test(base) ? `${base}e` : base;
  stem = applyRules(stem, DERIVATION_RULES);
  if (stem.length > 3 && !SHORT_STEM.test(stem.slice(0, -1))) stem = stem.replace(/e$/, "");
  return applyRules(stem, SPELLING_RULES);
}

/** Converts text to stems. English rules always apply, since every language's pages quote English. */
export class Analyzer {
  #stemsByToken = new Map();
  /** The stem of each normalized word that `analyzeText` has seen. */
  vocabulary = new Map();

  constructor(language) {
    this.language = language.split(/[-_]/)[0];
  }

  /** Return the stem of a normalized `word`. */
  stemWord(word) {
    const stem = stemEnglish(word), inflection = INFLECTIONS[this.language];
    return inflection ? stem.replace(inflection, "") : stem;
  }

  /** Return the stems of `text`, each between spaces, so that a substring search finds words and phrases. */
  analyzeText(text) {
    return ` ${splitTokens(text).map((token) => this.analyzeToken(token)).join(" ")} `;
  }

  /** Return the stem of `token`, followed by the stems of its camelCase parts. */
  analyzeToken(token) {
    const cachedStems = this.#stemsByToken.get(token);
    if (cachedStems) return cachedStems;
    if (CJK.test(token)) return token;
    const words = [normalizeWord(token), ...splitCamelCase(token)];
    for (const word of words) if (!this.vocabulary.has(word)) this.vocabulary.set(word, this.stemWord(word));
    const stems = words.map((word) => this.vocabulary.get(word)).join(" ");
    this.#stemsByToken.set(token, stems);
    return stems;
  }
}

/** Return the number of insertions, deletions, substitutions and transpositions between two strings. */
export function computeEditDistance(source, target) {
  let olderRow, previousRow = Array.from({ length: target.length + 1 }, (_, column) => column);
  for (let line = 1; line <= source.length; line++) {
    const row = [line];
    for (let column = 1; column <= target.length; column++) {
      const substitution = previousRow[column - 1] + (source[line - 1] !== target[column - 1]);
      row[column] = Math.min(previousRow[column] + 1, row[column - 1] + 1, substitution);
      if (line > 1 && column > 1 && source[line - 1] === target[column - 2] && source[line - 2] === target[column - 1]) {
        row[column] = Math.min(row[column], olderRow[column - 2] + 1);
      }
    }
    [olderRow, previousRow] = [previousRow, row];
  }
  return previousRow.at(-1);
}
