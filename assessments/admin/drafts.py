"""Read-only admin pages for drafts and their feedback."""

from django.contrib import admin

from assessments.admin.base import ReadOnlyAdmin
from assessments.drafts.models import Draft, FeedbackSettings, FeedbackSummary, WorkingDraft

admin.site.register((WorkingDraft, Draft, FeedbackSettings, FeedbackSummary), ReadOnlyAdmin)
