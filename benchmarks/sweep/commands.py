"""CPU time of each command as a subprocess, including start-up."""

import resource
import time
from contextlib import chdir

from benchmarks.sweep.inputs import SweepInputs, Timings, build_csv
from tests.support.installation import LocalInstallation, wait_until

# Feedback time is linear in the essay count, so more essays add no information.
MAX_FEEDBACK_ESSAYS = 300
COMMANDS = {
    "grade --help": "grade --help",
    "grade, ranking a zip of documents": "grade class.zip --source source.txt",
    "grade --graded, as many again": "grade new.csv --graded graded.csv --source source.txt",
    "grade --kind short": "grade answers.csv --graded answers.csv --kind short --scale 0:5:0.125",
    "classify": "classify talk.csv --labelled labelled.csv",
    "similarity": "similarity graded.csv --source source.txt",
    f"feedback, on up to {MAX_FEEDBACK_ESSAYS}": "feedback drafts.csv --source source.txt",
    "study": "study graded.csv",
    "agreement": "agreement scores.csv",
    "raters": "raters reads.csv",
    "import_essays, with training and scoring": "import_essays graded.csv --source source.txt",
    "export_scores": "export_scores 1",
    "backup": "backup copy",
}


def measure_part(site: LocalInstallation, inputs: SweepInputs) -> Timings:
    for name, content in _build_input_files(inputs).items():
        (site.root_directory / name).write_bytes(content)
    timings = {("Start-up", "first start, until healthy, by the clock"): _measure_startup(site)}
    with chdir(site.root_directory):
        for step, command in COMMANDS.items():
            before = _read_child_cpu_seconds()
            site.run_management_command(*command.split())
            timings["Command", step] = _read_child_cpu_seconds() - before
    return timings | {
        ("Start-up", "later start, until healthy, by the clock"): _measure_startup(site)
    }


def _build_input_files(inputs: SweepInputs) -> dict[str, bytes]:
    count, reads, half = inputs.student_count, inputs.generate_ratings(), len(inputs.messages) // 2
    pairs = zip(inputs.scores, reads[::2], reads[1::2], strict=False)
    messages = [(row["id"], row["text"], row["label"]) for row in inputs.messages]
    answers = ((row["id"], row["text"], row["score"]) for row in inputs.answers)
    return {
        "source.txt": inputs.source.encode(),
        "class.zip": inputs.build_document_zip(),
        "graded.csv": inputs.build_essay_table(slice(count)),
        "new.csv": build_csv("id text", enumerate(inputs.texts[-count:])),
        "drafts.csv": inputs.build_essay_table(slice(min(count, MAX_FEEDBACK_ESSAYS))),
        "answers.csv": build_csv("id text score", answers),
        "labelled.csv": build_csv("id text label", messages[:half]),
        "talk.csv": build_csv("id text", (row[:2] for row in messages[half:])),
        "scores.csv": build_csv("machine human1 human2", ((s, a[2], b[2]) for s, a, b in pairs)),
        "reads.csv": build_csv("id rater score", reads),
    }


def _measure_startup(site: LocalInstallation) -> float:
    started = time.perf_counter()
    server = site.start_process_group("--no-demo")
    wait_until(lambda: site.get_health_status() == 200, "the server")
    seconds = time.perf_counter() - started
    server.terminate()
    server.wait()
    return seconds


def _read_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
