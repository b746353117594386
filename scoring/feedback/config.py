"""The feedback configuration of an assignment. This module has no heavy imports."""

from dataclasses import dataclass
from typing import Literal

from scoring.errors import InputError
from scoring.text.languages import LANGUAGES

# Critic names and descriptions, from global to local aspects of the writing.
CRITICS = {
    "ideas": "The position, reasons and evidence, or how a story is told",
    "content": "Parts of the source that are missing or thin, copied wording, and length",
    "relevance": "Sentences that stray from the topic",
    "repetition": "Sentences that say the same thing twice",
    "flow": "Sudden jumps between ideas",
    "spelling": "Words that may be misspelt",
    "grammar": "Grammar, capital letters and punctuation",
    "style": "Very long sentences, overused words and repeated openings",
}
MAX_SECTIONS = 60

Genre = Literal["argument", "source-analysis", "summary", "narrative"]
GENRES: dict[Genre, str] = {
    "argument": "Argument",
    "source-analysis": "Question about a source",
    "summary": "Summary",
    "narrative": "Narrative",
}


@dataclass(frozen=True)
class Section:
    """A passage that an essay is expected to cover: a part of a source, or a teacher's notion."""

    title: str
    text: str
    kind: Literal["section", "notion"] = "section"
    topic: str = ""
    # For a section of a source: the index into `FeedbackConfig.sources`, and the start offset in
    # it.
    source: int | None = None
    start: int = 0


@dataclass(frozen=True)
class TraitGoal:
    """A trait of the rubric, and the level that one writer should aim for."""

    name: str
    # One of `scoring.trait_kinds.TRAIT_KINDS`.
    kind: str
    descriptor: str = ""


@dataclass(frozen=True)
class FeedbackConfig:
    prompt: str = ""
    sources: tuple[str, ...] = ()
    # If None, the sources are split at their headings or by topic.
    sections: tuple[Section, ...] | None = None
    # Sentences with extra weight in their section's coverage.
    key_sentences: tuple[str, ...] = ()
    # Additional on-topic texts, such as model answers. Feedback never quotes them.
    related: tuple[str, ...] = ()
    language: str = "en"
    min_words: int | None = None
    max_words: int | None = None
    critics: tuple[str, ...] = tuple(CRITICS)
    # If None, it is inferred from the prompt, or else from each text.
    genre: Genre | None = None

    def __post_init__(self) -> None:
        if self.genre is not None and self.genre not in GENRES:
            raise InputError(f'"{self.genre}" is not a genre. Use one of: {", ".join(GENRES)}.')
        for critic in self.critics:
            if critic not in CRITICS:
                raise InputError(f'"{critic}" is not a critic. Use any of: {", ".join(CRITICS)}.')
        if self.language not in LANGUAGES:
            raise InputError(f'"{self.language}" is not a known language.')
        if min(self.min_words or 0, self.max_words or 0) < 0:
            raise InputError(
                f"A word limit cannot be negative: min_words is {self.min_words} "
                f"and max_words is {self.max_words}."
            )
        if self.min_words and self.max_words and self.min_words > self.max_words:
            raise InputError(
                f"min_words ({self.min_words}) cannot be more than max_words ({self.max_words})."
            )
        if len(self.sources if self.sections is None else self.sections) > MAX_SECTIONS:
            raise InputError(f"Feedback can follow at most {MAX_SECTIONS} sources or sections.")
