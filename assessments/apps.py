"""The Django configuration of `assessments`, which registers job kinds and signal receivers."""

from django.apps import AppConfig
from django.db.models.signals import post_delete, pre_delete, pre_migrate, pre_save


class AssessmentsConfig(AppConfig):
    name = "assessments"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from django.contrib.auth.models import User

        from assessments.assignments.models.prompts import Prompt
        from assessments.assignments.receivers import delete_unused_rubric
        from assessments.automated_scoring import receivers as automated_scoring
        from assessments.courses.models import Course, Enrolment
        from assessments.evaluation.services.deleted_raters import label_deleted_rater
        from assessments.job_kinds import register_job_kinds
        from assessments.management.database import prepare_migration
        from assessments.short_texts.services import learner_accounts
        from assessments.signal_connections import connect_receivers
        from assessments.wellbeing.services.alert_handling import remove_former_readers

        register_job_kinds()
        connect_receivers()
        pre_delete.connect(remove_former_readers, sender=Course)
        pre_delete.connect(label_deleted_rater, sender=User)
        pre_delete.connect(learner_accounts.unlink_deleted_account, sender=User)
        post_delete.connect(delete_unused_rubric, sender=Prompt)
        pre_save.connect(learner_accounts.link_texts_before_rename, sender=User)
        pre_save.connect(automated_scoring.detect_school_year_change, sender=Course)
        pre_save.connect(automated_scoring.detect_role_change, sender=Enrolment)
        pre_delete.connect(automated_scoring.detect_departure, sender=Enrolment)
        pre_migrate.connect(prepare_migration, sender=self)
