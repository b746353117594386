"""The page on which a teacher edits their comment bank."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.grading import permissions
from assessments.grading.models import BankComment
from assessments.grading.services import comment_bank
from assessments.ratings.permissions import can_manage_any_course
from assessments.web.responses import get_int_parameter
from assessments.web.rules import declare_page, get_request_user
from scoring.errors import InputError


@declare_page(can_manage_any_course)
def edit_bank(request: HttpRequest) -> HttpResponse:
    """List the bank. A POST adds `text`, or changes or deletes the entry `comment`."""
    user, text, error = get_request_user(request), request.POST.get("text", ""), ""
    comments = permissions.get_bank_comments(user)
    comment_id = get_int_parameter(request.POST, "comment")
    # An entry that another tab has deleted is saved as a new one.
    comment = comments.filter(pk=comment_id or 0).first() or BankComment(owner=user)
    if "delete" in request.POST:
        comments.filter(pk=comment.pk or 0).delete()
        messages.success(request, "Deleted from your bank. Essays that have the comment keep it.")
        return redirect("comment-bank")
    if request.method == "POST":
        try:
            comment_bank.save_bank_comment(comment, text)
        except InputError as refusal:
            error = str(refusal)
        else:
            messages.success(request, "The comment is saved in your bank.")
            return redirect("comment-bank")
    context = {"comments": comments, "error": error, "posted_id": comment.pk, "posted_text": text}
    return render(request, "workspace/bank.html", context)
