"""Output records of the `similarity` command, for the essays of one prompt."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from assessments.cli.command import ProgressReporter
from assessments.cli.tasks import PromptConfig
from corpora.schemas.essays import EssayRow
from scoring.integrity.similarity import find_matches
from scoring.integrity.sources import fit_source_finder
from scoring.text.analysis import analyse_text

Record = dict[str, Any]


def build_match_records(
    rows: Sequence[EssayRow], prompt_config: PromptConfig, report_progress: ProgressReporter
) -> list[Record]:
    # Quoting a task's sources is tolerated, but these must not be copied, so they are background.
    task = replace(
        prompt_config.task, sources=(), references=(), background=prompt_config.task.sources
    )
    analyses = []
    for done_count, row in enumerate(rows):
        report_progress(done_count / len(rows) / 2, "Reading")
        analyses.append(analyse_text(row.text, task.language))
    records = []
    for essay_match in find_matches(
        task, analyses, lambda done_count: report_progress(0.5 + done_count / len(rows) / 2)
    ):
        row = rows[essay_match.essay]
        passages = [
            {
                "start": passage.span[0],
                "end": passage.span[1],
                "quote": row.text[slice(*passage.span)],
                "match_start": passage.other_span[0],
                "match_end": passage.other_span[1],
                "kind": passage.kind,
            }
            for passage in essay_match.match.passages
        ]
        match_name = (
            prompt_config.source_names[essay_match.other]
            if essay_match.in_corpus
            else rows[essay_match.other].id
        )
        records.append(
            {
                "id": row.id,
                "match": match_name,
                "share": round(essay_match.match.share, 4),
                "kind": essay_match.match.kind,
                "prompt": row.prompt or None,
                "match_is_source": essay_match.in_corpus,
                "passages": passages,
            }
        )
    return records


def build_sentence_records(
    rows: Sequence[EssayRow], prompt_config: PromptConfig, report_progress: ProgressReporter
) -> list[Record]:
    language = prompt_config.task.language
    finder = fit_source_finder(prompt_config.task.sources, language)
    records = []
    for done_count, row in enumerate(rows):
        report_progress(done_count / len(rows))
        for attribution in finder.attribute_sentences(analyse_text(row.text, language)):
            start, end = attribution.span
            record: Record = {"id": row.id, "start": start, "end": end}
            record |= {"sentence": row.text[start:end], "prompt": row.prompt or None}
            for prefix, origin in zip(
                ("", "second_"), [*attribution.origins, None, None], strict=False
            ):
                record[f"{prefix}source"] = origin and prompt_config.source_names[origin.document]
                record[f"{prefix}similarity"] = origin and round(origin.similarity, 3)
            records.append(record)
    return records
