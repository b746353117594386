"""Validation of a table against a course, which produces import plans and writes nothing."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePath

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import Course
from assessments.courses.services import rosters
from assessments.imports.services.import_options import (
    ImportOptions,
    get_trait_names,
    infer_rubric,
    load_library_traits,
    resolve_columns,
)
from assessments.ratings.models.ratings import ResolvedScore
from corpora.schemas import essays as reader
from corpora.schemas import ratings as long_form
from corpora.schemas.columns import guess_columns
from corpora.schemas.essays import EssayRow
from corpora.schemas.letters import LetterScale, parse_scale
from corpora.schemas.rubrics import (
    Rubric,
    get_letter_values,
    infer_resolution_rules,
)
from corpora.tables.reader import Table, quote_cell, read_table
from scoring.errors import InputError
from scoring.psychometrics.resolution import ResolutionRule
from scoring.scale import Scale

MAX_PROMPTS = 2000
MAX_TITLE_CHARACTERS = 200


@dataclass
class PromptImportPlan:
    """The rows of a table that belong to one prompt. A new prompt and its traits are unsaved."""

    prompt: Prompt
    traits: list[Trait]
    rows: list[EssayRow]
    # Rows that add ratings to stored essays, by the essay's primary key.
    rerated: dict[int, EssayRow] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # False for a table of ratings only, whose essays must not be coded as blank.
    has_texts: bool = True
    # By row id: the student's user id, or the reason why no student on the roster is linked.
    students: dict[str, int] = field(default_factory=dict)
    unmatched: dict[str, str] = field(default_factory=dict)
    # The ids in `unmatched` whose name matches no student on the roster.
    unknown_name_ids: set[str] = field(default_factory=set)
    # By row id: the stored essay that the row replaces.
    replaced: dict[str, Submission] = field(default_factory=dict)


def plan_import(
    course: Course, file_name: str, content: bytes, options: ImportOptions
) -> list[PromptImportPlan]:
    """Parse `content` as a table and return the result of `plan_table`."""
    return plan_table(course, read_table(file_name, content, get_trait_names(options)), options)


def plan_table(course: Course, table: Table, options: ImportOptions) -> list[PromptImportPlan]:
    """Return one plan per prompt in `table`. Raise InputError if the table cannot be imported."""
    prompts = list(course.prompts.prefetch_related("traits")) if course.pk else []
    target_prompt = next((prompt for prompt in prompts if prompt.pk == options.prompt_id), None)
    if options.prompt_id is not None and target_prompt is None:
        raise InputError(f'"{course.name}" has no prompt {options.prompt_id}.')
    file_name = table.name
    library_traits = []
    if options.rubric_id is not None:
        if target_prompt or options.scale or options.rater_scale or options.traits:
            raise InputError(
                "A rubric sets the traits and scales of new prompts. Leave out the rubric, or "
                "the scales, the traits and the prompt to import into."
            )
        library_traits = load_library_traits(options.rubric_id)
    known_traits = target_prompt.traits.all() if target_prompt else library_traits
    rubric = _get_scales(known_traits) if known_traits else infer_rubric(table, options)

    lists_ratings = long_form.is_rating_table(table)
    has_texts = not lists_ratings or guess_columns(table).text is not None

    @cache
    def read_groups(*traits: tuple[str, LetterScale | None]) -> dict[str, list[EssayRow]]:
        names, labels = [name for name, _ in traits], get_letter_values(dict(traits))
        if lists_ratings:
            rows = long_form.read_rated_essays(table, names, labels)
        else:
            rows = reader.read_essays(table, resolve_columns(table, names, options.columns), labels)
        groups = defaultdict(list)
        for row in rows:
            groups[row.prompt].append(row)
        return groups

    def read_with_rubric(rubric: Rubric) -> dict[str, list[EssayRow]]:
        # Numeric scales do not affect parsing, so they are not part of the cache key.
        letters = (scale if isinstance(scale, LetterScale) else None for scale in rubric.values())
        return read_groups(*zip(rubric, letters, strict=True))

    keys = list(read_with_rubric(rubric))
    if target_prompt and len(keys) > 1:
        raise InputError(
            f'{file_name}: the "prompt" column has {len(keys):,} different values, such as '
            f"{quote_cell(keys[0])} and {quote_cell(keys[1])}. Import it to the course, "
            f"not to one prompt."
        )
    if len(keys) > 1 and "" in keys:
        raise InputError(f'{read_with_rubric(rubric)[""][0].location}: the "prompt" cell is empty.')
    if len(keys) > MAX_PROMPTS:
        raise InputError(f"{file_name}: the table has over {MAX_PROMPTS:,} prompts.")
    prompts_by_external_id = {
        prompt.external_id.casefold(): prompt for prompt in prompts if prompt.external_id
    }
    if options.shared_rubric and not known_traits:
        all_rows = [row for rows in read_with_rubric(rubric).values() for row in rows]
        rules = infer_resolution_rules(file_name, all_rows, rubric, _parse_rater_scale(options))
        rubric = {name: scale or rules[name].scale for name, scale in rubric.items()}
    plans = []
    for key in keys:
        label = f"{file_name}, prompt {quote_cell(key)}" if key else file_name
        if prompt := target_prompt or prompts_by_external_id.get(
            _derive_external_id(key).casefold()
        ):
            prompt_plan = _plan_existing_prompt(
                prompt, read_with_rubric(_get_scales(prompt.traits.all()))[key], options
            )
        else:
            prompt = _build_prompt(
                key, PurePath(file_name).stem, options, is_only_prompt=len(keys) == 1
            )
            rows = read_with_rubric(rubric)[key]
            if options.rubric_id is None:
                prompt_plan = _plan_new_prompt(prompt, rows, rubric, options, label)
            else:
                prompt.rubric_id = options.rubric_id
                prompt_plan = PromptImportPlan(prompt, deepcopy(library_traits), rows)
        for trait in prompt_plan.traits:
            _check_scores(prompt_plan, trait, label)
        prompt_plan.has_texts = has_texts
        plans.append(prompt_plan)
    if course.pk:
        _link_students(course, plans)
    return plans


def _get_scales(traits: Iterable[Trait]) -> Rubric:
    return {
        trait.name: LetterScale(tuple(trait.letters)) if trait.letters else trait.scale
        for trait in traits
    }


def _link_students(course: Course, plans: list[PromptImportPlan]) -> None:
    """Link rows to the roster. A student's only row replaces their stored essay.

    Several rows under one name are separate essays, as in a research data set, and replace
    nothing: the first is linked if the student has no essay, and the others keep only the name.
    """
    matcher = rosters.build_student_matcher(course)
    for prompt_plan in plans:
        stored = Submission.objects.filter(
            prompt=prompt_plan.prompt.pk or 0, student__isnull=False, replacement=None
        )
        current = {essay.student_id: essay for essay in stored.defer("text")}
        matches = {
            row.id: matcher.match_name(row.student) for row in prompt_plan.rows if row.student
        }
        row_counts = Counter(match.student for match in matches.values())
        texts = {row.id: row.text for row in prompt_plan.rows}
        linked_student_ids = set(current)
        for row_id, match in matches.items():
            if match.is_unknown_name:
                prompt_plan.unknown_name_ids.add(row_id)
            can_replace = row_counts[match.student] == 1 and texts[row_id].strip()
            if match.student is None or (match.student in linked_student_ids and not can_replace):
                prompt_plan.unmatched[row_id] = (
                    match.cause or "the student already has an essay here."
                )
                continue
            prompt_plan.students[row_id] = match.student
            linked_student_ids.add(match.student)
            if match.student in current:
                prompt_plan.replaced[row_id] = current[match.student]
        if prompt_plan.replaced:
            prompt_plan.notes.append(
                f'"{prompt_plan.prompt.title}": this table replaces the stored essay of '
                f"{len(prompt_plan.replaced):,} of its students. Released grades stand until you "
                "release new ones."
            )


def _derive_external_id(key: str) -> str:
    """Return `key`, or its SHA-256 hash if it is too long for a title, as a full prompt text is."""
    if len(key) <= MAX_TITLE_CHARACTERS:
        return key
    return hashlib.sha256(key.casefold().encode()).hexdigest()


def _build_prompt(key: str, stem: str, options: ImportOptions, is_only_prompt: bool) -> Prompt:
    title = f"Prompt {key}" if key.isdigit() else key or stem
    if options.title:
        title = options.title if is_only_prompt else f"{options.title}: {title}"
    return Prompt(
        title=title[:MAX_TITLE_CHARACTERS],
        external_id=_derive_external_id(key),
        text=options.text or (key if len(key) > MAX_TITLE_CHARACTERS else ""),
        language=options.language,
        kind=options.kind,
        method=options.method,
    )


def _plan_existing_prompt(
    prompt: Prompt, rows: list[EssayRow], options: ImportOptions
) -> PromptImportPlan:
    prompt_plan = PromptImportPlan(prompt, list(prompt.traits.all()), [])
    requested_scale = parse_scale(options.scale) if options.scale else None
    first_trait = prompt_plan.traits[0] if prompt_plan.traits else None
    if (
        requested_scale
        and first_trait
        and requested_scale not in (first_trait.scale, _get_scales([first_trait])[first_trait.name])
    ):
        raise InputError(
            f'"{prompt.title}" is already scored from {first_trait.scale}. '
            "Leave out the scale, or import to another course."
        )
    pks_by_external_id = dict(prompt.submissions.values_list("external_id", "pk"))
    texts = dict(prompt.submissions.values_list("pk", "text")) if options.add_ratings else {}
    replaced_ids = set(prompt.submissions.exclude(replacement=None).values_list("pk", flat=True))
    for row in rows:
        if (pk := pks_by_external_id.get(row.id)) is None:
            prompt_plan.rows.append(row)
        elif not options.add_ratings:
            raise InputError(
                f"{row.location}: duplicate id {quote_cell(row.id)}, which "
                f'"{prompt.title}" already has. '
                "To bring ratings for stored essays, choose to add ratings."
            )
        elif row.text.strip() and row.text.split() != texts[pk].split():
            raise InputError(
                f"{row.location}: the text differs from the stored essay {quote_cell(row.id)}. "
                "A stored essay never changes, so give the new text a new id."
            )
        elif pk in replaced_ids and (row.scores or row.ratings):
            raise InputError(
                f"{row.location}: the essay {quote_cell(row.id)} has been replaced, so it "
                f"takes no new "
                "rating. Remove the row, or give it the id of the student's current essay."
            )
        else:
            prompt_plan.rerated[pk] = row
    return prompt_plan


def _plan_new_prompt(
    prompt: Prompt, rows: list[EssayRow], rubric: Rubric, options: ImportOptions, label: str
) -> PromptImportPlan:
    prompt_plan = PromptImportPlan(prompt, [], rows)
    rules = infer_resolution_rules(label, rows, rubric, _parse_rater_scale(options))
    for position, (name, scale) in enumerate(rubric.items()):
        trait = _build_trait(name, scale, rules[name])
        trait.position = position
        prompt_plan.traits.append(trait)
        if not (options.traits.get(name) or options.scale):
            prompt_plan.notes.append(
                f'"{prompt.title}": no scale was given for {name}, so its scores set one: '
                f"{scale or trait.scale}."
            )
    return prompt_plan


def _parse_rater_scale(options: ImportOptions) -> Scale | None:
    return Scale.parse(options.rater_scale) if options.rater_scale else None


def _build_trait(name: str, scale: Scale | LetterScale | None, rule: ResolutionRule) -> Trait:
    trait = Trait(name=name, resolution=rule.method)
    if isinstance(scale, LetterScale):
        trait.set_letter_scale(scale.names)
        return trait
    trait.is_mechanics = name.casefold() == "mechanics"
    trait.minimum, trait.maximum = rule.scale.minimum, rule.scale.maximum
    trait.step = rule.scale.step
    if rule.rater_scale != rule.scale:
        trait.rater_minimum = rule.rater_scale.minimum
        trait.rater_maximum = rule.rater_scale.maximum
        trait.rater_step = rule.rater_scale.step
    return trait


def _check_scores(prompt_plan: PromptImportPlan, trait: Trait, label: str) -> None:
    rows = [*prompt_plan.rows, *prompt_plan.rerated.values()]
    reader.check_scale(rows, trait.name, trait.scale, trait.rater_scale)
    rule = trait.resolution_rule
    values = [value for row in rows if (value := row.resolve_score(trait.name, rule)) is not None]
    if len(values) > 1 and len(set(values)) == 1:
        stored = ResolvedScore.objects.filter(trait=trait.pk or 0, value__isnull=False)
        if not stored.exclude(value=values[0]).exists():
            raise InputError(
                f"{label}: every graded essay has the same score, {values[0]:g}, for "
                f"{trait.name}. A model needs at least two different scores to learn from."
            )
