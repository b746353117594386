"""Messages for teachers that explain why machine scores cannot be released unreviewed."""

from assessments.assignments.models.prompts import Trait
from assessments.evaluation.selectors.prompt_evidence import PromptEvidence, TraitEvidence
from scoring.psychometrics.gates import Gate, count_missing_grades

LOW_AGREEMENT_MESSAGE = "The machine's scores do not follow people's closely enough."
DEGRADATION_MESSAGE = (
    "The machine agrees with a reader clearly less than two readers agree with each other."
)
# No subgroup is named, as only administrators may see them.
FAILURE_MESSAGES = {
    "qwk": LOW_AGREEMENT_MESSAGE,
    "r": LOW_AGREEMENT_MESSAGE,
    "degradation_qwk": DEGRADATION_MESSAGE,
    "degradation_r": DEGRADATION_MESSAGE,
    "subgroup": "The model fails a fairness check, which an administrator can look into.",
}


def describe_trait_failures(evidence: PromptEvidence) -> dict[Trait, list[str]]:
    """Return the reasons of each trait that does not pass. One of several that fails is named."""
    failures = {}
    for trait, trait_evidence in evidence.traits.items():
        is_named = len(evidence.traits) > 1 and trait_evidence.verdict.state == "fail"
        if reasons := describe_failures(trait_evidence):
            failures[trait] = [prefix_trait_name(r, trait.name) if is_named else r for r in reasons]
    return failures


def prefix_trait_name(message: str, trait_name: str) -> str:
    return f"On {trait_name}, {message[0].lower()}{message[1:]}"


def describe_failures(evidence: TraitEvidence) -> list[str]:
    verdict = evidence.verdict
    if verdict.state != "too_few":
        return list(
            dict.fromkeys(
                _describe_failed_gate(gate) for gate in verdict.gates if gate.state == "fail"
            )
        )
    if missing_count := count_missing_grades(verdict.n, evidence.scores.earlier_count):
        return [
            "Too few essays have been graded without sight of the machine's score to tell how "
            f"good it is: {verdict.n} of at least {verdict.n + missing_count}."
        ]
    return [
        f"The machine agrees well enough on the {verdict.n} essays so far, but narrowly. "
        "More grades are needed to be sure."
    ]


def _describe_failed_gate(gate: Gate) -> str:
    if gate.name != "smd":
        return FAILURE_MESSAGES[gate.name]
    if gate.figure.value is None:
        return LOW_AGREEMENT_MESSAGE
    return f"The machine scores {'higher' if gate.figure.value > 0 else 'lower'} than people do."
