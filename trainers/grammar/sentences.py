"""Labelled sentences, and the ways of joining and cutting them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from scoring.feedback.error_detector import NO_ERROR
from scoring.text.analysis import analyse_text
from scoring.text.resources import load_english_tags

TEXT_DIRECTORY = Path(__file__).with_name("text")
SUBORDINATORS = ("because", "although", "when", "if", "since", "while", "even though", "whereas")
_FRAGMENT_STARTS = {*SUBORDINATORS, "which", "such", "like", "including", "until", "without", "by"}
_CONJUNCTIONS = (", and", ", but", ", so", "and", "but", "because", ";", ", because", "so", ":")
_SUBJECTS = {"i", "we", "they", "he", "she", "it", "you", "there"}
_CLAUSE_STARTS = {*_SUBJECTS, "the", "this", "my", "these", "a", "some", "people", "most", "many"}


@dataclass(frozen=True)
class Word:
    """A word or a punctuation mark. A missing word is labelled on the token after the gap."""

    text: str
    has_space: bool = True
    label: str = NO_ERROR

    @property
    def lower(self) -> str:
        return self.text.lower()

    @property
    def tag(self) -> str:
        """The word's most frequent Penn Treebank tag."""
        return load_english_tags().get(self.lower, "")


type Sentence = list[Word]


def load_paragraphs() -> list[list[Sentence]]:
    """Return the sentences of each line of the text files."""
    paragraphs = []
    for path in sorted(TEXT_DIRECTORY.glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            sentence_spans = analyse_text(line).sentences
            paragraphs.append([parse_sentence(line[start:end]) for start, end in sentence_spans])
    return paragraphs


def parse_sentence(text: str) -> Sentence:
    analysis = analyse_text(text)
    return [
        Word(token, text[start - 1 : start] == " " or (not start and token.isalpha()))
        for token, start in zip(analysis.tokens, analysis.starts.tolist(), strict=True)
    ]


def join_correctly(first: Sentence, second: Sentence, rng: Random) -> Sentence | None:
    """Return one grammatical sentence that holds both, or None if they are unsuitable."""
    if not _are_joinable(first, second):
        return None
    if first[0].lower in _CLAUSE_STARTS and rng.random() < 0.2:
        opening = parse_sentence(rng.choice(SUBORDINATORS).capitalize())
        return [*opening, *_lower_start(first[:-1]), Word(",", False), *_lower_start(second)]
    return [*first[:-1], *parse_sentence(rng.choice(_CONJUNCTIONS)), *_lower_start(second)]


def join_as_run_on(first: Sentence, second: Sentence, rng: Random) -> Sentence | None:
    if not _are_joinable(first, second):
        return None
    head, *rest = _lower_start(second)
    comma = [Word(",", False)] if rng.random() < 0.5 else []
    return [*first[:-1], *comma, replace(head, label="run-on"), *rest]


def cut_fragment(sentence: Sentence, rng: Random) -> Sentence | None:
    """Return a dependent part of `sentence`, with the label on its first word.

    The state of a final full stop is nearly constant, so it could not carry the label.
    """
    words = [word.lower for word in sentence[:-1]]
    if '"' in words or sentence[-1].text != ".":
        return None
    parts = [
        sentence[index:-1]
        for index, word in enumerate(words)
        if index > 1
        and word in _FRAGMENT_STARTS
        and (word in ("such", "like", "including") or "," not in words[index:])
    ]
    # A predicate with no subject, and a participle phrase with no auxiliary.
    parts += [
        sentence[index:-1]
        for index, word in enumerate(sentence[1:-1], 1)
        if "," not in words[index:]
        and (word.tag == "VBG" or (index == 1 and words[0] in _SUBJECTS and word.tag == "VBD"))
        and not any(later.tag in ("VBZ", "VBD", "MD", "VBP") for later in sentence[index + 1 :])
    ]
    if words[0] in _FRAGMENT_STARTS and "," in words:
        parts.append(sentence[: words.index(",")])
    if words[0] in _CLAUSE_STARTS and not {",", *SUBORDINATORS} & set(words):
        parts.append([*parse_sentence(rng.choice(SUBORDINATORS)), *_lower_start(sentence[:-1])])
    if not (parts := [part for part in parts if len(part) > 3]):
        return None
    head, *rest = rng.choice(parts)
    return [Word(head.text.capitalize(), label="fragment"), *rest, sentence[-1]]


def _are_joinable(first: Sequence[Word], second: Sequence[Word]) -> bool:
    has_quote = any(word.text == '"' for word in (*first, *second))
    are_statements = first[-1].text == second[-1].text == "."
    return are_statements and not has_quote and second[0].tag not in ("RB", "CC")


def _lower_start(sentence: Sentence) -> Sentence:
    head, *rest = sentence
    keeps_case = head.lower.partition("'")[0] == "i" or not head.tag
    return [replace(head, text=head.text if keeps_case else head.lower, has_space=True), *rest]
