"""The grid editor: a formset of traits, and the actions that change its rows before a save."""

from collections.abc import Sequence
from contextlib import suppress

from django import forms
from django.core import signing
from django.http import HttpRequest

from assessments.assignments.models.prompts import MAX_LEVELS, Trait
from assessments.assignments.selectors.rubric_tables import build_table_traits
from assessments.assignments.selectors.rubrics import match_traits, serialize_definition
from assessments.assignments.services import rubrics
from assessments.web.fields import read_upload
from assessments.web.rubrics.forms import Row, TraitForm, build_row
from corpora.schemas.rubric_tables import read_rubric_table
from corpora.tables.grids import MAX_GRID_BYTES
from corpora.tables.reader import TABLE_SUFFIXES
from scoring.errors import InputError

UNDO_SALT = "rubric-editor-undo"
SCALE_FIELDS = ("scale", "minimum", "maximum", "letters")

TraitFormSet = forms.formset_factory(
    TraitForm,
    extra=0,
    max_num=rubrics.MAX_TRAITS,
    absolute_max=rubrics.MAX_TRAITS,
    validate_max=True,
)


class GridEditor:
    """The trait formset, built from `base_traits`, the posted data, or the posted `grid_action`.

    After an action the formset is unbound, so the request saves nothing.
    """

    accepted_suffixes = ",".join((*TABLE_SUFFIXES, ".txt", ".md"))

    def __init__(self, request: HttpRequest, base_traits: Sequence[Trait]) -> None:
        self._request, self.base_traits = request, base_traits
        self.table_text = request.POST.get("table_text", "")
        # The title, the notes and the error of an imported table.
        self.table_title, self.notes, self.table_error = "", list[str](), ""
        # What the last action did, and the signed state that undoes it.
        self.status, self.undo_token = "", ""
        # The id of the control that gets the focus after an action.
        self.focus_id = ""
        # The value of `RubricChoice` that the rows came from.
        self.source = request.POST.get("rubric_source", "")
        # A table that was supplied but not read yet must not be lost by a save.
        has_table = self.table_text.strip() or "table_file" in request.FILES
        self.action = request.POST.get("grid_action") or ("import" if has_table else "")
        if request.method != "POST":
            self._show_rows(list(map(build_row, base_traits)))
            return
        self.forms = TraitFormSet(request.POST, prefix="trait")
        if self.action:
            self._show_rows(self._apply_action())

    def replace_traits(self, traits: Sequence[Trait], source: str, status: str) -> None:
        """Show `traits` in place of the posted rows, which can be restored."""
        self._offer_undo(status)
        # Stepping through several rubrics must not discard the rows that preceded the first.
        if (earlier_token := self._request.POST.get("undo_token")) and self._is_unedited():
            self.undo_token = earlier_token
        self.source = source
        self._show_rows(list(map(build_row, traits)))

    def build_traits(self) -> list[Trait]:
        """Return the valid formset's traits, unsaved. Raise `InputError` for an invalid rubric."""
        traits: list[Trait] = [form.trait for form in self.forms]
        matches = match_traits(traits, self.base_traits)
        for trait, base in zip(traits, matches, strict=True):
            if base is None:
                continue
            trait.uid = base.uid
            # An untouched description keeps its stored form, so the trait compares as unchanged.
            if _get_wording(trait) == _get_wording(base):
                trait.description = base.description
                trait.level_descriptors = base.level_descriptors
        new_traits = [trait for trait, base in zip(traits, matches, strict=True) if base is None]
        rubrics.mark_overall_trait(traits, traits if len(self.base_traits) == 1 else new_traits)
        rubrics.validate_traits(traits)
        return traits

    def _is_unedited(self) -> bool:
        with suppress(InputError):
            self.forms = TraitFormSet(self._request.POST, prefix="trait")
            traits = self.build_traits() if self.forms.is_valid() else []
            return [*map(serialize_definition, traits)] == [
                *map(serialize_definition, self.base_traits)
            ]
        return False

    def _show_rows(self, rows: list[Row]) -> None:
        self.forms = TraitFormSet(initial=rows, prefix="trait")

    def _get_posted_rows(self) -> list[Row]:
        return [form.get_posted_row() for form in TraitFormSet(self._request.POST, prefix="trait")]

    def _offer_undo(self, status: str) -> None:
        state = [self._get_posted_rows(), self.source]
        self.status, self.undo_token = status, signing.dumps(state, salt=UNDO_SALT, compress=True)

    def _apply_action(self) -> list[Row]:
        rows = self._get_posted_rows()
        name, *arguments = self.action[:50].split("-")
        indexes = [int(argument) for argument in arguments if argument.isdecimal()]
        match name, indexes:
            case "import", []:
                return self._import_table() or rows
            case "undo", []:
                with suppress(signing.BadSignature):
                    token = self._request.POST.get("undo_token", "")
                    rows, self.source = signing.loads(token, salt=UNDO_SALT)
                    self.focus_id = "id_trait-0-name"
            case "refit", []:
                return [form.get_refitted_row() for form in self.forms]
            case "add", [] if len(rows) < rubrics.MAX_TRAITS:
                self.focus_id = f"id_trait-{len(rows)}-name"
                rows.append(_build_following_row(rows[-1]) if rows else {})
            case "remove", [index] if index < len(rows) > 1:
                self._offer_undo(f"{rows.pop(index)['name'] or 'The trait'} is removed.")
                self.focus_id = "grid-undo"
            case "up", [index] if 0 < index < len(rows):
                rows.insert(index - 1, rows.pop(index))
                self.focus_id = f"up-{index - 1}" if index > 1 else "id_trait-0-name"
            case "addlevel", [index] if index < len(rows):
                cells = rows[index]["levels"]
                cells.append({})
                self.focus_id = f"id_trait-{index}-scores_{min(len(cells), MAX_LEVELS) - 1}"
            case "removelevel", [index, level_index] if index < len(rows):
                self._offer_undo("The level is removed.")
                del rows[index]["levels"][level_index : level_index + 1]
                self.focus_id = f"addlevel-{index}"
        return rows

    def _import_table(self) -> list[Row] | None:
        try:
            if file := self._request.FILES.get("table_file"):
                table = read_rubric_table(*read_upload(file, MAX_GRID_BYTES))
            else:
                data = self.table_text.encode(errors="replace")
                table = read_rubric_table("The pasted table", data)
            traits = build_table_traits(table)
            rubrics.validate_traits(traits)
        except InputError as error:
            self.table_error, self.focus_id = str(error), "table-text"
            return None
        self._offer_undo("The table is in the grid. Check it, then save.")
        self.table_text, self.table_title, self.notes = "", table.title[:200], table.notes
        self.focus_id = "grid-undo"
        return list(map(build_row, traits))


def _get_wording(trait: Trait) -> tuple[object, ...]:
    """Return what the editor shows of the description and levels, ignoring whitespace."""
    levels = [
        (trait.format_level(level), level.label.split(), level.descriptor.split())
        for level in trait.levels
    ]
    lines = [line.strip() for line in trait.guidance.strip().splitlines()]
    return trait.rater_scale, trait.letters, lines, levels


def _build_following_row(row: Row) -> Row:
    """Return an unnamed row with the scale and the level names of `row`."""
    cells = [cell | {"descriptor": ""} for cell in row["levels"]]
    return {name: row[name] for name in SCALE_FIELDS} | {"levels": cells}
