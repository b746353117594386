"""The structure of an argument: thesis, claims, evidence, counterclaims and conclusion.

The roles follow Criterion's discourse elements (Burstein, Marcu and Knight 2003). The detector is
this project's heuristic: discourse cues, position and similarity to the topic.
"""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from scoring.feedback.cues import Mask
from scoring.feedback.discourse import Discourse
from scoring.feedback.results import Role, StructureMark

# The contribution of each cue to a sentence's thesis score.
THESIS_CUE_WEIGHTS = {
    "opinion": 3.0,
    "obligation": 1.6,
    "evaluation": 1.2,
    "reply": 1.2,
    "claim": -1.5,
    "example": -2.0,
    "statistic": -1.5,
    "hedge": -1.8,
    "back_reference": -2.5,
}
TOPIC_WEIGHT, POSITION_WEIGHT = 3.5, 4.0
# The position term falls to 1 / e at this sentence index.
POSITION_SCALE = 6
# From this fraction of hedges and filler, only an explicit opinion or demand is a position.
MIN_NONCOMMITTAL_FRACTION = 0.3
# The conclusion starts within this final fraction of the sentences, or in the last two.
CONCLUSION_FRACTION = 0.3
MIN_CENTRALITY = 0.85
# A counterclaim is opposed within this many sentences.
REBUTTAL_DISTANCE = 2
# By `is_encoded`: the similarity from which a sentence takes up the idea of another.
SAME_IDEA_SIMILARITY = {True: 0.6, False: 0.35}


@dataclass(frozen=True, eq=False)
class Structure:
    """Roles by sentence index. Masks have shape (sentence_count,)."""

    thesis: int | None
    is_claim: Mask
    is_evidence: Mask
    is_counterclaim: Mask
    is_conclusion: Mask

    @classmethod
    def create_empty(cls, sentence_count: int) -> Structure:
        return cls(None, *np.zeros((4, sentence_count), dtype=bool))

    def get_role(self, sentence: int) -> Role | None:
        masks: dict[Role, Mask] = {
            "conclusion": self.is_conclusion,
            "counterclaim": self.is_counterclaim,
            "claim": self.is_claim,
            "evidence": self.is_evidence,
        }
        if sentence == self.thesis:
            return "thesis"
        return next((role for role, mask in masks.items() if mask[sentence]), None)

    def list_claim_ranges(self) -> list[tuple[int, int]]:
        """Return the sentence range of each claim with its support, up to the next claim."""
        end = int(np.append(self.is_conclusion, True).argmax())
        return list(pairwise([*np.flatnonzero(self.is_claim[:end]).tolist(), end]))


def build_marks(discourse: Discourse, structure: Structure) -> tuple[StructureMark, ...]:
    """Return the thesis, then the other marks. Adjacent sentences of a conclusion form one mark."""
    marks = []
    segments = discourse.starts_paragraph.cumsum()

    def get_run_key(sentence: int) -> tuple[Role | None, int]:
        role = structure.get_role(sentence)
        return role, int(segments[sentence]) if role == "conclusion" else sentence

    for (role, _), run in groupby(range(len(discourse)), get_run_key):
        if role:
            sentences = list(run)
            marks.append(StructureMark(role, *discourse.cues.get_span(sentences[0], sentences[-1])))
    return tuple(sorted(marks, key=lambda mark: mark.role != "thesis"))


def detect_argument_structure(discourse: Discourse) -> Structure:
    cues, indices = discourse.cues, np.arange(len(discourse))
    thesis = _find_thesis(discourse)
    is_conclusion = detect_conclusion(discourse, thesis)
    is_free = ~discourse.is_frame & ~is_conclusion & (indices != thesis) & ~discourse.is_filler
    is_evidence = cues.match_any("example", "statistic", "citation") | discourse.is_personal
    is_evidence |= discourse.has_quotation & cues.match_any("speech_verb", "citation")
    is_evidence |= discourse.has_name & discourse.is_past & ~cues.match_any("opinion")
    # A view that the essay never opposes is not a counterclaim.
    has_rebuttal = cues.match_any("rebuttal", "opinion")
    for _ in range(REBUTTAL_DISTANCE):
        has_rebuttal[:-1] |= has_rebuttal[1:].copy()
    is_counterclaim = cues.match_any("attribution", "concession") & has_rebuttal
    is_counterclaim &= (
        is_free & ~cues.match_any("statistic", "citation", "hedge") & ~cues.is_question
    )
    is_counterclaim &= thesis is not None
    is_claim = _detect_claims(discourse, thesis, is_free & ~is_counterclaim, is_evidence)
    is_evidence |= discourse.has_source_detail & ~is_claim
    return Structure(thesis, is_claim, is_evidence & is_free, is_counterclaim, is_conclusion)


