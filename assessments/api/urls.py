"""URLs of the JSON API."""

from django.urls import path, re_path
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.authentication import SessionAuthentication
from rest_framework.permissions import IsAuthenticated

from assessments.api import (
    acceptance,
    agreement,
    alerts,
    annotations,
    batches,
    comparisons,
    corpora,
    courses,
    feedback,
    files,
    flags,
    label_sets,
    pooling,
    prompts,
    questions,
    ratings,
    rubrics,
    short_text_responses,
    submissions,
)
from assessments.api.authentication import TokenAuthentication
from assessments.api.operations import build_route
from assessments.api.problems import handle_not_found

QUESTION, LABEL_SET = "questions/<int:id>/", "label-sets/<int:id>/"
PROMPT, ESSAY = "prompts/<int:id>/", "submissions/<int:id>/"

# The browser page reads it with the signed-in user's session.
schema = SpectacularJSONAPIView.as_view(
    authentication_classes=(TokenAuthentication, SessionAuthentication),
    permission_classes=(IsAuthenticated,),
)

app_name = "api"
urlpatterns = [
    build_route("questions/", get=questions.list_questions, post=questions.create_question),
    build_route(
        QUESTION,
        "question",
        get=questions.get_question,
        patch=questions.change_question,
        delete=questions.delete_question,
    ),
    build_route(f"{QUESTION}score/", post=questions.score_answer),
    build_route(f"{QUESTION}score-batch/", post=questions.score_answers),
    build_route(f"{QUESTION}answers/", get=questions.list_answers, post=questions.add_answers),
    build_route(f"{QUESTION}groups/", get=questions.group_answers),
    build_route(f"{QUESTION}grades/", post=questions.grade_answers),
    build_route(f"{QUESTION}versions/", get=questions.list_question_versions),
    build_route("label-sets/", get=label_sets.list_label_sets, post=label_sets.create_label_set),
    build_route(
        LABEL_SET,
        "label-set",
        get=label_sets.get_label_set,
        patch=label_sets.change_label_set,
        delete=label_sets.delete_label_set,
    ),
    build_route(f"{LABEL_SET}classify/", post=label_sets.classify_message),
    build_route(f"{LABEL_SET}classify-batch/", post=label_sets.classify_messages),
    build_route(f"{LABEL_SET}conversations/", post=label_sets.classify_conversation),
    build_route(f"{LABEL_SET}counts/", get=label_sets.count_labels),
    build_route(
        f"{LABEL_SET}examples/", get=label_sets.list_examples, post=label_sets.add_examples
    ),
    build_route(f"{LABEL_SET}report/", get=label_sets.get_label_report),
    build_route(f"{LABEL_SET}versions/", get=label_sets.list_label_set_versions),
    build_route("batches/<int:id>/", "batch", get=batches.get_batch),
    build_route("texts/", get=short_text_responses.list_stored_texts),
    build_route(
        "texts/<int:id>/",
        get=short_text_responses.get_stored_text,
        patch=short_text_responses.correct_stored_text,
        delete=short_text_responses.delete_stored_text,
    ),
    build_route("erasures/", post=short_text_responses.erase_learner),
    build_route("similarity/", post=comparisons.compare_texts),
    build_route("relevance/", post=comparisons.measure_relevance),
    build_route("recall/", post=comparisons.measure_recall),
    build_route("reading-matches/", post=comparisons.match_readings),
    build_route("learning-gain/", post=comparisons.measure_gain),
    build_route("courses/", get=courses.list_courses, post=courses.create_course),
    build_route("courses/<int:id>/", patch=courses.change_course),
    build_route("corpora/", get=corpora.list_corpora, post=corpora.create_corpus),
    build_route("corpora/<int:id>/", get=corpora.get_corpus, delete=corpora.delete_corpus),
    build_route("corpora/<int:id>/documents/", post=corpora.add_document),
    build_route("corpora/<int:id>/files/", post=files.add_file),
    build_route("documents/<int:id>/", get=corpora.get_document, delete=corpora.delete_document),
    build_route("prompts/", get=prompts.list_prompts, post=prompts.create_prompt),
    build_route(
        PROMPT,
        "prompt",
        get=prompts.get_prompt,
        patch=prompts.change_prompt,
        delete=prompts.delete_prompt,
    ),
    build_route(f"{PROMPT}rubric-preview/", post=prompts.preview_rubric),
    build_route(f"{PROMPT}copies/", post=prompts.copy_prompt),
    build_route(f"{PROMPT}learning/", get=pooling.get_learning),
    build_route(f"{PROMPT}pooling/", get=pooling.get_pooling, put=pooling.set_pooling),
    build_route(f"{PROMPT}queue/", "queue", get=prompts.get_queue),
    build_route(f"{PROMPT}retry/", post=prompts.retry_prompt),
    build_route(f"{PROMPT}imports/", post=courses.import_table),
    build_route(f"{PROMPT}files/", post=files.submit_file),
    build_route("rubrics/", get=rubrics.list_rubrics, post=rubrics.create_rubric),
    build_route(
        "rubrics/<int:id>/",
        "rubric",
        get=rubrics.get_rubric,
        patch=rubrics.change_rubric,
        delete=rubrics.delete_rubric,
    ),
    build_route("rubrics/<int:id>/preview/", post=rubrics.preview_rubric_version),
    build_route("rubrics/<int:id>/copies/", post=rubrics.copy_rubric),
    build_route("rubric-templates/", get=rubrics.list_rubric_templates),
    build_route("imports/<int:id>/", "import", get=courses.get_import),
    build_route(
        "submissions/",
        "submissions",
        get=submissions.list_submissions,
        post=submissions.submit_essay,
    ),
    build_route("submissions/batch/", post=submissions.submit_essays),
    build_route(
        ESSAY,
        "submission",
        get=submissions.get_submission,
        patch=submissions.assign_submission,
        delete=submissions.delete_submission,
    ),
    build_route(f"{ESSAY}text/", get=submissions.get_submission_text),
    build_route(f"{PROMPT}export/", get=submissions.export_scores),
    build_route(f"{ESSAY}ratings/", get=ratings.list_ratings, post=ratings.rate_essay),
    build_route(f"{PROMPT}ratings/", get=ratings.list_prompt_ratings),
    build_route(f"{ESSAY}reviews/", post=ratings.review_essay),
    build_route(
        f"{ESSAY}comments/",
        get=annotations.list_inline_comments,
        post=annotations.create_inline_comment,
    ),
    build_route(
        "comments/<int:id>/",
        patch=annotations.change_inline_comment,
        delete=annotations.delete_inline_comment,
    ),
    build_route(
        "comment-bank/", get=annotations.list_bank_comments, post=annotations.create_bank_comment
    ),
    build_route(
        "comment-bank/<int:id>/",
        patch=annotations.change_bank_comment,
        delete=annotations.delete_bank_comment,
    ),
    build_route(f"{ESSAY}release/", post=ratings.release_grade, delete=ratings.withdraw_grade),
    build_route(f"{PROMPT}release/", post=ratings.release_grades),
    build_route(
        f"{PROMPT}acceptance/", get=acceptance.get_acceptance_offer, post=acceptance.accept_essays
    ),
    build_route(f"{PROMPT}acceptance/undo/", post=acceptance.undo_acceptance),
    build_route(f"{PROMPT}outdated-grades/", get=ratings.list_outdated_grades),
    build_route(f"{PROMPT}outdated-grades/release/", post=ratings.rerelease_grades),
    build_route(f"{PROMPT}outdated-grades/keep/", post=ratings.keep_grades),
    build_route(f"{PROMPT}feedback/", post=feedback.give_feedback),
    build_route(f"{ESSAY}feedback/", get=feedback.get_feedback),
    build_route(f"{PROMPT}drafts/", get=feedback.list_drafts),
    build_route(f"{PROMPT}critics/", get=feedback.get_critics, put=feedback.set_critics),
    build_route(f"{PROMPT}sections/", get=feedback.get_sections, put=feedback.set_sections),
    build_route(f"{PROMPT}class-view/", get=feedback.get_class_view),
    build_route("alerts/", get=alerts.list_alerts),
    build_route("flags/", get=flags.list_flags),
    build_route("flags/<int:id>/", get=flags.get_flag),
    build_route("flags/<int:id>/decision/", post=flags.decide_flag),
    build_route(f"{ESSAY}matches/", get=flags.list_matches),
    build_route(f"{ESSAY}sources/", get=flags.get_sources),
    build_route(f"{PROMPT}versions/", get=agreement.list_versions),
    build_route("versions/<int:id>/", get=agreement.get_version),
    build_route(f"{PROMPT}agreement/", get=agreement.get_agreement),
    build_route("versions/<int:id>/preview/", post=agreement.preview_version),
    build_route("versions/<int:id>/promote/", post=agreement.promote_version),
    path("schema/", schema, name="schema"),
    # The schema's browser is a page, and is routed with the others.
    re_path(r"^(?!docs/$)", handle_not_found),
]
