// Splits a query into words, and weights them: question words and grammatical endings get weight 0.

import { CJK, CJK_RANGES, normalizeWord, splitCamelCase, splitTokens } from "./text.js";

const STOP_WORDS = {
  en: `a about actually after all also am an and any anybody anyone anything are aren as at be because been being but
    by can cannot cant could d define definition did didn do does doesn doesnt doing don dont each else even ever
    exactly explain for from had has have he her here him his how i if im in into is isn isnt it its just ll m many may
    me mean meaning means meant might much must my myself no not of on or our please possible re really s shall she
    should so some somebody someone something still such t tell than that the their them then there these they thing
    things this those to too up us ve very via want was we were what whats when where whether which while who whom
    whose why will with won would yet you your`,
  de: "das dem den der die ein eine einen es fur ich im in ist kann man mit oder sind und von wann warum was wer wie wo zu",
  es: "como con cual cuando de del donde el en es la las los o para por puedo que quien se un una y",
  fr: "ce comment d dans de des du en est et je l la le les ou pour pourquoi qu quand que quel quelle qui un une",
  it: "che chi come con cosa di dove e il in la le per perche posso quando si un una",
  nl: "de een en het hoe ik in is kan met van voor waar waarom wanneer wat wie",
  pl: "co czy dla dlaczego do gdzie i jak jest kiedy kto na sie to w z",
  pt: "a como da de do e em o onde os para por posso qual quando que quem um uma",
  ru: "в где для и как когда кто ли можно на почему с такое что это",
};
// Words that a question often has and that rarely identify its subject.
const GENERIC_WORDS = new Set(`find get gets give go happen happens know let look make need needs new now one only out
  own put see set take use used uses using way without work works`.split(/\s+/));
export const GENERIC_WEIGHT = 0.4;

const CJK_STOP_PHRASES = `什么意思 什么时候 是什么 为什么 什么 怎么样 怎么办 怎么 怎样 如何 是否 能否 能不能 可不可以 会不会
  是不是 有没有 要不要 可以 需要 应该 哪里 哪儿 哪些 哪个 多少 请问 意思 含义 这个 那个 我们 你们 一个 一下 如果 关于
  について ください 教えて 知りたい 意味 方法 場合 必要 可能`.split(/\s+/);
const JAPANESE_AND_CHINESE_STOP_WORD = /^(?:\p{sc=Hira}+|[的了吗呢吧啊呀么是在有和与或我你您它他她这那哪谁啥能会要该把被让给对从到就都也还个些不没很想请里后时何誰私方]+)$/u;
const KOREAN_STOP_WORD = new RegExp(
  "^(?:무엇|뭐|뭔|뭘|무슨|어떻|어떤|어디|언제|누구|누가|얼마나|왜$|뜻|의미|방법|알려|궁금|싶|있|없|필요|가능|[이그저](?:것|거|게|건)" +
  "|(?:수|것|거|건|게|때|법|좀|안|못|잘|내|제|내가|제가|나의|우리|이|그|할|될|하는|되는|해야|대해|대한|대해서|경우)$)",
);
const KOREAN_PARTICLE = "(?:에서|에게|한테|으로|부터|까지|보다|처럼|이란|이랑|[을를이가은는에의로와과도만란랑])[는도의]?";
const KOREAN_SENTENCE_ENDING =
  "(?:[하되]|시키|[해아어]주|[했됐있었았]|[으이])?(?:나요|는지|려면|세요|[습]?니까|[습]?니다|죠)" +
  "|[인한된은는]가요?|[입합됩]니[까다]|[할될을일]까요?|[이]?[예에]요|[해돼어아]요|인지";
const KOREAN_VERB_ENDING = "(?:[하되]|시키)(?:[는면기고지게다나]|려고|도록)|[해돼][야도서]?|[하되할될된됨한함들]|으면|[기면요야]";
// A one-syllable stem is accepted only before a sentence ending, since "평가" only seems to end in a particle.
const KOREAN_SENTENCE_WORD = new RegExp(`^(.*?)(?:${KOREAN_SENTENCE_ENDING})$`);
const KOREAN_SUFFIX = `(?:${KOREAN_VERB_ENDING})?(?:${KOREAN_PARTICLE})?`;
const KOREAN_INFLECTED_WORD = new RegExp(`^(.{2,}?)${KOREAN_SUFFIX}$`), KOREAN_SUFFIX_ONLY = new RegExp(`^${KOREAN_SUFFIX}$`);
const HANGUL = /\p{sc=Hang}/u;
const QUERY_SPAN = new RegExp(`[${CJK_RANGES}]+(?: [${CJK_RANGES}]+)*|[^${CJK_RANGES}]+`, "g");

