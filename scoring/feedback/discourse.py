"""Sentence-level discourse features that the genres share, and inference of a text's genre."""

import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring.feedback.config import Genre
from scoring.feedback.cues import Mask, SentenceCues, has_cues
from scoring.feedback.quotations import find_quotations
from scoring.feedback.results import Finding
from scoring.feedback.sentences import SentenceVectors
from scoring.feedback.source_material import SourceMaterial
from scoring.text.words import TAG, TokenFlag

# Pasted text often keeps a paragraph's indent but loses its line break.
_INDENT = re.compile(r" {3,}|\t")
# A greeting or a closing has at most this many words.
MAX_FRAME_WORDS = 8
MIN_QUOTATION_WORDS = 3
MIN_PARAGRAPHS = 3
# A sentence gives a detail if it has this many of the source's terms that the prompt lacks.
MIN_DETAIL_TERMS = 3
# A shorter text has no inferable genre.
MIN_GENRE_SENTENCES = 3
# The fractions of sentences that indicate a genre.
MIN_PAST_FRACTION, MIN_STANCE_FRACTION = 0.5, 0.12


class Discourse:
    """The discourse features of `essay`. Unless stated, arrays have shape (len(essay),)."""

    def __init__(self, essay: SentenceVectors, material: SourceMaterial) -> None:
        self.essay, self.material = essay, material
        self.cues = SentenceCues(essay.analysis)

    def __len__(self) -> int:
        return len(self.essay)

    def create_finding(
        self, rule: str, weight: float, message: str, sentence: int | np.intp
    ) -> Finding:
        return Finding(rule, weight, message, *self.cues.get_span(int(sentence)))

    def count_tokens(self, token_mask: Mask) -> NDArray[np.intp]:
        """Return the number of each sentence's tokens that are in `token_mask`."""
        return np.bincount(self.essay.analysis.sentence_indices[token_mask], minlength=len(self))

    @cached_property
    def starts_paragraph(self) -> Mask:
        essay, spans = self.essay, self.essay.spans
        is_start = np.diff(essay.paragraph_indices, prepend=-1) > 0
        for index in range(1, len(self)):
            gap = essay.analysis.text[spans[index - 1][1] : spans[index][0]]
            is_start[index] |= bool(_INDENT.search(gap))
        return np.asarray(is_start)

    @cached_property
    def is_frame(self) -> Mask:
        """A mask of the title, greeting, closing and signature."""
        essay, indices = self.essay, np.arange(len(self))
        is_short = essay.word_counts <= MAX_FRAME_WORDS
        last_tokens = essay.analysis.sentence_bounds[1:] - 1
        is_line = self.starts_paragraph & np.append(self.starts_paragraph[1:], True)
        is_unterminated = ~np.isin(
            essay.analysis.token_attributes["tag"][last_tokens],
            [TAG[name] for name in ("period", "question", "exclamation", "quote")],
        )
        is_heading = is_line & is_unterminated & is_short & (len(self) > 1)
        is_greeting = self.cues.match_any("greeting") & is_short & (indices < 3)
        is_closing = self.cues.match_any("closing") & (indices >= len(self) - 3) & (indices > 0)
        return np.asarray(is_heading | is_greeting | (is_closing & (essay.word_counts <= 12)))

    @cached_property
    def body(self) -> NDArray[np.intp]:
        """The indices of the sentences that have words and are not part of the frame."""
        return np.flatnonzero(~self.is_frame & (self.essay.word_counts > 0))

    @cached_property
    def has_paragraphs(self) -> bool:
        """Whether the body has enough paragraphs for them to indicate its structure."""
        return bool(self.starts_paragraph[self.body].sum() >= MIN_PARAGRAPHS)

    @cached_property
    def is_first_paragraph(self) -> Mask:
        paragraphs = self.starts_paragraph.cumsum()
        return np.asarray(paragraphs <= paragraphs[self.body[:1]].sum())

    @cached_property
    def is_past(self) -> Mask:
        analysis = self.essay.analysis
        is_verb = np.isin(analysis.token_attributes["tag"], [TAG["past"]]) | np.isin(
            analysis.tokens, ("was", "were", "had", "did", "didn't", "wasn't", "couldn't")
        )
        return self.essay.contains_tokens(is_verb)

    @cached_property
    def is_first_person(self) -> Mask:
        return self.essay.contains_tokens(self.essay.analysis.has_flags(TokenFlag.FIRST_PERSON))

    @cached_property
    def is_personal(self) -> Mask:
        """A mask of the sentences that report the writer's experience."""
        is_event = self.is_past & self.cues.match_any("own_event")
        is_event &= ~self.cues.match_any("opinion", "obligation", "counterfactual")
        return np.asarray((is_event | self.cues.match_any("anecdote")) & ~self.cues.is_question)

    @cached_property
    def is_appeal(self) -> Mask:
        """A mask of the imperatives: a cue, or a possible verb that precedes an object."""
        analysis = self.essay.analysis
        is_verb = analysis.is_sentence_start & np.isin(
            analysis.token_attributes["tag"], [TAG["verb"], TAG["noun"]]
        )
        is_verb &= np.append(self.cues.match_tokens("object_opening")[1:], False)
        is_imperative = self.essay.contains_tokens(is_verb) & ~self.is_past & ~self.cues.is_question
        return self.cues.match_any("appeal") | (is_imperative & ~self.is_frame)

    @cached_property
    def has_quotation(self) -> Mask:
        analysis = self.essay.analysis
        is_quoted = np.zeros(len(analysis.tokens), dtype=bool)
        for first, stop in find_quotations(analysis):
            is_quoted[first:stop] = analysis.is_word[first:stop].sum() >= MIN_QUOTATION_WORDS
        return self.essay.contains_tokens(is_quoted)

    @cached_property
    def has_name(self) -> Mask:
        """A mask of the sentences with a name that the prompt does not give."""
        analysis = self.essay.analysis
        is_name = analysis.has_flags(TokenFlag.CAPITALISED) & ~analysis.is_sentence_start
        is_name &= analysis.has_flags(TokenFlag.CONTENT | TokenFlag.HANDLE)
        is_name &= ~np.isin(analysis.token_attributes["stem"], self.material.prompt.terms)
        return self.essay.contains_tokens(is_name)

    @cached_property
    def is_specific_token(self) -> Mask:
        """A token mask of the content words that are neither generic nor in the prompt."""
        analysis = self.essay.analysis
        return np.asarray(
            analysis.has_flags(TokenFlag.CONTENT)
            & ~self.cues.match_tokens("generic")
            & ~np.isin(analysis.token_attributes["stem"], self.material.prompt.terms)
        )

    @cached_property
    def has_source_detail(self) -> Mask:
        """A mask of the sentences that have several specific terms of the sources."""
        material, stems = self.material, self.essay.analysis.token_attributes["stem"]
        is_detail = self.is_specific_token & np.isin(stems, material.sentences.terms)
        is_detail &= ~np.isin(stems, material.title_terms) & material.has_sources
        return self.count_tokens(is_detail) >= MIN_DETAIL_TERMS

    @cached_property
    def is_filler(self) -> Mask:
        """A mask of the sentences that would fit any topic."""
        generic_counts = self.count_tokens(self.cues.match_tokens("generic"))
        specific_counts = self.count_tokens(self.is_specific_token)
        is_generic = (generic_counts >= 4) & (generic_counts >= 3 * specific_counts)
        is_generic &= ~self.cues.match_any("opinion", "obligation", "evaluation")
        has_cue = self.cues.match_any("filler") & (specific_counts <= generic_counts + 2)
        return np.asarray((is_generic | has_cue) & ~self.cues.is_question & ~self.is_frame)


