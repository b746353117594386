"""Links and panels that areas add to the shared layouts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from django.db.models import Model
from django.http import HttpRequest
from django.urls import resolve, reverse

from assessments.web.rules import AccessRule, QuerySetGetter

# "statistics" and "setup" are tabs of a prompt, each with a second row of links.
NavigationSlot = Literal["site", "account", "course", "prompt", "statistics", "setup"]
TAB_GROUPS: dict[NavigationSlot, str] = {"statistics": "Statistics", "setup": "Set-up"}


@dataclass(frozen=True)
class NavigationLink:
    """A link, shown to users who pass its view's access rule.

    The URL of a tab takes the primary key of the course or prompt.
    """

    slot: NavigationSlot
    label: str
    url_name: str
    order: int = 50
    # Returns the badge number, given the request and the course or prompt.
    get_count: Callable[[HttpRequest, Any], int] | None = None
    # True for the landing page of a user who teaches no course.
    is_landing_page: bool = False


@dataclass(frozen=True)
class Panel:
    """A template included in another area's page, and omitted if `get_context` returns None."""

    # "banner": every page. "home": the home page. "essay": next to an essay, for its managers;
    # `get_context` receives the essay. "rubric": a rubric's page; it receives the rubric.
    slot: Literal["banner", "home", "essay", "rubric"]
    template: str
    get_context: Callable[[HttpRequest, Any], dict[str, Any] | None]
    order: int = 50


@dataclass
class NavigationEntry:
    """A link resolved for one request."""

    label: str
    url: str
    url_name: str = ""
    count: int = 0
    is_landing_page: bool = False
    current: bool = False
    children: list[NavigationEntry] = field(default_factory=list)


def list_declarations(name: Literal["LINKS", "PANELS"], slot: str) -> list[Any]:
    """Return the `LINKS` or `PANELS` of all areas for `slot`, sorted by `order`."""
    # Imported here, because each area imports this module.
    from assessments.web.areas import AREAS

    declarations = (item for area in AREAS for item in getattr(area, name, ()))
    return sorted(
        (item for item in declarations if item.slot == slot),
        key=lambda declaration: declaration.order,
    )


def build_entries(
    request: HttpRequest, slot: NavigationSlot, subject: Model | None = None
) -> list[NavigationEntry]:
    """Return the entries of `slot` that the user may open. `subject` is the course or prompt."""
    # Many links share a predicate, so cache each result for the request.
    is_allowed = vars(request).setdefault(
        "link_rules", cache(lambda predicate: predicate(request.user))
    )

    @cache
    def can_access_subject(get_queryset: QuerySetGetter) -> bool:
        return subject is not None and get_queryset(request.user).filter(pk=subject.pk).exists()

    def build_slot_entries(slot: NavigationSlot) -> list[NavigationEntry]:
        slot_entries = []
        for link in list_declarations("LINKS", slot):
            url = reverse(link.url_name, args=[subject.pk] if subject else [])
            rule: AccessRule = vars(resolve(url).func)["access_rule"]
            if is_allowed(rule.is_allowed) and all(
                map(can_access_subject, rule.queryset_getters.values())
            ):
                count = link.get_count(request, subject) if link.get_count else 0
                slot_entries.append(
                    NavigationEntry(link.label, url, link.url_name, count, link.is_landing_page)
                )
        return slot_entries

    slot_entries = build_slot_entries(slot)
    for group, label in TAB_GROUPS.items() if slot == "prompt" else ():
        if children := build_slot_entries(group):
            slot_entries.append(NavigationEntry(label, children[0].url, children=children))
    return slot_entries


def mark_current_entry(
    navigation_entries: list[NavigationEntry], path: str, url_name: str = ""
) -> None:
    """Mark the entry named `url_name`, or else that whose URL is the longest prefix of `path`."""
    leaves = [(leaf, entry) for entry in navigation_entries for leaf in entry.children or [entry]]
    matches = [
        (leaf, entry)
        for leaf, entry in leaves
        if (leaf.url_name == url_name if url_name else path.startswith(leaf.url))
    ]
    if matches:
        leaf, entry = max(matches, key=lambda pair: len(pair[0].url))
        leaf.current = entry.current = True
