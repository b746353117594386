"""A described rubric, stored suggestions, and steps in the grading workspace."""

import json
import re

LAPTOP_VIEWPORT = {"width": 1366, "height": 768}
# Model-written.
LEVELS = """4: Convincing. A precise claim, held from the first paragraph to the last.
3: Clear. A claim that the reader can find and follow, with a lapse or two.
2: Emerging. A claim is implied, or it changes along the way.
1: Beginning. The essay names the topic, and takes no position."""
RUBRIC = {
    name: {"minimum": 1, "maximum": 4, "description": LEVELS, "weight": weight}
    for name, weight in {"Claim": 2, "Evidence": 1, "Style": 1}.items()
}


def store_suggestions(essay, messages_by_passage):
    """Store suggestions as their job does, without loading the feedback generator."""
    # Benchmarks import this module before Django is set up.
    from assessments.suggestions.models import SuggestionSet
    from assessments.suggestions.services import request_suggestions

    request_suggestions(essay.prompt, [essay.pk])
    items = [
        {"key": f"key{index}", "critic": "ideas", "text": message, **find_span(essay, passage)}
        for index, (passage, message) in enumerate(messages_by_passage.items())
    ]
    SuggestionSet.objects.filter(submission=essay).update(items=items)


def find_span(essay, passage):
    start = essay.text.index(passage)
    return {"start": start, "end": start + len(passage)}


def list_comments(essay):
    return [(essay.text[row.start : row.end], row.text) for row in essay.annotations.all()]


def post_payload(client, url, **payload):
    """Post as the workspace's scripts do."""
    payload = {"user": int(client.session["_auth_user_id"]), **payload}
    return client.post(url, {"workspace": json.dumps(payload)})


def wait_for_workspace(page):
    """Wait until the scripts accept keys."""
    page.locator("#essay-pane:focus").wait_for()
    page.wait_for_load_state()


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def submit_by_keys(page, *keys):
    """Press `keys`, the last of which leaves the page."""
    wait_for_workspace(page)
    with page.expect_navigation():
        press_keys(page, *keys)


def wait_until_saved(page):
    page.locator("#save-status").get_by_text(re.compile("^(Draft saved|Saved)$")).wait_for()


def get_passage_box(page, passage):
    """Return the viewport coordinates of `passage`, which must lie in one text node and line."""
    return page.evaluate(
        """(passage) => {
          const walker = document.createTreeWalker(document.getElementById("essay-text"), 4);
          while (!walker.nextNode().data.includes(passage));
          const range = new Range(), index = walker.currentNode.data.indexOf(passage);
          range.setStart(walker.currentNode, index);
          range.setEnd(walker.currentNode, index + passage.length);
          window.passageRange = range;
          return range.getBoundingClientRect().toJSON();
        }""",
        passage,
    )


def drag_over_passage(page, passage):
    box = get_passage_box(page, passage)
    y = box["y"] + box["height"] / 2
    page.mouse.move(box["left"] + 1, y)
    page.mouse.down()
    page.mouse.move(box["right"] - 1, y, steps=3)
    page.mouse.up()
