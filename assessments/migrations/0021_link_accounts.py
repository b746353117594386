"""Replace usernames with account ids in ratings, standings, answers, leases and short texts.

No score changes. A name that belongs to no account stays as a label.
"""

from django.conf import settings
from django.db import migrations
from django.db.models import OuterRef, Q, Subquery

BATCH_SIZE = 500


def link_accounts(apps, schema_editor):
    link_raters(apps)
    accounts = apps.get_model(settings.AUTH_USER_MODEL).objects
    texts = apps.get_model("assessments", "StoredText").objects
    texts.filter(learner__in=accounts.values("username")).update(
        learner_account=Subquery(accounts.filter(username=OuterRef("learner")).values("pk"))
    )


def link_raters(apps):
    def get_rows(model):
        return apps.get_model("assessments", model).objects

    for prompt in get_rows("Prompt").only("course"):
        ratings = get_rows("Rating").filter(trait__prompt=prompt)
        leases = get_rows("EssayLease").filter(prompt=prompt)
        # A rating holds the username of its time, so this includes former usernames.
        rated = ratings.exclude(rater=None).order_by("rater")
        authors = dict(rated.values_list("rater_name", "rater").distinct())
        staff = get_rows("Enrolment").filter(course=prompt.course_id).exclude(role="student")
        members = apps.get_model(settings.AUTH_USER_MODEL).objects.filter(
            Q(pk__in=staff.values("user"))
            | Q(pk__in=leases.values("rater"))
            | Q(pk__in=authors.values())
            | Q(is_superuser=True)
        )
        account_ids = authors | dict(members.values_list("username", "pk"))

        link_standings(get_rows("Standing").filter(prompt=prompt), account_ids)
        link_answers(get_rows("AnchorAnswer").filter(anchor__prompt=prompt), account_ids)
        if not authors:
            continue
        for name, account_id in authors.items():
            leases.filter(partner_name=name).update(partner=account_id, partner_name="")
        link_reads(get_rows("ResolvedScore"), ratings)
        for analysis in get_rows("Analysis").filter(trait__prompt=prompt):
            link_analysis(analysis, authors)
        rated.update(rater_name="")
    remove_alert_subjects(get_rows("Analysis"))


def link_standings(standings, account_ids):
    """Link each standing. Those of one account under several usernames are merged."""
    linked = {}
    for standing in standings.filter(rater_name__in=account_ids).order_by("-pk"):
        account_id = account_ids[standing.rater_name]
        latest = linked.setdefault(account_id, standing)
        if latest is not standing:
            for field in ("suspended", "qualified", "attempts_used", "extra_attempts"):
                setattr(latest, field, max(getattr(latest, field), getattr(standing, field)))
            latest.excused += standing.excused
            standing.delete()
        latest.rater_id, latest.rater_name = account_id, ""
        latest.save()


def link_answers(answers, account_ids):
    """Link each answer. One that an account repeated under a later username keeps its label."""
    seen = set()
    for answer in answers.filter(rater_name__in=account_ids).order_by("pk"):
        account_id = account_ids[answer.rater_name]
        unique_key = answer.anchor_id, answer.trait_id, account_id, answer.use, answer.attempt
        if unique_key not in seen:
            seen.add(unique_key)
            answers.filter(pk=answer.pk).update(rater=account_id, rater_name="")


def link_reads(scores, ratings):
    """Attribute each read to the latest rating of its essay and trait that has its name."""
    reads = ratings.filter(is_final=False, withdrawn=False, purpose__in=("read", "routed"))
    rows = reads.order_by("pk").values_list("submission", "trait", "rater_name", "rater")
    account_ids = {row[:3]: row[3] for row in rows}
    changed = list(scores.filter(submission__in=reads.exclude(rater=None).values("submission")))
    for score in changed:
        score.reads = [
            [account_ids.get((score.submission_id, score.trait_id, name)) or name, value]
            for name, value in score.reads
        ]
    scores.bulk_update(changed, ["reads"], batch_size=BATCH_SIZE)


def link_analysis(analysis, authors):
    entries = [(profile, "rater") for profile in analysis.content["raters"]]
    entries += [(pair, end) for pair in analysis.content["pairs"] for end in ("first", "second")]
    entries += [(alert, "rater") for alert in analysis.alerts if "rater" in alert]
    for entry, field in entries:
        entry[field] = authors.get(entry[field], entry[field])
    analysis.save(update_fields=["content", "alerts"])


def remove_alert_subjects(analyses):
    """A drift alert's text began with the rater's name, which is now added when it is shown."""
    for analysis in analyses.only("alerts"):
        for alert in analysis.alerts:
            if "rater" in alert and (start := alert["text"].rfind("has drifted")) > 0:
                alert["text"] = alert["text"][start:]
        analysis.save(update_fields=["alerts"])


class Migration(migrations.Migration):
    dependencies = (("assessments", "0020_account_references"),)

    operations = (migrations.RunPython(link_accounts),)
