"""Public names of classes in the OpenAPI schema, which generated clients depend on."""

from collections.abc import Callable

from assessments.drafts.selectors import class_summary, feedback_config
from assessments.grading.selectors import rubric_preview
from assessments.short_texts.services import prediction
from scoring import results as scoring_results
from scoring.estimators.classification import classifier, report
from scoring.estimators.short_answer import question
from scoring.feedback import results as feedback_results
from scoring.uses import matching, recall, relevance, similarity

# Types defined outside this package. `set_schema_name` adds those defined inside it.
_SCHEMA_NAMES: dict[type, str] = {
    class_summary.CommonProblem: "Problem",
    feedback_config.SourceSection: "Part",
    rubric_preview.AffectedEssay: "AffectedEssay",
    rubric_preview.LostCalibration: "LostCalibration",
    rubric_preview.RubricPreview: "RubricPreview",
    prediction.CandidateLabel: "Candidate",
    prediction.LabelResult: "Labelled",
    prediction.NearestText: "Nearest",
    prediction.ScoreResult: "Scored",
    classifier.LeaveOneOutPrediction: "Check",
    report.Confusion: "Confusion",
    report.LabelMetrics: "LabelFigures",
    report.LabelReport: "LabelReport",
    question.Idea: "Idea",
    feedback_results.SectionCoverage: "Bar",
    feedback_results.Comment: "Comment",
    feedback_results.Feedback: "Feedback",
    feedback_results.LengthCheck: "Length",
    feedback_results.OutlineEntry: "Point",
    feedback_results.QuotedPassage: "QuotedPassage",
    feedback_results.ReadabilityScores: "Readability",
    feedback_results.StructureMark: "StructureMark",
    feedback_results.TextSpan: "TextSpan",
    feedback_results.TraitFeedback: "TraitFeedback",
    scoring_results.Explanation: "Explanation",
    scoring_results.Flag: "Flag",
    scoring_results.Neighbour: "Neighbour",
    scoring_results.Reason: "Reason",
    matching.Gain: "Gain",
    matching.ReadingRecommendation: "Match",
    matching.ReadingFit: "ReadingFit",
    recall.ReaderRecall: "Reader",
    recall.Recall: "Recall",
    recall.RecalledSentence: "Recalled",
    recall.SentenceRecall: "Sentence",
    relevance.PassageRelevance: "Passage",
    relevance.Relevance: "Relevance",
    similarity.Similarity: "Similarity",
}


def set_schema_name[Class: type](name: str) -> Callable[[Class], Class]:
    """Return a class decorator that sets the schema name. Subclasses do not inherit it."""

    def register_class(cls: Class) -> Class:
        _SCHEMA_NAMES[cls] = name
        return cls

    return register_class


def get_schema_name(cls: type) -> str:
    """Return the name set for `cls`, or else its class name without "Serializer" or "Body"."""
    return _SCHEMA_NAMES.get(cls, cls.__name__.removesuffix("Serializer").removesuffix("Body"))
