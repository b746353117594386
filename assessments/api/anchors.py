"""Essays with agreed scores, for raters to study, practise, qualify and be checked on."""

from collections.abc import Sequence
from typing import Literal, TypedDict, cast

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.ratings import map_names_to_traits
from assessments.api.shared_serializers import (
    Json,
    StrictSerializer,
    build_id_field,
    build_text_field,
)
from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission, generate_external_id
from assessments.assignments.permissions.access import get_managed_prompts_for
from assessments.core.refusals import Refusal, RefusedError
from assessments.ratings.models.plans import Anchor
from assessments.ratings.permissions import get_managed_anchors
from assessments.ratings.services import anchors
from scoring.task import MAX_TEXT_CHARACTERS

AnchorUse = Literal["example", "practice", "qualification", "check"]
SCORES_HELP_TEXT = "A score for every trait, by its name, on the raters' scale."


class AnchorChangeSerializer(StrictSerializer):
    use = serializers.ChoiceField(Anchor.Use.values, required=False)
    scores = serializers.DictField(
        child=serializers.FloatField(), required=False, help_text="Traits that it omits stay."
    )
    note = build_text_field(anchors.MAX_NOTE_CHARACTERS, required=False)


class NewAnchorSerializer(AnchorChangeSerializer):
    scores = serializers.DictField(child=serializers.FloatField(), help_text=SCORES_HELP_TEXT)
    submission = build_id_field(required=False, help_text="A current essay of the prompt.")
    text = build_text_field(
        MAX_TEXT_CHARACTERS, required=False, help_text="An essay from elsewhere."
    )

    def validate(self, attrs: Json) -> Json:
        if ("submission" in attrs) == ("text" in attrs):
            raise serializers.ValidationError("Give either `submission` or `text`.")
        return attrs


class AnchorBody(TypedDict):
    id: int
    prompt: int
    # Exactly one of these two is None.
    submission: int | None
    text: str | None
    use: AnchorUse
    scores: dict[str, float]
    note: str


def _get_agreed_scores(anchor: Anchor, traits: Sequence[Trait]) -> dict[Trait, float]:
    scores = {trait: anchor.get_agreed_score(trait) for trait in traits}
    return {trait: score for trait, score in scores.items() if score is not None}


def _serialize_anchors(prompt: Prompt, rows: Sequence[Anchor]) -> list[AnchorBody]:
    traits = list(prompt.traits.all())
    pasted_essays = Submission.with_hidden.filter(anchor__in=rows, origin=Submission.Origin.ANCHOR)
    pasted_texts = dict(pasted_essays.values_list("pk", "text"))
    return [
        {
            "id": anchor.pk,
            "prompt": anchor.prompt_id,
            "submission": None if anchor.submission_id in pasted_texts else anchor.submission_id,
            "text": pasted_texts.get(anchor.submission_id),
            "use": cast(AnchorUse, anchor.use),
            "scores": {
                trait.name: score for trait, score in _get_agreed_scores(anchor, traits).items()
            },
            "note": anchor.note,
        }
        for anchor in rows
    ]


@declare_operation(
    Scope.PLANS, {200: AnchorBody}, get_queryset=get_managed_prompts_for, is_paged=True
)
def list_anchors(call: ApiCall) -> Reply:
    """List a prompt's anchors, of every use."""
    prompt = call.instance
    return call.paginate(prompt.anchors.all(), lambda rows: _serialize_anchors(prompt, rows))


@declare_operation(
    Scope.PLANS,
    {201: AnchorBody},
    get_queryset=get_managed_prompts_for,
    body=NewAnchorSerializer,
    example={"text": "Bees carry pollen, so orchards need them.", "scores": {"Overall": 3}},
)
def create_anchor(call: ApiCall) -> Reply:
    """Give an essay agreed scores. For a student's essay they also settle its score."""
    prompt, data = Prompt.lock_row(call.instance.pk), call.data
    scores = map_names_to_traits(prompt, data["scores"])
    fields = data.get("use", Anchor.Use.EXAMPLE), scores, data.get("note", "")
    if "text" in data:
        external_id = f"anchor-{generate_external_id()}"
        pasted = anchors.build_pasted_essay(prompt, call.user, data["text"], external_id)
        anchor = anchors.save_pasted_anchor(pasted, call.user, *fields)
    else:
        essay = _find_unanchored_essay(prompt, data["submission"])
        anchor = anchors.save_anchor(essay, call.user, *fields)
    return 201, _serialize_anchors(prompt, [anchor])[0]


def _find_unanchored_essay(prompt: Prompt, essay_id: int) -> Submission:
    if (essay := prompt.submissions.filter(pk=essay_id).first()) is None:
        raise RefusedError(
            Refusal.UNKNOWN_SUBMISSION, f"The prompt has no submission with id {essay_id}."
        )
    if anchor := Anchor.objects.filter(submission=essay).first():
        raise RefusedError(
            Refusal.ANCHOR_EXISTS, f"Submission {essay_id} is already anchor {anchor.pk}."
        )
    return essay


@declare_operation(
    Scope.PLANS,
    {200: AnchorBody},
    get_queryset=get_managed_anchors,
    body=AnchorChangeSerializer,
    example={"note": "One reason, with no evidence."},
)
def change_anchor(call: ApiCall) -> Reply:
    """Change an anchor's use, scores or note."""
    anchor, prompt = call.instance, Prompt.lock_row(call.instance.prompt_id)
    anchor.refresh_from_db()
    scores = _get_agreed_scores(anchor, list(prompt.traits.all()))
    scores |= map_names_to_traits(prompt, call.data.get("scores", {}))
    use, note = call.data.get("use", anchor.use), call.data.get("note", anchor.note)
    saved = anchors.save_anchor(anchor.submission, call.user, use, scores, note)
    return 200, _serialize_anchors(prompt, [saved])[0]


@declare_operation(Scope.PLANS, {204: None}, get_queryset=get_managed_anchors)
def delete_anchor(call: ApiCall) -> Reply:
    """Withdraw the agreed scores, and delete raters' answers. A `text` is deleted too."""
    anchors.remove_anchor(call.instance, call.user)
    return 204, None