/** Splits queries in `languages`. CJK words of `dictionary`, the site's synonyms, are never split. */
export class QuerySegmenter {
  constructor(languages, dictionary) {
    this.stopWords = new Set(["en", ...languages].flatMap((code) => STOP_WORDS[code.split(/[-_]/)[0]]?.split(/\s+/) ?? []));
    this.dictionary = new Set(dictionary.filter((word) => word.length > 1 && /^[^a-z0-9]+$/.test(word) && CJK.test(word)));
    const patterns = [...this.dictionary, ...CJK_STOP_PHRASES].sort((left, right) => right.length - left.length).map(
      // Part of a katakana word is not a word: ログ is not in ログイン.
      (word) => (/^[ァ-ー]+$/.test(word) ? `(?<![ァ-ー])${word}(?!ー?[ァ-ヺ])` : [...word].join(HANGUL.test(word) ? " ?" : "")),
    );
    this.dictionaryPattern = new RegExp(`(${patterns.join("|")})`);
  }

  /** Return `{text, weight, parts, fallbacks}` for each word. `fallbacks` are shorter forms of a CJK word. */
  splitQuery(query) {
    const spans = query.normalize("NFKC").match(QUERY_SPAN) ?? [];
    const words = spans.flatMap((span, index) => {
      if (CJK.test(span)) return this.#splitCjkSpan(span, /\w$/.test(spans[index - 1] ?? ""));
      return splitTokens(span).map((token) => {
        const text = normalizeWord(token), weight = this.stopWords.has(text) ? 0 : GENERIC_WORDS.has(text) ? GENERIC_WEIGHT : 1;
        return { text, weight, parts: splitCamelCase(token) };
      });
    });
    return words.map((word) => ({ parts: [], fallbacks: [], ...word }));
  }

  #splitCjkSpan(span, followsWord) {
    return span.split(this.dictionaryPattern).flatMap((piece, pieceIndex) => {
      const text = piece.replaceAll(" ", "");
      if (pieceIndex % 2) return { text, weight: this.dictionary.has(text) ? 1 : 0 };
      return piece.split(" ").flatMap((run, runIndex) => {
        if (!HANGUL.test(run)) return splitJapaneseOrChinese(run);
        return parseKoreanWord(run, runIndex === 0 && (pieceIndex > 0 || followsWord));
      });
    });
  }
}

function splitJapaneseOrChinese(run) {
  const segments = run ? new Intl.Segmenter("ja", { granularity: "word" }).segment(run) : [];
  return Array.from(segments, ({ segment }) => {
    if (JAPANESE_AND_CHINESE_STOP_WORD.test(segment)) return { text: segment, weight: 0 };
    // The kana after a verb's kanji vary with its inflection, and a final ー with the author.
    const text = segment.replace(/(?<=..)[的了吗呢]$|(?<=...)ー$/, "");
    const fallbacks = [text.match(/^\p{sc=Han}+\p{sc=Hira}/u), text.match(/^\p{sc=Han}{1,2}/u)].flatMap((match) => match ?? []);
    return { text, weight: text.length > 1 ? 1 : GENERIC_WEIGHT, fallbacks };
  });
}

function parseKoreanWord(word, isSuffix) {
  const text = word.match(KOREAN_SENTENCE_WORD)?.[1] ?? word.match(KOREAN_INFLECTED_WORD)?.[1] ?? word;
  const isEnding = !text || (isSuffix && (text.length === 1 || KOREAN_SUFFIX_ONLY.test(word)));
  if (isEnding || KOREAN_STOP_WORD.test(word) || KOREAN_STOP_WORD.test(text)) return { text: word, weight: 0 };
  const fallbacks = Array.from(text.slice(1), (_, index) => text.slice(0, -1 - index));
  return { text, weight: text.length > 1 ? 1 : GENERIC_WEIGHT, fallbacks: fallbacks.filter((prefix) => prefix.length > 1 || text.length === 2) };
}