def infer_text_genre(discourse: Discourse) -> Genre | None:
    """Return the genre that the text reads as, or None if it has no clear one."""
    cues, body, material = discourse.cues, discourse.body, discourse.material
    default: Genre | None = "summary" if material.has_sources else None
    if len(body) < MIN_GENRE_SENTENCES or not has_cues(discourse.essay.analysis.language):
        return default
    has_opinion = cues.match_any("opinion") & ~discourse.has_quotation
    if material.has_sources:
        if cues.match_any("source_reference")[body].sum() >= 2:
            return "source-analysis"
        return "argument" if (has_opinion & cues.match_any("obligation")).any() else default
    is_stance = (has_opinion | cues.match_any("obligation", "attribution")) & ~discourse.is_past
    is_debate = cues.match_any("hedge", "evaluation") | discourse.is_appeal
    is_debate = is_stance | (is_debate & ~discourse.is_past)
    has_greeting = cues.match_any("greeting")[0] or cues.token_ranges[0][0] > 0
    if has_greeting and (discourse.is_appeal | is_stance)[body[-2:]].any():
        return "argument"
    is_story = discourse.is_first_person | discourse.has_quotation | cues.match_any("time_marker")
    if discourse.is_past[body].mean() >= MIN_PAST_FRACTION > 2 * is_stance[body].mean():
        return "narrative" if is_story[body].mean() >= 0.2 else None
    if cues.match_any("source_reference")[body].sum() >= 2:
        return None
    # A report can evaluate too, but it neither states an opinion nor addresses an audience.
    if is_stance.any() and discourse.is_appeal[body[-1]]:
        return "argument"
    is_argument = is_stance[body].mean() >= MIN_STANCE_FRACTION or (
        (is_stance.any() or has_greeting) and is_debate[body].mean() >= MIN_STANCE_FRACTION
    )
    return "argument" if is_argument else None
