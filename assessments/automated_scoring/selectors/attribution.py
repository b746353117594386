"""Attribution of an essay's sentences to their most likely source documents."""

from dataclasses import dataclass
from functools import lru_cache

from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.selectors import training_inputs
from scoring.integrity.sources import fit_source_finder
from scoring.text.analysis import Span, analyse_text


@dataclass(frozen=True)
class AttributedPassage:
    title: str
    passage: str
    similarity: float


@dataclass(frozen=True)
class AttributedSentence:
    span: Span
    text: str
    origins: tuple[AttributedPassage, ...]


fit_cached_finder = lru_cache(maxsize=4)(fit_source_finder)


def attribute_sentences(essay: Submission) -> list[AttributedSentence]:
    """Return the sentences of `essay` with their sources, or [] if the prompt has no documents."""
    documents = list(training_inputs.get_prompt_documents(essay.prompt))
    if not documents:
        return []
    language = essay.prompt.language
    finder = fit_cached_finder(tuple(document.text for document in documents), language)
    return [
        AttributedSentence(
            sentence.span,
            essay.text[slice(*sentence.span)],
            tuple(
                AttributedPassage(
                    documents[origin.document].title,
                    documents[origin.document].text[slice(*origin.span)],
                    origin.similarity,
                )
                for origin in sentence.origins
            ),
        )
        for sentence in finder.attribute_sentences(analyse_text(essay.text, language))
    ]
