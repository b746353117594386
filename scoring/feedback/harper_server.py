"""The script that `harper_client` runs in a child process.

It reads one JSON string per line, a sentence, and writes one JSON array of lints per line. Its
arguments are the names of the rules to disable. It exits when its standard input is closed.
"""

import json
import os
import sys

import harper

MAX_FIXES = 2


def create_linter(disabled_rules: list[str]) -> harper.Linter:
    linter = harper.Linter()
    linter.set_lint_config(dict.fromkeys(disabled_rules, False))
    return linter


def list_fixes(lint: harper.Lint) -> list[str]:
    """Return the texts that could replace `lint.problem_text`."""
    fixes = (
        lint.problem_text * (fix.kind == harper.SuggestionKind.INSERT_AFTER) + fix.replacement_text
        for fix in lint.suggestions[:MAX_FIXES]
    )
    return list(dict.fromkeys(fix.strip() for fix in fixes if any(map(str.isalpha, fix))))


def serve_requests(disabled_rules: list[str]) -> None:
    # Responses use a duplicate of descriptor 1, and Harper's own prints go to the null device.
    with os.fdopen(os.dup(1), "w", encoding="ascii") as responses:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        linter = create_linter(disabled_rules)
        for line in sys.stdin:
            by_rule = linter.organized_lints(json.loads(line), language=harper.Language.PLAINTEXT)
            lints = [
                {
                    "rule": rule,
                    "kind": lint.lint_kind,
                    "text": lint.problem_text,
                    "start": lint.span.start,
                    "end": lint.span.end,
                    "fixes": list_fixes(lint),
                }
                for rule, rule_lints in sorted(by_rule.items())
                for lint in rule_lints
            ]
            print(json.dumps(lints), file=responses, flush=True)


if __name__ == "__main__":
    serve_requests(sys.argv[1:])
