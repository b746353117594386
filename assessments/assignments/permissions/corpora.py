"""Access rules for corpora and their documents."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from assessments.accounts.permissions import RequestUser
from assessments.assignments.permissions.access import get_managed_prompts_for
from corpora.models import Corpus, Document


def get_visible_documents(user: RequestUser) -> QuerySet[Document]:
    return Document.objects.filter(corpus__in=get_visible_corpora(user))


def get_visible_corpora(user: RequestUser) -> QuerySet[Corpus]:
    """Return the corpora that `user` may edit and attach to prompts."""
    if not isinstance(user, User) or not user.is_active:
        return Corpus.objects.none()
    if user.is_superuser:
        return Corpus.objects.all()
    managed_prompt_rows = get_managed_prompts_for(user)
    is_accessible = (
        Q(owner=user)
        | Q(source_of__in=managed_prompt_rows)
        | Q(background_of__in=managed_prompt_rows)
    )
    return Corpus.objects.filter(pk__in=Corpus.objects.filter(is_accessible))
