"""Similarity, relevance, free recall, reader-text matching and learning gain. Nothing is stored."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import Json, StrictSerializer
from assessments.assignments.permissions import access
from assessments.automated_scoring.services import model_loading
from assessments.short_texts.services.tasks import NotTrainedError
from scoring.errors import InputError
from scoring.text.languages import LANGUAGES
from scoring.uses import matching, recall, relevance, similarity

# The encoder processes this many characters in about 15 seconds.
MAX_CHARACTERS = 300_000
MAX_TEXTS = 200

PRIMER = "The heart is a pump. It pushes blood round the body."
TEXTBOOK = (
    "Ventricular contraction raises pressure until the semilunar valves open, ejecting blood "
    "into the aorta and the pulmonary trunk."
)
ESSAY = "My heart pumps blood to my body."


def _build_text_field() -> serializers.CharField:
    return shared_serializers.build_text_field(MAX_CHARACTERS)


def _build_text_list_field() -> serializers.ListField:
    return serializers.ListField(child=_build_text_field(), allow_empty=False, max_length=MAX_TEXTS)


class ComparisonOptionsSerializer(StrictSerializer):
    language = serializers.ChoiceField(list(LANGUAGES), default="en")
    prompt = shared_serializers.build_id_field(
        required=False, help_text="Also compare in this prompt's LSA space."
    )


class TwoTextsSerializer(ComparisonOptionsSerializer):
    first = _build_text_field()
    second = _build_text_field()


class SourcesSerializer(ComparisonOptionsSerializer):
    sources = _build_text_list_field()
    references = _build_text_list_field()


class RetellingsSerializer(ComparisonOptionsSerializer):
    source: Any = _build_text_field()
    retellings = _build_text_list_field()


class ReadersSerializer(ComparisonOptionsSerializer):
    essays = _build_text_list_field()
    readings = _build_text_list_field()


class BeforeAndAfterSerializer(ComparisonOptionsSerializer):
    before = _build_text_field()
    after = _build_text_field()
    readings = _build_text_list_field()


class RelevancesBody(TypedDict):
    results: list[relevance.Relevance]


class MatchesBody(TypedDict):
    results: list[matching.ReadingRecommendation]


def _declare_comparison(
    response_type: type, body: type[StrictSerializer], example: Json
) -> Callable[[Any], Any]:
    options = {"is_slow": True, "quotes_request": True}
    return declare_operation(
        Scope.CLASSIFY, {200: response_type}, body=body, example=example, **options
    )


def _build_arguments(call: ApiCall) -> Json:
    arguments = dict(call.data)
    pk = arguments.pop("prompt", None)
    character_count = sum(
        len("".join(value)) for name, value in arguments.items() if name != "language"
    )
    if character_count > MAX_CHARACTERS:
        raise InputError(
            f"The texts have {character_count:,} characters. The limit is {MAX_CHARACTERS:,}."
        )
    if pk:
        prompt = access.get_managed_prompts_for(call.user).get(pk=pk)
        if prompt.active_version is None:
            raise NotTrainedError("The prompt has no model yet, and so no semantic space.")
        arguments |= {
            "space": model_loading.load_version_model(prompt.active_version).space,
            "language": prompt.language,
        }
    return arguments


@_declare_comparison(similarity.Similarity, TwoTextsSerializer, {"first": PRIMER, "second": ESSAY})
def compare_texts(call: ApiCall) -> Reply:
    """Measure the similarity of two texts, from 0 to 1."""
    return 200, asdict(similarity.similarity(**_build_arguments(call)))


@_declare_comparison(
    RelevancesBody, SourcesSerializer, {"sources": [ESSAY, "Cats purr."], "references": [PRIMER]}
)
def measure_relevance(call: ApiCall) -> Reply:
    """Measure how relevant each source, and each of its passages, is to accepted references."""
    return 200, {"results": list(map(asdict, relevance.relevance(**_build_arguments(call))))}


@_declare_comparison(recall.Recall, RetellingsSerializer, {"source": PRIMER, "retellings": [ESSAY]})
def measure_recall(call: ApiCall) -> Reply:
    """Find which sentences of a source were recalled, by each reader and by all."""
    return 200, asdict(recall.free_recall(**_build_arguments(call)))


@_declare_comparison(
    MatchesBody, ReadersSerializer, {"essays": [ESSAY], "readings": [PRIMER, TEXTBOOK]}
)
def match_readings(call: ApiCall) -> Reply:
    """Recommend for each essay the reading that is neither too near nor too far."""
    return 200, {"results": list(map(asdict, matching.match_readings(**_build_arguments(call))))}


@_declare_comparison(
    matching.Gain,
    BeforeAndAfterSerializer,
    {"before": ESSAY, "after": "Ventricles eject blood into the aorta.", "readings": [TEXTBOOK]},
)
def measure_gain(call: ApiCall) -> Reply:
    """Measure how much nearer a later essay is to the most advanced reading."""
    return 200, asdict(matching.learning_gain(**_build_arguments(call)))
