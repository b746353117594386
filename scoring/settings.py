"""Model hyperparameters. This module imports no numeric library."""

from dataclasses import dataclass

from scoring.errors import InputError

METHODS = {
    "combined": "Every method together, weighed by the grades. The most accurate.",
    "length": "Word count alone, as a baseline for the others.",
    "readability": "The Flesch and Dale-Chall formulas.",
    "peg": "Project Essay Grade: a regression on surface proxies.",
    "e-rater": "Syntax, discourse, and the score group with the most similar words.",
    "nearest": "The mean grade of the most similar graded essays, with vector length.",
    "expert": "Similarity to a model answer or source text, with vector length.",
    "sentence-match": "How closely each sentence matches some sentence of the source.",
    "key-sentences": "How closely each sentence matches one of the teacher's key sentences.",
    "notions": "Mean similarity to the teacher's short passages on the topic.",
    "continuum": "Orders the essays by comparing them with one another. Needs no grades.",
    "iea": "Intelligent Essay Assessor: content, style and mechanics, each with its share.",
}
METHOD_TITLES = {
    "combined": "All methods combined",
    "length": "Word count alone",
    "readability": "Readability",
    "peg": "Project Essay Grade",
    "e-rater": "e-rater",
    "nearest": "Nearest essays",
    "expert": "Expert text",
    "sentence-match": "Sentence match",
    "key-sentences": "Key sentences",
    "notions": "Notions",
    "continuum": "Ungraded continuum",
    "iea": "Intelligent Essay Assessor",
}

# The first choice of each setting is its default.
CHOICES = {
    "method": tuple(METHODS),
    "space_from": ("both", "essays", "corpus"),
    "terms": ("words", "phrases", "parts-of-speech", "categories", "surface"),
    "documents": ("essays", "paragraphs", "sentences"),
    "local_weight": ("log", "binary", "count"),
    "global_weight": ("entropy", "idf", "none"),
    "similarity": ("cosine", "dot", "euclidean"),
}
MAX_K = 1000
MAX_NEIGHBOURS = 1000


@dataclass(frozen=True)
class Settings:
    method: str = "combined"
    # The number of LSA dimensions. None selects it by cross-validation.
    k: int | None = None
    # The corpus is the task's sources, references and background.
    space_from: str = "both"
    stemming: bool = True
    drop_stop_words: bool = True
    # Words are always terms. Each other choice adds one more kind of term.
    terms: str = "words"
    documents: str = "essays"
    local_weight: str = "log"
    global_weight: str = "entropy"
    # The similarity metric of the nearest-essay search.
    similarity: str = "cosine"
    neighbours: int = 10
    # If set, the search uses every graded essay with at least this cosine and ignores `neighbours`.
    cutoff: float | None = None

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if (value := getattr(self, name)) not in allowed:
                raise InputError(
                    f'"{value}" is not a choice for {name}. Use one of: {", ".join(allowed)}.'
                )
        for name in ("stemming", "drop_stop_words"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} must be true or false.")
        if self.k is not None:
            _check_count("k", self.k, MAX_K)
        _check_count("neighbours", self.neighbours, MAX_NEIGHBOURS)
        if self.cutoff is not None:
            if not (isinstance(self.cutoff, int | float) and -1 <= self.cutoff <= 1):
                raise InputError("cutoff must be a cosine, from -1 to 1.")
            if self.similarity != "cosine":
                raise InputError("A cutoff is a cosine, so it needs the cosine similarity.")

    @property
    def space_settings(self) -> Settings:
        """A copy with only the LSA settings. Models whose copies are equal can share a space."""
        return Settings(
            k=self.k,
            space_from=self.space_from,
            stemming=self.stemming,
            drop_stop_words=self.drop_stop_words,
            terms=self.terms,
            documents=self.documents,
            local_weight=self.local_weight,
            global_weight=self.global_weight,
        )


def _check_count(name: str, value: object, maximum: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= maximum:
        raise InputError(f"{name} must be a whole number from 1 to {maximum:,}.")
