"""Segmentation of a source into sections, by its headings or else by topic."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from scoring.feedback.config import MAX_SECTIONS, Section
from scoring.feedback.sentences import vectorize_sentences
from scoring.text.analysis import Analysis, analyse_text
from scoring.text.words import TAG, TokenFlag

# More sections than this are hard to read, so lower heading levels are dropped.
MAX_HEADINGS = 12
MAX_TOPICS = 8
# A source of n words gets about sqrt(n / this) topics: 4 for 600 words, and 8 for 2,500.
TOPIC_COUNT_SCALE = 40
# Shorter text under a heading is a title or a byline.
MIN_SECTION_WORDS = 8
# Text before the first heading needs this many words to be a section.
MIN_INTRODUCTION_WORDS = 30
MAX_CANDIDATE_BOUNDARIES = 300
# An automatic title has this many of its section's opening words.
MIN_TITLE_WORDS, MAX_TITLE_WORDS = 5, 9
MAX_TITLE_CHARACTERS = 200

_TERMINATOR_TAGS = frozenset(TAG[name] for name in ("period", "question", "exclamation", "quote"))
# Two or more words in capitals, as typeset at the start of a chapter.
_CAPITALS_RUN = re.compile(r"\b[A-Z][A-Z'’]+(?: [A-Z][A-Z'’]*\b)+")
_MARKDOWN_HEADING = re.compile(r"(?:^\ufeff?|(?<=[\r\n]))(#{1,6})[ \t]+(\S[^\r\n]*)")
# A short line that opens a block, ends in no full stop or comma, and is followed by a new sentence.
_PLAIN_TEXT_HEADING = re.compile(
    r"(?:^|(?<=\n\n)|(?<=\n\r\n)|(?<=[.!?”\"]\n)|(?<=[.!?”\"]\r\n))"
    r"()([^\W_a-z][^\r\n]{1,58}[^\s.,;:!\"”»])[ \t]*(?=\r?\n\s{0,9}[^\sa-z][^\r\n]{60})"
)


def split_sources(sources: Sequence[str], language: str) -> tuple[Section, ...]:
    max_sections = max(1, MAX_SECTIONS // max(len(sources), 1))
    return tuple(
        section
        for index, text in enumerate(sources)
        for section in split_source(text, language, index, max_sections)
    )


def split_source(
    text: str, language: str, source: int = 0, max_sections: int = MAX_SECTIONS
) -> list[Section]:
    """Return up to `max_sections` sections of `text`, which has the source index `source`."""
    parts = _split_by_headings(text, max_sections) or _split_by_topic(
        analyse_text(text, language), max_sections
    )
    return [
        Section(title[:MAX_TITLE_CHARACTERS], text[start:end], source=source, start=start)
        for title, start, end in parts
    ]


def _split_by_headings(text: str, max_sections: int) -> list[tuple[str, int, int]]:
    headings = list(_MARKDOWN_HEADING.finditer(text)) or list(_PLAIN_TEXT_HEADING.finditer(text))
    best: list[tuple[str, int, int]] = []
    for level in sorted({len(heading[1]) for heading in headings}):
        parts = _get_heading_sections(
            [heading for heading in headings if len(heading[1]) <= level], text
        )
        if len(parts) > (min(max_sections, MAX_HEADINGS) if best else max_sections):
            break
        best = parts if len(parts) > 1 else []
    return best


def _get_heading_sections(headings: list[re.Match[str]], text: str) -> list[tuple[str, int, int]]:
    ends = [heading.start() for heading in headings] + [len(text)]
    parts = [("Introduction", 0, ends[0], MIN_INTRODUCTION_WORDS)] + [
        (heading[2].strip("# \t") or "Untitled", heading.end(), end, MIN_SECTION_WORDS)
        for heading, end in zip(headings, ends[1:], strict=True)
    ]
    return [
        (title, end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip()))
        for title, start, end, min_words in parts
        if len(text[start:end].split()) >= min_words
    ]


def _split_by_topic(analysis: Analysis, max_sections: int) -> list[tuple[str, int, int]]:
    if not analysis.word_count:
        return []
    topic_count = round(math.sqrt(analysis.word_count / TOPIC_COUNT_SCALE))
    topic_count = max(1, min(topic_count, MAX_TOPICS, max_sections))
    # Prefer paragraph boundaries, if there are enough of them.
    bounds = analysis.paragraph_bounds
    if len(bounds) - 1 < min(topic_count, 3):
        bounds = analysis.sentence_bounds
    bounds = np.append(bounds[: -1 : math.ceil(len(bounds) / MAX_CANDIDATE_BOUNDARIES)], bounds[-1])
    boundaries = bounds[_optimize_boundaries(analysis, bounds, topic_count)].tolist()
    return [
        (_build_title(analysis, number, first, stop), *analysis.get_span(first, stop))
        for number, (first, stop) in enumerate(pairwise(boundaries), 1)
    ]


def _optimize_boundaries(
    analysis: Analysis, bounds: NDArray[np.intp], topic_count: int
) -> list[int]:
    """Return indices into `bounds` for up to `topic_count` segments, by dynamic programming.

    The objective is the sum over segments of the norm of their summed TF-IDF sentence vectors,
    which is largest when each segment's sentences share terms.
    """
    sentences = vectorize_sentences(analysis)
    idf = np.log((len(sentences) + 1) / sentences.incidence.sum(axis=0))
    rows = sentences.incidence @ diags_array(sentences.weights * idf)
    block = bounds.searchsorted(analysis.sentence_bounds[:-1], side="right") - 1
    blocks = csr_array((sentences.total_weights**-0.5, (block, np.arange(len(block))))) @ rows
    sums = np.pad((blocks @ blocks.T).toarray().cumsum(axis=0).cumsum(axis=1), (1, 0))
    segment_norms = np.sqrt(np.maximum(sums.diagonal()[:, None] + sums.diagonal() - 2 * sums, 0))
    size = bounds - bounds[:, None]
    segment_norms[size < bounds[-1] / topic_count / 2.5] = -np.inf

    best, paths = segment_norms[0], [[0, stop] for stop in range(len(bounds))]
    best_path = paths[-1]
    for _ in range(topic_count - 1):
        totals = best[:, None] + segment_norms
        best = totals.max(axis=0)
        paths = [[*paths[start], stop] for stop, start in enumerate(totals.argmax(axis=0))]
        best_path = paths[-1] if np.isfinite(best[-1]) else best_path
    return best_path


def _build_title(analysis: Analysis, number: int, first: int, stop: int) -> str:
    """Return a title from the opening words of the tokens [first, stop), which locate the part."""
    is_word, tags = analysis.is_word, analysis.token_attributes["tag"]
    bounds = analysis.sentence_bounds
    sentences = list(pairwise(bounds[(bounds >= first) & (bounds <= stop)].tolist()))
    # The source's own title, a byline, a sign or a fragment says little about the part.
    first, stop = next(
        (
            (start, end)
            for start, end in sentences[:4]
            if is_word[start:end].sum() >= MIN_TITLE_WORDS
            and tags[end - 1] in _TERMINATOR_TAGS
            and not _CAPITALS_RUN.search(analysis.text[slice(*analysis.get_span(start, end))])
        ),
        sentences[0],
    )
    words = analysis.text[slice(*analysis.get_span(first, stop))].split()
    excerpt = words[:MAX_TITLE_WORDS]
    function_words = {
        analysis.tokens[token].lower()
        for token in first + np.flatnonzero(analysis.has_flags(TokenFlag.FUNCTION)[first:stop])
    }
    is_truncated = len(words) > MAX_TITLE_WORDS
    while is_truncated and len(excerpt) > MIN_TITLE_WORDS and excerpt[-1].lower() in function_words:
        excerpt.pop()
    title = re.sub('["“”«»]', "", " ".join(excerpt)).strip(" .,;:—–-#")
    title = _CAPITALS_RUN.sub(lambda run: run[0].lower(), title)
    if not title:
        return f"Part {number}"
    return f"Part {number}: {title[0].upper()}{title[1:]}{'…' * is_truncated}"
