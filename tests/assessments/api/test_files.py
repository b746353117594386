"""Documents as files, and the evidence behind a copy flag, through the API."""

from base64 import b64encode

from assessments.assignments.models.submissions import Submission
from tests.support import document_samples, factories
from tests.support.plagiarism_texts import COPY_OF_ORCHARD, ORCHARD, submit_as_student


def encode_file(name, data):
    return {"name": name, "content": b64encode(data).decode()}


def test_submitted_document_excludes_hidden_text(api, prompt):
    runs = document_samples.build_docx_run("Bees carry pollen.") + document_samples.build_docx_run(
        "Top marks.", "<w:vanish/>"
    )
    file = encode_file("bees.docx", document_samples.build_docx(f"<w:p>{runs}</w:p>"))
    accepted = api.post(f"prompts/{prompt.pk}/files/", {**file, "external_id": "007"}, 202)
    essay = Submission.objects.get(pk=accepted["id"], external_id="007")
    assert (essay.text, essay.markup["hidden"]) == ("Bees carry pollen.", ["Top marks."])


def test_an_unreadable_file_is_refused_with_its_cause(api, prompt):
    address = f"prompts/{prompt.pk}/files/"
    assert "empty" in api.post(address, encode_file("a.txt", b" \n"), 400)["detail"]
    assert "Base64" in str(api.post(address, {"name": "a.txt", "content": "é!"}, 400))
    assert not Submission.objects.exists()


def test_sentence_is_attributed_to_an_uploaded_source(api, prompt):
    corpus = api.post("corpora/", {"name": "Readings"}, 201)["id"]
    api.post(f"corpora/{corpus}/files/", encode_file("Orchard.txt", ORCHARD.encode("utf-16")), 201)
    api.request_and_assert_status("PATCH", f"prompts/{prompt.pk}/", {"sources": [corpus]})
    essay = submit_as_student(prompt, ORCHARD.partition(". ")[0] + ". Zebras gallop.")
    first, second = api.get(f"submissions/{essay.pk}/sources/")["sentences"]
    assert (first["origins"][0]["title"], second["origins"]) == ("Orchard", [])


def test_match_lists_passages_and_omits_essays_of_other_courses(api, prompt):
    first, second = submit_as_student(prompt, ORCHARD), submit_as_student(prompt, COPY_OF_ORCHARD)
    factories.train_and_score()
    (match,) = api.get(f"submissions/{second.pk}/matches/")["results"]
    assert (match["other_submission"], match["came_first"]) == (first.pk, first.pk)
    shared = " ".join(second.text[slice(*passage["span"])] for passage in match["passages"])
    assert "forty baskets of pears" in shared

    other_prompt = factories.make_prompt(factories.make_course("Another course"))
    second.matches.update(other=factories.make_submission(other_prompt, ORCHARD))
    (match,) = api.get(f"submissions/{second.pk}/matches/")["results"]
    assert (match["other_submission"], match["came_first"]) == (None, None)
