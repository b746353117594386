"""Loading the versions of a question or a label set."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial

from assessments.core import model_store
from assessments.core.outages import MODEL_OUTAGE_ERRORS
from assessments.short_texts.models import (
    ShortTextResponse,
    ShortTextTask,
    ShortTextVersion,
)
from assessments.short_texts.services import version_checks
from scoring.estimators.classification.classifier import Classifier
from scoring.estimators.classification.examples import Message
from scoring.estimators.short_answer.scorer import ShortAnswerScorer

# Turns further back than this add almost nothing to a turn's context.
CONTEXT_TURNS = 12
PIN_DURATION = timedelta(days=90)
MAX_SMALL_MODEL_EXAMPLES = 1000


def load_version(version: ShortTextVersion, is_question: bool) -> Classifier | ShortAnswerScorer:
    """Return the cached model. See `model_store.rebuild_on_error` for the errors."""
    is_small = version.example_count <= MAX_SMALL_MODEL_EXAMPLES
    with model_store.rebuild_on_error(version, partial(version_checks.request_training, version)):
        if is_question:
            return model_store.load_model(version, ShortAnswerScorer, is_small=is_small)
        return model_store.load_model(version, Classifier, is_small=is_small)


def check_active_model(task: ShortTextTask, *, read_file: bool = True) -> str:
    """Return why the active model is unusable, or an empty string. A rebuild is requested."""
    active = ShortTextTask.objects.filter(pk=task.pk).values("active_version")
    if (version := task.versions.defer("report").filter(pk__in=active).first()) is None:
        return ""
    try:
        with model_store.rebuild_on_error(
            version, partial(version_checks.request_training, version)
        ):
            model_store.check_metadata(version)
        if read_file:
            load_version(version, task.is_question)
    except (*MODEL_OUTAGE_ERRORS, model_store.UnrecoverableModelError) as error:
        return str(error)
    return ""


def build_messages(rows: Iterable[ShortTextResponse]) -> list[Message]:
    return [Message(row.text, row.speaker, row.conversation) for row in rows]
