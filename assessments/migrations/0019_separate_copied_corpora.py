"""Give each prompt that was copied into another course its own duplicates of the corpora."""

from django.apps.registry import Apps
from django.db import migrations

RELATIONS = ("sources", "background")


def separate_copied_corpora(apps: Apps, schema_editor: object) -> None:
    prompt_model = apps.get_model("assessments", "Prompt")
    prompts = {prompt.pk: prompt for prompt in prompt_model._base_manager.order_by("pk")}
    corpus_ids: dict[int, set[int]] = {pk: set() for pk in prompts}
    for relation in RELATIONS:
        links = getattr(prompt_model, relation).through.objects
        for prompt_id, corpus_id in links.values_list("prompt", "corpus"):
            corpus_ids[prompt_id].add(corpus_id)
    for prompt in prompts.values():
        shared_ids: set[int] = set()
        ancestor = prompt
        while ancestor := prompts.get(ancestor.copied_from_id):
            if ancestor.course_id != prompt.course_id:
                shared_ids |= corpus_ids[prompt.pk] & corpus_ids[ancestor.pk]
        if shared_ids:
            duplicate_corpora(apps, prompt.pk, shared_ids)


def duplicate_corpora(apps: Apps, prompt_id: int, corpus_ids: set[int]) -> None:
    corpora = apps.get_model("corpora", "Corpus").objects
    documents = apps.get_model("corpora", "Document").objects
    new_corpus_ids = {
        corpus.pk: corpora.create(name=corpus.name, description=corpus.description).pk
        for corpus in list(corpora.filter(pk__in=corpus_ids).order_by("pk"))
    }
    new_document_ids = {
        document.pk: documents.create(
            corpus_id=new_corpus_ids[document.corpus_id], title=document.title, text=document.text
        ).pk
        for document in list(documents.filter(corpus__in=corpus_ids).order_by("pk"))
    }
    for relation in RELATIONS:
        links = getattr(apps.get_model("assessments", "Prompt"), relation).through.objects
        for old_id, new_id in new_corpus_ids.items():
            links.filter(prompt=prompt_id, corpus=old_id).update(corpus=new_id)
    # Stored feedback links each section to its document by primary key.
    drafts = apps.get_model("assessments", "Draft").objects.filter(work__prompt=prompt_id)
    for pk, feedback in list(drafts.filter(feedback__isnull=False).values_list("pk", "feedback")):
        for section in feedback.get("sections", ()):
            section["document"] = new_document_ids.get(section["document"], section["document"])
        drafts.filter(pk=pk).update(feedback=feedback)


class Migration(migrations.Migration):
    dependencies = (("assessments", "0018_kept_regrade_request"), ("corpora", "0001_initial"))
    operations = (migrations.RunPython(separate_copied_corpora, migrations.RunPython.noop),)
