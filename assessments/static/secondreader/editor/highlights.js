// Highlights each comment's quotation in the text, and relocates it after each edit.

// A shorter quotation matches only if the text before or after it matches too.
const MIN_STANDALONE_QUOTE_LENGTH = 25;
const CONTEXT_LENGTH = 10;
const LETTER = /[\p{L}\p{N}'’]/u;

// Returns the text of the draft that has the displayed feedback, or null.
export const getDraftText = () => JSON.parse(document.getElementById("draft-text")?.textContent ?? "null");

export function readComments(panel) {
  const draft = getDraftText();
  if (draft === null) return [];
  // The server counts code points, and JavaScript counts UTF-16 units.
  const units = [0];
  for (const character of draft) units.push(units.at(-1) + character.length);
  // A comment on a repeated error yields one entry for each occurrence.
  return [...panel.querySelectorAll(".comment[data-spans]")].flatMap((element) =>
    element.dataset.spans.split(" ").map((span) => {
      const [start, end] = span.split("-").map((offset) => units[offset]);
      return { element, draft, critic: element.dataset.critic, start, end };
    }),
  );
}

// Returns the structure marks while their section is open, and otherwise the comments. A trait's
// quotations are included while its section is open.
export function selectVisibleComments(comments) {
  const showsStructure = Boolean(document.getElementById("structure")?.open);
  return comments.filter(({ element }) => Boolean(element.closest("#structure")) === showsStructure && !element.closest(".trait-step:not([open])"));
}

// Sets each comment's `range` to its [start, end] in `text`, or to null if its quotation was edited.
export function locateComments(comments, text) {
  for (const comment of comments) {
    const start = text === comment.draft ? comment.start : findQuoteOffset(comment, text);
    comment.range = start === undefined ? null : [start, start + comment.end - comment.start];
  }
  for (const [element, occurrences] of Map.groupBy(comments, ({ element }) => element)) {
    element.classList.toggle("changed", !occurrences.some(({ range }) => range));
  }
}

function findQuoteOffset({ draft, start, end }, text) {
  const quote = draft.slice(start, end);
  const before = draft.slice(Math.max(start - CONTEXT_LENGTH, 0), start);
  const after = draft.slice(end, end + CONTEXT_LENGTH);
  let bestOffset;
  for (let offset = text.indexOf(quote); offset >= 0; offset = text.indexOf(quote, offset + 1)) {
    const stop = offset + quote.length;
    const isWholeWord = !(LETTER.test(text[offset - 1] ?? "") && !LETTER.test(before.at(-1) ?? "")) && !(LETTER.test(text[stop] ?? "") && !LETTER.test(after[0] ?? ""));
    const hasMatchingContext = quote.length >= MIN_STANDALONE_QUOTE_LENGTH || (before && text.endsWith(before, offset)) || (after && text.startsWith(after, stop));
    if (isWholeWord && hasMatchingContext && (bestOffset === undefined || Math.abs(offset - start) < Math.abs(bestOffset - start))) bestOffset = offset;
  }
  return bestOffset;
}

// Returns the shortest comment whose range contains `start` to `end`. A strength loses a tie.
export function findCommentAt(comments, start, end) {
  const covering = comments.filter(({ range }) => range && range[0] <= start && end <= range[1]);
  return covering.sort((a, b) => a.end - a.start - (b.end - b.start) || (a.critic === "strength") - (b.critic === "strength"))[0];
}

export function renderHighlights(layer, comments, text) {
  const boundaries = [...new Set([0, text.length, ...comments.flatMap(({ range }) => range ?? [])])].sort((a, b) => a - b);
  const segments = boundaries.slice(1).map((end, index) => {
    const segment = text.slice(boundaries[index], end);
    const comment = findCommentAt(comments, boundaries[index], end);
    if (!comment) return segment;
    const mark = Object.assign(document.createElement("mark"), { className: comment.critic, textContent: segment });
    for (const other of comments) if (other.range?.[0] === boundaries[index]) other.mark = mark;
    return mark;
  });
  // A trailing line break has no height unless content follows it.
  layer.replaceChildren(...segments, "\n ");
}
