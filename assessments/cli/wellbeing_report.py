"""The wellbeing check of the texts that a file command reads."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from assessments.cli.command import FileCommand, format_count
from assessments.cli.tasks import PromptConfigSet
from corpora.schemas.essays import EssayRow, get_prompt_key
from corpora.tables.reader import quote_cell
from scoring.integrity.wellbeing import CONCERNS, detect_concerns
from scoring.results import Flag

# While the essay encoder is suppressed for speed, the classifier reads only this many texts.
MAX_FAST_CLASSIFIED_TEXTS = 60
PHRASES_ONLY_MESSAGE = (
    f"For speed, the wellbeing check matched only phrases after the first "
    f"{MAX_FAST_CLASSIFIED_TEXTS} texts. `grade` without --no-encoder classifies them all."
)
ADVICE = (
    "Read {texts} soon, and follow your safeguarding procedure if anyone may be in danger. "
    "This is no screening tool: it misses real distress, and it picks out fiction."
)


@dataclass(frozen=True)
class WellbeingReport:
    # By prompt key and text.
    concerns: dict[tuple[str, str], Sequence[Flag]]

    def serialize_concerns(self, row: EssayRow) -> list[dict[str, Any]]:
        return list(map(asdict, self.concerns[get_prompt_key(row.prompt), row.text]))

    def list_concerned_rows(self, rows: Sequence[EssayRow]) -> list[dict[str, Any]]:
        return [
            {"id": row.id, "concerns": concerns}
            for row in rows
            if (concerns := self.serialize_concerns(row))
        ]


def report_concerns(
    command: FileCommand,
    rows: Sequence[EssayRow],
    prompt_configs: PromptConfigSet | None = None,
    language: str = "en",
) -> WellbeingReport:
    """Queue an alert for stderr on each of `rows` with a concern. It quotes no text."""
    # Imported on first use, because it loads the numeric libraries.
    from scoring.embeddings.transformer.essay_encoder import is_essay_encoder_suppressed
    from scoring.integrity.wellbeing_classifier import screen_text

    keys = {get_prompt_key(row.prompt) for row in rows}
    tasks = {key: prompt_configs.build_config(key).task for key in keys if prompt_configs}
    concerns: dict[tuple[str, str], Sequence[Flag]] = {}
    reported_keys = set()
    max_classified_count = MAX_FAST_CLASSIFIED_TEXTS if is_essay_encoder_suppressed() else len(rows)
    for row in command.iter_with_progress("Checking wellbeing", rows):
        key = get_prompt_key(row.prompt), row.text
        if key not in concerns:
            task = tasks.get(key[0])
            find_concerns = screen_text if len(concerns) < max_classified_count else detect_concerns
            concerns[key] = (
                find_concerns(row.text, task.language, (task.prompt, *task.sources))
                if task
                else find_concerns(row.text, language)
            )
        # An essay may be in both the new and the graded table.
        if concerns[key] and (row.id, key) not in reported_keys:
            reported_keys.add((row.id, key))
            command.add_alert(_format_alert(row, concerns[key]))
    if len(concerns) > max_classified_count:
        command.add_message(PHRASES_ONLY_MESSAGE)
    if reported_keys:
        texts = format_count(len(reported_keys), "text")
        command.add_alert(ADVICE.format(texts=f"the {texts} above"))
    return WellbeingReport(concerns)


def report_concerns_fast(
    command: FileCommand, rows: Sequence[EssayRow], prompt_configs: PromptConfigSet
) -> WellbeingReport:
    """Like `report_concerns`, but without the essay encoder."""
    from scoring.embeddings.transformer.essay_encoder import suppress_essay_encoder

    with suppress_essay_encoder():
        return report_concerns(command, rows, prompt_configs)


def _format_alert(row: EssayRow, concerns: Sequence[Flag]) -> str:
    findings = "; ".join(
        f"{CONCERNS[concern.kind].lower()} at characters "
        + ", ".join(f"{start}-{end}" for start, end in concern.spans)
        for concern in concerns
    )
    return f"Wellbeing: {quote_cell(row.id)} ({row.location}): {findings}."
