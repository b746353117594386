"""Training inputs: the writing task and its essays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from scoring.errors import InputError
from scoring.scale import Scale
from scoring.trait_kinds import TRAIT_KINDS, infer_trait_kind

TaskKind = Literal["essay", "short"]

MAX_TEXT_CHARACTERS = 200_000


@dataclass(frozen=True)
class Trait:
    name: str
    scale: Scale
    # A member of `TRAIT_KINDS`. If it is empty, the constructor infers it from `name`.
    kind: str = ""

    def __post_init__(self) -> None:
        if not self.kind:
            object.__setattr__(self, "kind", infer_trait_kind(self.name))
        if self.kind not in TRAIT_KINDS:
            raise InputError(
                f'"{self.kind}" is not a kind of trait. Use one of: {", ".join(TRAIT_KINDS)}.'
            )


@dataclass(frozen=True)
class Task:
    """A writing prompt, with its traits and the teacher's reference material."""

    traits: tuple[Trait, ...]
    prompt: str = ""
    sources: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    # Texts on the subject that the writers did not see. They only extend the LSA corpus.
    background: tuple[str, ...] = ()
    key_sentences: tuple[str, ...] = ()
    notions: tuple[str, ...] = ()
    # Each topic keyword with its synonyms.
    keywords: tuple[tuple[str, ...], ...] = ()
    language: str = "en"
    kind: TaskKind = "essay"
    # The writers' year group, such as 7 for Year 7, or None if it is unknown.
    school_year: int | None = None
    # The `Essay.grader` whose standard applies until the prompt has grades of its own.
    grader: str = ""


@dataclass(frozen=True)
class Markup:
    """Formatting information that a document's plain text omits."""

    # The number of underlined words, or None if the file format does not store underlining.
    underlined: int | None = None
    # Invisible passages, which are excluded from the text.
    hidden: tuple[str, ...] = ()


@dataclass(frozen=True)
class Essay:
    """One essay. The mappings are keyed by trait name, and are empty for an ungraded one."""

    id: str
    text: str
    # The resolved human score, on the trait's scale.
    scores: Mapping[str, float] = field(default_factory=dict)
    # The individual ratings, in any order, on the raters' scale.
    ratings: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    markup: Markup = Markup()
    # An opaque key of the person who gave `scores`. Empty if unknown, or if several people did.
    grader: str = ""


@dataclass(frozen=True, eq=False)
class PooledPrompt:
    """Another prompt on the same rubric, whose graded essays train the rubric model."""

    # Unique among the prompts of one pool.
    key: str
    # A trait is shared if its name and its scale equal those of a trait being trained.
    task: Task
    essays: tuple[Essay, ...]
