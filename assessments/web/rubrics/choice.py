"""The rubric section of the assignment form: a choice from the library, which can be adapted."""

from django.db.models import Q
from django.http import HttpRequest

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions.rubrics import (
    get_editable_rubrics_for,
    get_visible_rubrics,
)
from assessments.assignments.selectors import rubric_templates
from assessments.assignments.selectors.rubric_usage import find_last_used_rubric
from assessments.assignments.selectors.rubrics import (
    build_traits,
    instantiate_traits,
    is_rubric_current,
    serialize_definition,
)
from assessments.assignments.services import rubric_library
from assessments.courses.models import get_display_name
from assessments.web.rubrics.editor import GridEditor
from assessments.web.rules import get_request_user
from scoring.errors import InputError

NEW_RUBRIC = "new"
# Selects `NEW_RUBRIC`, and replaces the rows with one trait that has no levels.
EMPTY_GRID = "empty"


class RubricChoice:
    """A value is a rubric's primary key, a built-in rubric's key, or `NEW_RUBRIC`."""

    def __init__(self, request: HttpRequest, prompt: Prompt) -> None:
        self._prompt, self._user = prompt, get_request_user(request)
        offered = get_visible_rubrics(self._user).filter(
            Q(is_archived=False) | Q(pk=prompt.rubric_id)
        )
        self._rubrics = {str(row.pk): row for row in offered.select_related("owner")}
        self._rubrics |= rubric_templates.build_templates()
        # True if this request replaced the rows with the current version of the chosen rubric.
        self._is_loaded = False
        if request.method != "POST":
            source = self._get_default_value(request.GET.get("rubric", ""))
            self.editor = GridEditor(request, self._get_base_traits(source))
            self.editor.source = source
            return
        source = request.POST.get("rubric_source", "")
        self.editor = GridEditor(request, self._get_base_traits(source))
        chosen = request.POST.get("rubric", source)
        if chosen == NEW_RUBRIC and self.editor.action != "undo":
            self.editor.source = chosen
        elif chosen == EMPTY_GRID and self._needs_loading(chosen):
            trait = Trait(minimum=1, maximum=6)
            self.editor.replace_traits([trait], NEW_RUBRIC, "The grid is now empty.")
            self.editor.focus_id = "rubric-choice"
        elif chosen in self._rubrics and self._needs_loading(chosen):
            rubric = self._rubrics[chosen]
            status = f'The traits are now those of "{rubric.title}".'
            self.editor.replace_traits(build_traits(rubric.definition), chosen, status)
            self.editor.focus_id, self._is_loaded = "rubric-choice", True
        elif self.editor.action == "import" and self.editor.undo_token and not self.is_exclusive:
            self.editor.source = NEW_RUBRIC

    def _needs_loading(self, chosen: str) -> bool:
        action = self.editor.action
        return action == "reload" or (action in ("", "choose") and chosen != self.editor.source)

    def _get_default_value(self, requested: str) -> str:
        if self._prompt.pk:
            return str(self._prompt.rubric_id)
        if requested in self._rubrics:
            return requested
        last_used = find_last_used_rubric(self._user, self._prompt.course)
        return str(last_used.pk) if last_used else rubric_templates.DEFAULT_TEMPLATE_KEY

    def _get_base_traits(self, source: str) -> list[Trait]:
        if self._prompt.pk and source in (str(self._prompt.rubric_id), NEW_RUBRIC):
            return list(self._prompt.traits.all())
        rubric = self._rubrics.get(source)
        return build_traits(rubric.definition) if rubric else []

    @property
    def rubric(self) -> Rubric | None:
        return self._rubrics.get(self.editor.source)

    @property
    def is_stored_choice(self) -> bool:
        return bool(self._prompt.pk) and self.editor.source == str(self._prompt.rubric_id)

    @property
    def is_exclusive(self) -> bool:
        """True if the grid is the rubric itself, and not an adaptation of one."""
        rubric = self.rubric
        if rubric is None:
            return True
        return self.is_stored_choice and rubric.is_implicit and rubric.prompts.count() == 1

    @property
    def leaves_shared_rubric(self) -> bool:
        """True if a save would move the prompt away from a rubric that other prompts use."""
        prompt = self._prompt
        return bool(prompt.pk) and not self.is_stored_choice and prompt.rubric.prompts.count() > 1

    @property
    def is_editable(self) -> bool:
        rubric = self.rubric
        return bool(rubric and get_editable_rubrics_for(self._user).filter(pk=rubric.pk).exists())

    @property
    def is_outdated(self) -> bool:
        """True if the rows come from stored traits that differ from the current version."""
        return self.is_stored_choice and not self._is_loaded and not is_rubric_current(self._prompt)

    @property
    def displayed_traits(self) -> list[Trait]:
        """The traits to show as text, with the editor folded. Empty if the editor is in use."""
        editor, rubric = self.editor, self.rubric
        if rubric is None or editor.forms.is_bound or self.is_exclusive:
            return []
        if self._is_loaded:
            return build_traits(rubric.definition)
        return [] if editor.action else list(editor.base_traits)

    def get_option_groups(self) -> dict[str, list[tuple[str, str]]]:
        groups: dict[str, list[tuple[str, str]]] = {"Yours": [], "Colleagues'": [], "Built in": []}
        for value, rubric in self._rubrics.items():
            if rubric.pk is None:
                groups["Built in"].append((value, rubric.title))
            elif rubric.owner and rubric.owner != self._user:
                label = f"{rubric.title} ({get_display_name(rubric.owner)})"
                groups["Colleagues'"].append((value, label))
            else:
                groups["Yours"].append((value, rubric.title))
        return {label: options for label, options in groups.items() if options}

    def build_prompt_traits(self) -> list[Trait]:
        """Return the posted traits as unsaved rows of the prompt."""
        if self.rubric is None and self.editor.source != NEW_RUBRIC:
            self.editor.source = NEW_RUBRIC
            raise InputError(
                "The chosen rubric is no longer available, so nothing was saved. "
                "Choose another, or save again to keep these traits as a new rubric."
            )
        return instantiate_traits(self._prompt, self.editor.build_traits())

    def resolve_rubric(self, traits: list[Trait]) -> Rubric:
        """Return the `rubric` argument of `save_prompt`. It may copy a built-in rubric."""
        rubric = self.rubric
        if rubric is None:
            return Rubric()
        shared_uids = {entry["uid"] for entry in rubric.definition} & {str(t.uid) for t in traits}
        if not shared_uids and not self.is_stored_choice:
            return Rubric()
        if rubric.pk is None and rubric.definition == list(map(serialize_definition, traits)):
            return rubric_library.get_or_create_template_copy(rubric, self._user)
        return rubric
