// Counts words as scoring/text/word_count.py does. A browser test checks that the two agree.

const UNSPACED = "\\u3040-\\u30ff\\u3400-\\u9fff";
// Python's \s. JavaScript's includes U+FEFF, and lacks U+001C to U+001F and U+0085.
const SPACE = "\\p{White_Space}\\x1c-\\x1f";
const CHUNK = new RegExp(`[${UNSPACED}]|[^${SPACE}–—${UNSPACED}]+`, "gu");

export function countWords(text) {
  return (text.match(CHUNK) ?? []).filter((chunk) => /[\p{L}\p{N}]/u.test(chunk)).length;
}
