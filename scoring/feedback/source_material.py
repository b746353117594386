"""An assignment's sources, notions and prompt, preprocessed once for all of its drafts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.encoder import Encoder
from scoring.embeddings.lsa.space import Space, build_space
from scoring.feedback.config import FeedbackConfig, Section
from scoring.feedback.genres import find_question
from scoring.feedback.sections import split_sources
from scoring.feedback.sentences import SentenceVectors, vectorize_sentences
from scoring.settings import Settings
from scoring.text.analysis import Analysis, analyse_text
from scoring.text.ngram_keys import Keys, compute_ngram_keys
from scoring.text.words import TokenFlag

# Longer material is subsampled to about this many evenly spaced sentences.
MAX_SENTENCES = 2_000
# This many consecutive words that match a source count as copied.
COPY_NGRAM_LENGTH = 6
# A longer line at the start of a source is not its title or byline.
MAX_TITLE_LINE_WORDS = 12
LSA_SETTINGS = Settings(documents="sentences", k=50)
# In `section_indices`, marks on-topic sentences that belong to no section.
NO_SECTION = -1


@dataclass(frozen=True, eq=False)
class SourceMaterial:
    sections: tuple[Section, ...]
    # The sentences of the sections, the rest of the sources, the related texts and the prompt.
    sentences: SentenceVectors
    # The section index of each of `sentences`.
    section_indices: NDArray[np.intp]
    prompt: SentenceVectors
    # The sentence of the prompt that poses its question, if there is one.
    question: SentenceVectors
    key_sentences: SentenceVectors
    embedder: Encoder | Space
    # Whether any source is non-blank.
    has_sources: bool
    # The sorted keys of every word form, and of the sources' n-grams of `COPY_NGRAM_LENGTH` words.
    forms: Keys
    phrases: Keys
    # Lower-case content words, used as spelling candidates.
    words: frozenset[str]
    # The stems of the sources' titles and bylines.
    title_terms: Keys

    def find_copied_tokens(self, essay: Analysis) -> NDArray[np.bool_]:
        """Return a token mask of the words of `essay` that lie in an n-gram of a source."""
        is_copied = np.zeros(len(essay.tokens), dtype=bool)
        is_ngram_start = np.isin(_compute_phrase_keys(essay), self.phrases)
        if is_ngram_start.any():
            is_copied[essay.is_word] = np.convolve(is_ngram_start, np.ones(COPY_NGRAM_LENGTH)) > 0
        return is_copied


def build_source_material(config: FeedbackConfig, encoder: Encoder | None) -> SourceMaterial:
    language = config.language
    sections = config.sections
    if sections is None:
        sections = split_sources(config.sources, language)
    parts = [section.text for section in sections]
    parts += [*_get_unsectioned_text(config.sources, sections), *config.related, config.prompt]
    analysis = analyse_text("\n\n".join(parts), language)
    part_indices = np.cumsum([len(text) + 2 for text in parts]).searchsorted(
        analysis.starts, side="right"
    )

    step = math.ceil((len(analysis.sentence_bounds) - 1) / MAX_SENTENCES) or 1
    sizes = np.bincount(part_indices[analysis.sentence_bounds[:-1]], minlength=len(parts))
    is_sampled = (analysis.sentence_indices % step == 0) | (sizes[part_indices] <= 2 * step)
    sample = analysis.select_tokens(is_sampled)
    embedder = encoder or build_space([], [sample], LSA_SETTINGS)
    section_indices = part_indices[is_sampled][sample.sentence_bounds[:-1]]
    phrases = [_compute_phrase_keys(analyse_text(source, language)) for source in config.sources]
    content = np.flatnonzero(analysis.has_flags(TokenFlag.CONTENT))
    return SourceMaterial(
        sections,
        vectorize_sentences(sample, embedder),
        np.where(section_indices < len(sections), section_indices, NO_SECTION),
        vectorize_sentences(analyse_text(config.prompt, language), embedder),
        vectorize_sentences(analyse_text(find_question(config.prompt), language), embedder),
        vectorize_sentences(analyse_text("\n\n".join(config.key_sentences), language), embedder),
        embedder,
        any(source.strip() for source in config.sources),
        np.unique(analysis.token_attributes["form"]),
        np.unique(np.concatenate([np.zeros(0, np.uint64), *phrases])),
        frozenset(analysis.tokens[token].lower() for token in content),
        analyse_text(_join_title_lines(config.sources), language).token_attributes["stem"],
    )


def _join_title_lines(sources: tuple[str, ...]) -> str:
    return "\n\n".join(
        line
        for source in sources
        for line in source.strip().splitlines()[:2]
        if len(line.split()) <= MAX_TITLE_LINE_WORDS and not line.rstrip().endswith(".")
    )


def _compute_phrase_keys(analysis: Analysis) -> Keys:
    return compute_ngram_keys(
        analysis.token_attributes["form"][analysis.is_word], COPY_NGRAM_LENGTH
    )[-1]


def _get_unsectioned_text(sources: tuple[str, ...], sections: tuple[Section, ...]) -> list[str]:
    """Return the fragments of `sources` that are outside all `sections`."""
    fragments = []
    for source_index, text in enumerate(sources):
        offset = 0
        for section in sorted(
            (entry for entry in sections if entry.source == source_index),
            key=lambda entry: entry.start,
        ):
            fragments.append(text[offset : section.start])
            offset = max(offset, section.start + len(section.text))
        fragments.append(text[offset:])
    return fragments
