"""The URL module of each area of the site. One may also declare `LINKS` and `PANELS`."""

from assessments.web.acceptance import urls as acceptance
from assessments.web.accounts import urls as accounts
from assessments.web.alerts import urls as alerts
from assessments.web.courses import urls as courses
from assessments.web.dashboard import urls as dashboard
from assessments.web.essay_lists import urls as essay_lists
from assessments.web.essays import urls as essays
from assessments.web.flags import urls as flags
from assessments.web.grading import urls as grading
from assessments.web.plans import urls as plans
from assessments.web.privacy import urls as privacy
from assessments.web.progress import urls as progress
from assessments.web.prompts import urls as prompts
from assessments.web.rating import urls as rating
from assessments.web.rubrics import urls as rubrics
from assessments.web.short_texts import urls as short_texts
from assessments.web.status import urls as status
from assessments.web.tokens import urls as tokens
from assessments.web.tutoring import urls as tutoring
from assessments.web.uploads import urls as uploads
from assessments.web.versions import urls as versions
from assessments.web.webhooks import urls as webhooks
from assessments.web.workspace import urls as workspace
from assessments.web.writing import urls as writing

AREAS = (
    acceptance,
    accounts,
    alerts,
    courses,
    dashboard,
    essay_lists,
    essays,
    flags,
    grading,
    plans,
    privacy,
    progress,
    prompts,
    rating,
    rubrics,
    short_texts,
    status,
    tokens,
    tutoring,
    uploads,
    versions,
    webhooks,
    workspace,
    writing,
)
