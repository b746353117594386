"""No library on the feedback path writes to this process's standard output or standard error."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from scoring.feedback import grammar, harper_client

# Harper prints the verb of this sentence to file descriptor 1.
SENTENCE = "I am looking forward to see you next week."


def get_fixes(client, sentence=SENTENCE):
    return [fix for lint in client.lint_sentence(sentence) for fix in lint["fixes"]]


def test_feedback_reports_lint_without_printing(feedback_generator, capfd):
    grammar.lint_sentence.cache_clear()
    comments = feedback_generator.generate_feedback(
        f"{SENTENCE} Beez 😀 r gr8\x00 “naïve” \u2028 蜜蜂。"
    ).comments
    assert ("see", ("seeing",)) in [(comment.quote, comment.suggestions) for comment in comments]
    assert capfd.readouterr() == ("", "")


def test_harper_client_is_thread_safe_and_preserves_output(capfd):
    def lint_and_print(verb):
        fixes = get_fixes(grammar.harper_client, SENTENCE.replace("see", verb))
        os.write(1, b"o")
        os.write(2, b"e")
        return fixes

    verbs = ["meet", "help", "visit", "call"] * 10
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(lint_and_print, verbs)) == [[f"{verb}ing"] for verb in verbs]
    assert capfd.readouterr() == ("o" * len(verbs), "e" * len(verbs))


def test_harper_client_restarts_killed_process():
    client = grammar.harper_client
    get_fixes(client)
    client.process.kill()
    client.process.wait()
    assert get_fixes(client) == ["seeing"]


def test_harper_crash_error_omits_input_text(monkeypatch, tmp_path, capfd):
    script = tmp_path / "crash.py"
    script.write_text("import os, sys; print(input(), file=sys.stderr); os._exit(7)")
    monkeypatch.setattr(harper_client, "SERVER_PATH", script)
    with pytest.raises(RuntimeError, match=r"^The grammar checker's process exited .* 7\.$"):
        harper_client.HarperClient(()).lint_sentence(SENTENCE)
    assert capfd.readouterr() == ("", "")
