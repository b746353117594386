"""Access rules for uploads and imports, which are visible to the course's managers."""

from django.db.models import QuerySet

from assessments.accounts.permissions import RequestUser
from assessments.assignments.models.batches import Import
from assessments.courses.permissions import (
    get_managed_courses_for,
)
from assessments.imports.models import Upload, UploadedEssay


def get_visible_uploads(user: RequestUser) -> QuerySet[Upload]:
    return Upload.objects.filter(course__in=get_managed_courses_for(user))


def get_visible_documents(user: RequestUser) -> QuerySet[UploadedEssay]:
    return UploadedEssay.objects.filter(
        upload__in=get_visible_uploads(user), upload__is_table=False
    )


def get_visible_imports(user: RequestUser) -> QuerySet[Import]:
    return Import.objects.filter(course__in=get_managed_courses_for(user))
