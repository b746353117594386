"""Feedback results. Offsets are in code points, and `Feedback`'s field names are JSON keys."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from scoring.feedback.config import Genre

# The number of leading comments that are shown as priorities.
TOP_COMMENT_COUNT = 3

# The minimum coverage of the levels "thin" and "covered".
MIN_THIN_COVERAGE, MIN_FULL_COVERAGE = 0.2, 0.55
Level = Literal["missing", "thin", "covered"]
Role = Literal["thesis", "claim", "evidence", "counterclaim", "conclusion"]

# The student-facing title of each role that a genre expects.
ROLE_TITLES: dict[str, dict[str, str]] = {
    "argument": {
        "thesis": "Position",
        "claim": "Reason",
        "evidence": "Evidence",
        "counterclaim": "Other side",
        "conclusion": "Conclusion",
    },
    "source-analysis": {
        "thesis": "Answer",
        "claim": "Point",
        "evidence": "Detail from the text",
        "conclusion": "Conclusion",
    },
}

# The teacher-facing title of each rule. Harper's rules are not listed.
RULE_TITLES = {
    "no-position": "No position",
    "unclear-position": "An unclear position",
    "run-together": "Reasons that run together",
    "undeveloped": "Too brief to develop an idea",
    "unsupported-claim": "A reason with no support",
    "general-claim": "A reason with no example",
    "no-evidence": "No specific evidence",
    "unexplained-evidence": "Evidence with no explanation",
    "no-counterclaim": "The other side is not answered",
    "thin-claim": "One reason is thinner than the others",
    "no-conclusion": "No conclusion",
    "filler": "Sentences that would fit any topic",
    "no-answer": "No direct answer to the question",
    "restated-question": "The opening only repeats the question",
    "mostly-copied": "Mostly the source's words",
    "no-details": "No details from the source",
    "few-details": "Too few details from the source",
    "no-quotation": "No quotation from the source",
    "retelling": "Retelling without explaining",
    "long-quotation": "Very long quotations",
    "opinion-in-summary": "An opinion in a summary",
    "no-story": "General talk in place of a story",
    "no-theme": "A story that is not tied to the theme",
    "several-events": "Several events, none told in full",
    "told-feeling": "Feelings told and not shown",
    "no-dialogue": "No dialogue",
    "skipped-scene": "An important moment skipped",
    "no-description": "Little description",
    "announced-opening": "An opening that announces the story",
    "late-start": "A long introduction before the story",
    "no-reflection": "An ending with no reflection",
    "missing-section": "A section left out",
    "thin-section": "A section treated thinly",
    "too-short": "Too short",
    "too-long": "Too long",
    "copied": "Copied from the source",
    "word-list": "A list of words in place of a sentence",
    "another-topic": "Written on another topic",
    "off-topic": "Sentences off the topic",
    "restated": "Saying the same thing twice",
    "jump": "Sudden jumps between sentences",
    "paragraph-jump": "Sudden jumps between paragraphs",
    "early-ending": "A conclusion that comes too early",
    "long-paragraph": "Very long paragraphs",
    "misspelt": "Misspelt words",
    "capital": "No capital at the start of a sentence",
    "small-i": "A small “i”",
    "agreement": "Subject and verb do not agree",
    "one-or-many": "Singular and plural mixed",
    "verb-after-helper": "The wrong form of a verb",
    "verb-after-be": "The wrong form of a verb",
    "missing-be": "A missing “be”",
    "verb-form": "The wrong form of a verb",
    "word-form": "The wrong form of a word",
    "article": "A wrong or extra “a”, “an” or “the”",
    "missing-article": "A missing “a”, “an” or “the”",
    "preposition": "The wrong preposition",
    "missing-word": "A missing word",
    "missing-comma": "A missing comma",
    "extra-word": "An extra word",
    "word-order": "Words in the wrong order",
    "wrong-word": "The wrong word",
    "confused-word": "A word confused with a similar one",
    "run-on": "Sentences that run together",
    "fragment": "An incomplete sentence",
    "unclosed-quotation": "An unclosed quotation",
    "doubled-word": "A word written twice",
    "elision": "A missing elision",
    "long-sentence": "Very long sentences",
    "choppy": "Runs of very short sentences",
    "same-opening": "Sentences that all start alike",
    "overused-word": "An overused word",
    "chat-word": "Chat words",
}
# These rules suggest a way to go further, and are not faults.
EXTENSION_RULES = frozenset(
    {"extend-evidence", "further-evidence", "weigh-points", "turning-point"}
)


@dataclass(frozen=True)
class TextSpan:
    start: int
    end: int


@dataclass(frozen=True)
class Finding:
    """A critic's finding. One that applies to the whole text has the empty span (0, 0)."""

    rule: str
    # The priority, from 0 to 10.
    weight: float
    message: str
    start: int = 0
    end: int = 0
    suggestions: tuple[str, ...] = ()
    # The index of the section to reread.
    section: int | None = None
    repeats: tuple[TextSpan, ...] = ()