def detect_conclusion(discourse: Discourse, thesis: int | None) -> Mask:
    """Return a mask of the closing sentences that sum up, appeal or return to `thesis`."""
    essay, cues, body = discourse.essay, discourse.cues, discourse.body
    is_conclusion = np.zeros(len(discourse), dtype=bool)
    if len(body) < 4:
        return is_conclusion
    ending = body[-max(round(CONCLUSION_FRACTION * len(body)), 2) :]
    is_summing_up = cues.match_any("opinion", "closing") | discourse.is_appeal
    if thesis is not None:
        is_summing_up |= essay.pairwise_similarity[thesis] >= SAME_IDEA_SIMILARITY[essay.is_encoded]
    has_claim_cue = cues.match_any("claim")
    # A cue before the last claim closes only that claim's paragraph.
    has_cue = cues.match_any("conclusion")
    explicit = [
        sentence
        for sentence in ending[has_cue[ending]]
        if not (has_claim_cue & discourse.starts_paragraph)[sentence + 1 :].any()
    ]
    starts = explicit or list(body[-3:][is_summing_up[body[-3:]] & ~has_claim_cue[body[-3:]]])
    last_paragraph = body[discourse.starts_paragraph[body]][-1:]
    if (
        discourse.has_paragraphs
        and not has_claim_cue[last_paragraph[0]]
        and (starts or thesis in ending or is_summing_up[last_paragraph[0] :].any())
    ):
        starts = [max(last_paragraph[0], ending[0] - 2)]
    elif not starts and _compute_topic_similarity(discourse)[body[-1]] >= MIN_CENTRALITY:
        # A last sentence that is central to the whole text sums it up.
        is_support = has_claim_cue[last_paragraph].any() and discourse.has_paragraphs
        if not (is_support or (has_claim_cue | discourse.has_quotation)[body[-1]]):
            starts = [body[-1]]
    if starts:
        is_conclusion[body[body >= starts[0]]] = True
    return is_conclusion


def _find_thesis(discourse: Discourse) -> int | None:
    """Return the index of the sentence that best states a position, or None if none does."""
    cues, essay, body = discourse.cues, discourse.essay, discourse.body
    if not len(body):
        return None
    has_opinion = cues.match_any("opinion")
    is_reported = cues.match_any("attribution") & ~has_opinion
    is_noncommittal = cues.match_any("hedge") | discourse.is_filler
    is_appeal = discourse.is_appeal.copy()
    is_appeal[: max(body[-1] - 2, 0)] = False
    is_explicit = has_opinion | cues.match_any("obligation", "reply") | is_appeal
    is_candidate = ~discourse.is_frame & ~cues.is_question & ~discourse.is_filler
    if (is_noncommittal | is_reported)[body].mean() >= MIN_NONCOMMITTAL_FRACTION:
        is_candidate &= is_explicit & ~is_noncommittal & ~is_reported
    else:
        is_candidate &= is_explicit | (cues.match_any("evaluation") & ~is_noncommittal)
        is_candidate &= ~is_reported | cues.match_any("rebuttal")
    if not is_candidate.any():
        return None
    scores = sum(weight * cues.match_any(name) for name, weight in THESIS_CUE_WEIGHTS.items())
    positions = np.maximum(np.arange(len(discourse)) - body[0], 0)
    scores += POSITION_WEIGHT * np.exp(-positions / POSITION_SCALE)
    scores += TOPIC_WEIGHT * _compute_topic_similarity(discourse)
    # Of several closing imperatives, the last is the demand.
    is_appeal[:-1] &= ~is_appeal[1:]
    scores += 3.5 * is_appeal + 0.5 * (positions >= len(body) - 3)
    # The first statement of a position is the thesis. Later ones restate it.
    scores += 0.8 * (is_candidate.cumsum() == 1) - 1.2 * (positions > 2 * POSITION_SCALE)
    scores -= 1.0 * (discourse.is_past & ~has_opinion)
    scores -= 2.5 * is_reported + 1.5 * discourse.is_personal + 1.0 * discourse.has_quotation
    scores -= 1.0 * (essay.word_counts < 5)
    return int(np.where(is_candidate, scores, -np.inf).argmax())


def _compute_topic_similarity(discourse: Discourse) -> NDArray[np.floating]:
    """Return each sentence's similarity to the prompt and the essay, relative to the highest."""
    essay, prompt = discourse.essay, discourse.material.prompt
    similarity = essay.pairwise_similarity.mean(axis=1)
    if len(prompt):
        similarity = similarity + essay.compute_similarity(prompt).max(axis=1) / 2
    return np.asarray(similarity / max(similarity.max(), 1e-6))


def _detect_claims(
    discourse: Discourse, thesis: int | None, is_free: Mask, is_evidence: Mask
) -> Mask:
    """Return a mask of the sentences that open a reason, without those that only preview one."""
    cues, essay, indices = discourse.cues, discourse.essay, np.arange(len(discourse))
    if thesis is None:
        return np.zeros(len(discourse), dtype=bool)
    is_free = is_free & (essay.word_counts >= 4)
    is_free &= indices > (thesis if thesis < len(discourse) / 3 else discourse.body[0])
    is_statement = is_free & ~is_evidence & ~cues.is_question
    is_claim = (
        is_free & cues.match_any("claim") & ~(discourse.is_past & ~discourse.starts_paragraph)
    )
    if discourse.has_paragraphs:
        paragraphs = discourse.starts_paragraph.cumsum()
        is_claim &= ~discourse.is_first_paragraph
        # A paragraph has one claim.
        sentences = np.flatnonzero(is_claim)
        is_claim[sentences[np.diff(paragraphs[sentences], prepend=-1) == 0]] = False
        has_claim = np.isin(paragraphs, paragraphs[is_claim])
        is_claim |= is_statement & discourse.starts_paragraph & ~has_claim
    elif not is_claim.any():
        is_claim = is_statement & cues.match_any("addition")
        is_claim[np.flatnonzero(is_statement)[:1]] = True
    # In a longer essay, claims that directly follow the thesis and each other are a preview.
    if len(discourse.body) >= 12:
        for sentence in range(thesis + 1, min(thesis + 5, len(discourse) - 2)):
            if (
                is_claim[sentence + 1 : sentence + 3].any()
                and not discourse.starts_paragraph[sentence]
            ):
                is_claim[sentence] = False
    return np.asarray(is_claim)
