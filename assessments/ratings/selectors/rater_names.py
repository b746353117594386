"""Conversion between rater keys and the unique display names of pages, URLs and exports."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models import Q

from assessments.ratings.models.raters import RaterKey

# Appended to a label that equals a username. No username contains a space.
LABEL_SUFFIX = " (no account)"


def get_rater_names(rater_keys: Iterable[RaterKey]) -> dict[RaterKey, str]:
    """Return each key's display name, in one query: the current username, or the label."""
    keys = set(rater_keys)
    stems = {key: _strip_suffixes(key) for key in keys if isinstance(key, str)}
    account_ids = [key for key in keys if isinstance(key, int)]
    accounts = User.objects.filter(Q(pk__in=account_ids) | Q(username__in=stems.values()))
    usernames = dict(accounts.values_list("pk", "username"))
    existing_usernames = set(usernames.values())
    names: dict[RaterKey, str] = {
        pk: usernames.get(pk, f"deleted account {pk}") for pk in account_ids
    }
    for label, stem in stems.items():
        names[label] = label + LABEL_SUFFIX if stem in existing_usernames else label
    return names


def find_rater_key(name: str) -> RaterKey:
    """Return the key whose display name is `name`. It is the inverse of `get_rater_names`."""
    account = User.objects.filter(username=_strip_suffixes(name)).only("username").first()
    if account is None:
        return name
    return account.pk if name == account.username else name.removesuffix(LABEL_SUFFIX)


def _strip_suffixes(label: str) -> str:
    while label.endswith(LABEL_SUFFIX):
        label = label.removesuffix(LABEL_SUFFIX)
    return label
