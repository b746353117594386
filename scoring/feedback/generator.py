"""The feedback generator: it preprocesses an assignment once, for any number of drafts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scoring.embeddings.encoder import Encoder, find_encoder
from scoring.errors import InputError
from scoring.feedback import content, craft, flow, grammar, relevance, repetition, spelling, style
from scoring.feedback.config import CRITICS, FeedbackConfig, TraitGoal
from scoring.feedback.coverage import compute_section_coverage
from scoring.feedback.cues import Mask, has_cues
from scoring.feedback.disclosures import (
    filter_findings,
    filter_strengths,
    find_disclosures,
    overlaps_any,
)
from scoring.feedback.discourse import Discourse, infer_text_genre
from scoring.feedback.genres import get_assignment_genre
from scoring.feedback.ideas import IdeasReview, review_ideas
from scoring.feedback.outline import build_outline
from scoring.feedback.quotations import resegment_sentences
from scoring.feedback.ranking import MAX_COMMENTS_PER_CRITIC, group_repeats, rank_comments
from scoring.feedback.results import Feedback, Finding, LengthCheck, SectionCoverage, quote_finding
from scoring.feedback.sentences import SentenceVectors, apply_corrections, vectorize_sentences
from scoring.feedback.source_material import build_source_material
from scoring.feedback.structure import build_marks
from scoring.feedback.traits import build_trait_feedback
from scoring.task import MAX_TEXT_CHARACTERS
from scoring.text.analysis import Analysis, Span, analyse_text
from scoring.text.boilerplate import find_boilerplate
from scoring.text.languages import LANGUAGES, UNDETERMINED_LANGUAGE
from scoring.text.word_count import count_words
from scoring.text.words import TokenFlag

# Sentence comparison is quadratic, so only this many are analysed.
MAX_SENTENCES = 1_500
MAX_STRENGTHS = 3
REWRITE_RULES = frozenset({"copied", "restated", "filler", "word-list", "announced-opening"})
# A text of at least this many words is in another language if over this fraction are unknown and it
# has few function words. Weak spellers still spell function words correctly.
MIN_LANGUAGE_CHECK_WORDS, MAX_UNKNOWN_FRACTION = 15, 1 / 3

DISCLAIMER = (
    "A computer wrote these comments. It misses many mistakes, it can be wrong, and it cannot "
    "tell whether what you wrote is true. No comment does not mean no mistake."
)


class PreprocessedDraft(NamedTuple):
    analysis: Analysis
    # Without a name header or a list of references.
    prose: Analysis
    misspellings: spelling.Misspellings
    # The sentences of `prose`, after spelling correction.
    sentences: SentenceVectors


class FeedbackGenerator:
    def __init__(self, config: FeedbackConfig) -> None:
        self.config = config
        self.genre = get_assignment_genre(config)
        self.material = build_source_material(config, find_encoder(config.language))

    def preprocess_draft(self, text: str, excluded_spans: Iterable[Span] = ()) -> PreprocessedDraft:
        """Analyse `text` without `excluded_spans`. Raise InputError if it is too long."""
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InputError(f"The text is longer than {MAX_TEXT_CHARACTERS:,} characters.")
        analysis = analyse_text(text, self.config.language)
        is_kept = analysis.sentence_indices < MAX_SENTENCES
        boilerplate_spans = ((part.start, part.end) for part in find_boilerplate(text))
        for start, end in (*boilerplate_spans, *excluded_spans):
            is_kept &= (analysis.starts < start) | (analysis.starts >= end)
        prose = analysis.select_tokens(is_kept)
        misspelt = spelling.find_misspellings(prose, self.material)
        # Misspellings must not reduce coverage.
        corrected = apply_corrections(
            prose, {token: words[0] for token, words in misspelt.items() if words}
        )
        return PreprocessedDraft(
            analysis,
            prose,
            misspelt,
            vectorize_sentences(resegment_sentences(corrected), self.material.embedder),
        )

    def generate_feedback(
        self,
        text: str,
        muted: Iterable[str] = (),
        has_alert: bool = False,
        goals: Sequence[TraitGoal] = (),
    ) -> Feedback:
        """Return feedback on `text`, in which only `wellbeing` marks or quotes a disclosure.

        `muted` names critics to disable for this writer only. `has_alert` means that the writer
        has a wellbeing alert for this task, even if `text` no longer matches a phrase. `goals` are
        the traits to give feedback on.
        """
        complete = self.preprocess_draft(text)
        wellbeing, excluded_spans = find_disclosures(complete.analysis, self.config)
        is_sensitive = has_alert or bool(wellbeing)
        # Coverage, length and readability quote nothing, so they use the complete text.
        draft = self.preprocess_draft(text, excluded_spans) if wellbeing else complete
        material, length = self.material, self._evaluate_length(count_words(text))
        sections = compute_section_coverage(complete.sentences, material)
        enabled = set(self.config.critics) - set(muted)
        critics, notes = _select_critics(complete.prose, len(complete.misspellings), enabled)
        if len(draft.analysis.sentence_bounds) - 1 > MAX_SENTENCES:
            notes.append(f"Only the first {MAX_SENTENCES:,} sentences were read.")

        discourse = Discourse(draft.sentences, material)
        genre = self.genre or infer_text_genre(discourse)
        review = review_ideas(discourse, genre)
        is_off_topic = relevance.detect_off_topic_sentences(review) & (not is_sensitive)
        findings = self._run_critics(critics, draft, review, sections, length, is_off_topic)
        strengths, suggestions = _review_craft(review, findings, is_off_topic)
        if is_sensitive:
            complete_review = review_ideas(Discourse(complete.sentences, material), genre)
            findings = filter_findings(findings, excluded_spans, complete_review.findings)
            strengths, suggestions = filter_strengths(strengths, excluded_spans), []
        findings = {critic: group_repeats(critic, entries) for critic, entries in findings.items()}
        notes += [
            f"Only the first {MAX_COMMENTS_PER_CRITIC} comments on {critic} are shown."
            for critic, critic_findings in findings.items()
            if len(critic_findings) > MAX_COMMENTS_PER_CRITIC
        ]
        marks = build_marks(discourse, review.structure) if "ideas" in critics else ()
        return Feedback(
            sections,
            rank_comments(text, findings),
            build_outline(draft.sentences, material, is_off_topic & ("relevance" in enabled)),
            style.compute_readability(complete.prose),
            length,
            flow.compute_coherence(complete.sentences, material),
            # The suppressed critics stay listed, or the student would see the alert.
            tuple(critics),
            (DISCLAIMER, *notes),
            material.embedder.name if isinstance(material.embedder, Encoder) else None,
            genre,
            tuple(mark for mark in marks if not overlaps_any(mark, excluded_spans)),
            tuple(quote_finding(text, strength) for strength in _select_strengths(strengths)),
            build_trait_feedback(text, goals if critics else (), findings, suggestions, strengths),
            wellbeing,
        )

    def _run_critics(
        self,
        critics: Sequence[str],
        draft: PreprocessedDraft,
        review: IdeasReview,
        sections: Sequence[SectionCoverage],
        length: LengthCheck,
        is_off_topic: Mask,
    ) -> dict[str, list[Finding]]:
        material, (_, prose, misspelt, essay) = self.material, draft
        functions: dict[str, Callable[[], Iterable[Finding]]] = {
            "ideas": lambda: review.findings,
            "content": lambda: content.generate_findings(
                essay, material, sections, length, review.genre
            ),
            "relevance": lambda: relevance.generate_findings(review, is_off_topic),
            "repetition": lambda: repetition.generate_findings(review),
            "flow": lambda: flow.generate_findings(review, is_off_topic),
            "spelling": lambda: spelling.generate_findings(prose, misspelt),
            "grammar": lambda: grammar.generate_findings(prose, misspelt),
            "style": lambda: style.generate_findings(essay, material),
        }
        return {critic: list(functions[critic]()) for critic in critics}

    def _evaluate_length(self, word_count: int) -> LengthCheck:
        minimum, maximum = self.config.min_words or None, self.config.max_words or None
        if minimum and word_count < minimum:
            return LengthCheck(word_count, minimum, maximum, "short")
        return LengthCheck(
            word_count, minimum, maximum, "long" if maximum and word_count > maximum else "fits"
        )


def _select_critics(
    prose: Analysis, misspelling_count: int, enabled: set[str]
) -> tuple[list[str], list[str]]:
    """Return the `enabled` critics that apply to `prose`, and notes on any limitations."""
    word_count, language = prose.word_count, prose.language
    function_word_count = prose.has_flags(TokenFlag.FUNCTION).sum()
    if not word_count:
        return [], ["There are no words to read yet."]
    if (
        word_count >= MIN_LANGUAGE_CHECK_WORDS
        and misspelling_count > MAX_UNKNOWN_FRACTION * word_count > 1.5 * function_word_count
    ):
        note = f"This does not read as {LANGUAGES[language]}, so only spelling was checked."
        return ["spelling"] * ("spelling" in enabled), [note]
    notes = []
    if language == UNDETERMINED_LANGUAGE:
        enabled = enabled - {"spelling"}
        notes.append("Spelling is not checked in this language.")
    if language != "en" and "grammar" in enabled:
        notes.append("Only a few points of grammar are checked in this language.")
    if not has_cues(language) and "ideas" in enabled:
        enabled = enabled - {"ideas"}
        notes.append("Structure and ideas are not checked in this language.")
    return [critic for critic in CRITICS if critic in enabled], notes


def _review_craft(
    review: IdeasReview, findings: Mapping[str, Sequence[Finding]], is_off_topic: Mask
) -> tuple[list[Finding], list[Finding]]:
    """Return the strengths, best first, and the optional next steps. Both need the ideas critic."""
    if "ideas" not in findings or any(
        f.rule == "another-topic" for f in findings.get("relevance", ())
    ):
        return [], []
    discourse = review.discourse
    errors = [*findings.get("spelling", ()), *findings.get("grammar", ())]
    is_checked = {"spelling", "grammar"} <= findings.keys()
    # A sentence is not both praised and marked for rewriting or removal.
    criticised_spans = [
        (finding.start, finding.end)
        for critic_findings in findings.values()
        for finding in critic_findings
        if finding.rule in REWRITE_RULES
    ] + [discourse.essay.spans[sentence] for sentence in np.flatnonzero(is_off_topic)]
    strengths = [
        strength
        for strength in (
            *review.strengths,
            *craft.generate_strengths(discourse, errors if is_checked else None),
        )
        if not overlaps_any(strength, criticised_spans)
    ]
    strengths.sort(key=lambda strength: -strength.weight)
    return strengths, list(craft.generate_suggestions(discourse))


def _select_strengths(strengths: Sequence[Finding]) -> list[Finding]:
    """Return the first `MAX_STRENGTHS` of `strengths` that quote distinct sentences."""
    by_start: dict[int, Finding] = {}
    for strength in strengths:
        # A sentence without errors is worth mentioning only under a mechanics trait.
        if strength.rule != "clean-sentence":
            by_start.setdefault(strength.start, strength)
    return list(by_start.values())[:MAX_STRENGTHS]
