"""Writes to a teacher's personal comment bank."""

from django.contrib.auth.models import User
from django.db import transaction

from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text
from assessments.grading.models import Annotation, BankComment
from scoring.errors import InputError

MAX_COMMENT_CHARACTERS = 2_000
MAX_BANK_SIZE = 500
# A comment enters the bank once its author has used it on this many essays.
MIN_USE_COUNT = 2


def normalize_comment(text: str) -> str:
    """Return `text` stripped and with LF line ends. Raise InputError if it is empty or invalid."""
    text = text.replace("\r\n", "\n").strip()
    check_text("The comment", text, MAX_COMMENT_CHARACTERS)
    if not text:
        raise InputError("The comment is empty.")
    return text


def record_use(owner: User, text: str) -> None:
    """Update the bank of `owner` after they have stored an inline comment with `text`."""
    uses = Annotation.objects.filter(author=owner, suggestion_key="", text=text)
    use_count = uses.order_by().values("submission").distinct().count()
    bank = BankComment.objects.filter(owner=owner)
    if bank.filter(text=text).exists():
        bank.filter(text=text, use_count__lt=use_count).update(use_count=use_count)
    elif use_count >= MIN_USE_COUNT and bank.count() < MAX_BANK_SIZE:
        BankComment.objects.create(owner=owner, text=text, use_count=use_count)


@transaction.atomic
def save_bank_comment(comment: BankComment, text: str) -> BankComment:
    """Set the text of the new or stored `comment`. Comments already on essays do not change."""
    comment.text = normalize_comment(text)
    others = BankComment.objects.filter(owner=comment.owner_id).exclude(pk=comment.pk or 0)
    if others.filter(text=comment.text).exists():
        raise RefusedError(Refusal.COMMENT_EXISTS, "Your bank already has this comment.")
    if comment.pk is None and others.count() >= MAX_BANK_SIZE:
        raise RefusedError(
            Refusal.TOO_MANY_COMMENTS,
            f"A bank holds at most {MAX_BANK_SIZE} comments. Delete one first.",
        )
    comment.save()
    return comment
