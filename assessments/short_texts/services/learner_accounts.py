"""Linking short texts to the account whose username is their learner id."""

from collections.abc import Collection, Sequence
from typing import Any

from django.contrib.auth.models import User

from assessments.short_texts.models import ShortTextResponse


def link_accounts(texts: Sequence[ShortTextResponse]) -> None:
    """Set `learner_account` on each unsaved text whose `learner` is a username."""
    learner_ids = {text.learner for text in texts} - {""}
    accounts = User.objects.only("username").in_bulk(learner_ids, field_name="username")
    for text in texts:
        text.learner_account = accounts.get(text.learner)


def link_texts_before_rename(
    instance: User, update_fields: Collection[str] | None, **kwargs: Any
) -> None:
    """Receive `pre_save`, and link the texts that only the old username connects to the account."""
    if instance.pk is None or (update_fields is not None and "username" not in update_fields):
        return
    if renamed := list(User.objects.filter(pk=instance.pk).exclude(username=instance.username)):
        ShortTextResponse.filter_by_accounts(renamed).update(learner_account=instance)


def unlink_deleted_account(instance: User, **kwargs: Any) -> None:
    """Receive `pre_delete`, and keep the account's texts from a later holder of its username."""
    ShortTextResponse.filter_by_accounts([instance]).update(
        learner_account=None, is_account_deleted=True
    )