@dataclass(frozen=True)
class Comment:
    critic: str
    rule: str
    start: int
    end: int
    quote: str
    message: str
    suggestions: tuple[str, ...]
    section: int | None
    # The later occurrences of the same error.
    repeats: tuple[TextSpan, ...] = ()


@dataclass(frozen=True)
class StructureMark:
    """A sentence, or a run of sentences, and its role in the argument."""

    role: Role
    start: int
    end: int


@dataclass(frozen=True)
class QuotedPassage:
    start: int
    end: int
    quote: str
    message: str


@dataclass(frozen=True)
class TraitFeedback:
    """One strength and one next step for a trait of the rubric."""

    name: str
    strength: QuotedPassage | None
    # Its span is empty if it applies to the whole text.
    next_step: QuotedPassage
    # The descriptor of the level to aim for, or an empty string if the trait has none.
    goal: str


@dataclass(frozen=True)
class SectionCoverage:
    title: str
    # From 0 to 1.
    coverage: float
    level: Level
    kind: str
    topic: str
    # The source index and offsets of the passage to reread. A notion may have no source.
    source: int | None
    start: int
    end: int


@dataclass(frozen=True)
class OutlineEntry:
    """The central sentence of a paragraph or of a sentence cluster."""

    start: int
    end: int
    quote: str
    # The title of the most similar section or notion, or None if none is similar enough.
    title: str | None
    unrelated: bool


@dataclass(frozen=True)
class LengthCheck:
    words: int
    minimum: int | None
    maximum: int | None
    verdict: Literal["short", "fits", "long"]


@dataclass(frozen=True)
class ReadabilityScores:
    flesch: float | None
    dale_chall: float | None
    words_per_sentence: float | None
    # The label of the Flesch reading ease band.
    level: str | None


@dataclass(frozen=True)
class Feedback:
    sections: tuple[SectionCoverage, ...]
    # The `TOP_COMMENT_COUNT` priorities, then the rest by critic and position.
    comments: tuple[Comment, ...]
    outline: tuple[OutlineEntry, ...]
    readability: ReadabilityScores
    length: LengthCheck
    # Higher is better. It compares orderings of one text, not one writer with another.
    coherence: float | None
    # The critics that were applied.
    critics: tuple[str, ...]
    # The disclaimer, and notes on what was not checked.
    notes: tuple[str, ...]
    encoder: str | None
    # None for writing of no listed genre, such as a report.
    genre: Genre | None = None
    # The thesis first, then the other marks by position.
    structure: tuple[StructureMark, ...] = ()
    # The most important first.
    strengths: tuple[QuotedPassage, ...] = ()
    traits: tuple[TraitFeedback, ...] = ()
    # The sentences of concern. No other field quotes or marks them.
    wellbeing: tuple[QuotedPassage, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=_build_json_object)


def _build_json_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields}


def get_coverage_level(coverage: float) -> Level:
    return (
        "missing"
        if coverage < MIN_THIN_COVERAGE
        else "thin"
        if coverage < MIN_FULL_COVERAGE
        else "covered"
    )


def quote_finding(text: str, finding: Finding) -> QuotedPassage:
    start, end = finding.start, finding.end
    return QuotedPassage(start, end, text[start:end], finding.message)


def truncate_quote(text: str, max_words: int = 8) -> str:
    """Return up to `max_words` leading words of `text` on one line, with "…" if truncated."""
    words = text.split(maxsplit=max_words)
    prefix = " ".join(words[:max_words])[: 12 * max_words]
    return prefix + ("…" if len(words) > max_words or len(prefix) == 12 * max_words else "")
