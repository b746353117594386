"""The ideas critic: it selects the genre, and applies that genre's structure and comments."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scoring.feedback import argument, narrative, source_analysis
from scoring.feedback.config import Genre
from scoring.feedback.cues import has_cues
from scoring.feedback.discourse import Discourse
from scoring.feedback.results import Finding
from scoring.feedback.source_use import detect_answer_structure, measure_source_use
from scoring.feedback.structure import Structure, detect_argument_structure


@dataclass(frozen=True, eq=False)
class IdeasReview:
    genre: Genre | None
    discourse: Discourse
    structure: Structure
    findings: list[Finding]
    strengths: list[Finding]


def review_ideas(discourse: Discourse, genre: Genre | None) -> IdeasReview:
    """Return the review for `genre`. It is empty in a language that has no discourse cues."""
    structure = Structure.create_empty(len(discourse))
    findings: Iterator[Finding] = iter(())
    strengths: Iterator[Finding] = iter(())
    if not (len(discourse.body) and has_cues(discourse.essay.analysis.language)):
        pass
    elif genre == "argument":
        structure = detect_argument_structure(discourse)
        findings = argument.generate_findings(discourse, structure)
        strengths = argument.generate_strengths(discourse, structure)
    elif genre == "source-analysis" and discourse.material.has_sources:
        use = measure_source_use(discourse)
        structure = detect_answer_structure(discourse, use)
        findings = source_analysis.generate_findings(discourse, structure, use)
        strengths = source_analysis.generate_strengths(discourse, structure, use)
    elif genre == "narrative":
        findings = narrative.generate_findings(discourse)
        strengths = narrative.generate_strengths(discourse)
    elif genre == "summary":
        findings = _check_summary_opinions(discourse)
    return IdeasReview(genre, discourse, structure, list(findings), list(strengths))


def _check_summary_opinions(discourse: Discourse) -> Iterator[Finding]:
    has_opinion = discourse.cues.match_any("opinion") & ~discourse.has_quotation
    has_opinion &= discourse.cues.match_any("obligation", "evaluation")
    message = (
        "This gives your own opinion. A summary reports what the text says, so check whether "
        "your task asks for your view."
    )
    for sentence in np.flatnonzero(has_opinion)[:1]:
        yield discourse.create_finding("opinion-in-summary", 4.5, message, sentence)
