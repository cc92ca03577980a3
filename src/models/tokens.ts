/** Segmenting a string takes time that grows with the square of its length, so long runs are cut first. */
const MAX_RUN = 500;
const MAX_TOKEN = 100;

/** Letters, digits and marks, with apostrophes, and with the points and commas of numbers. */
const RUN = new RegExp(`(?:[\\p{L}\\p{N}\\p{M}']|(?<=\\d)[.,](?=\\d)){1,${MAX_RUN}}`, "gu");

/** What Unicode does not take apart. */
const PLAIN: Record<string, string> = { "’": "'", ß: "ss", ł: "l", ø: "o", đ: "d", æ: "ae", œ: "oe", ı: "i" };

let segmenter: Intl.Segmenter | undefined;

/**
 * The distinct words of a text, as search compares them: in lower case and compatibility form, and without the accents
 * of Latin letters. Japanese, Chinese and Thai are split by the dictionaries of `Intl.Segmenter`.
 */
export function tokenize(text: string): string[] {
  const folded = text
    .normalize("NFKD")
    .replace(/(\p{Script=Latin})\p{M}+/gu, "$1")
    .normalize("NFC")
    .toLowerCase()
    .replace(/[’ßłøđæœı]/g, (letter) => PLAIN[letter]!);
  const tokens = new Set<string>();
  const add = (word: string): unknown =>
    tokens.add(word.length > MAX_TOKEN ? [...word].slice(0, MAX_TOKEN).join("") : word);
  for (const run of folded.match(RUN) ?? []) {
    if (/^[a-z\d]+$/.test(run)) add(run);
    else {
      // The locale is fixed, so that every machine stores the same words.
      segmenter ??= new Intl.Segmenter("en", { granularity: "word" });
      for (const { segment, isWordLike } of segmenter.segment(run)) if (isWordLike) add(segment);
    }
  }
  return [...tokens];
}
