"""Known column headings, and their normalization."""

import re
import unicodedata
from collections.abc import Collection, Sequence

# The folded headings of each role, in descending order of precedence.
HEADINGS_BY_ROLE: dict[str, tuple[str, ...]] = {
    role: tuple(names.split())
    for role, names in {
        "id": """id essayid responseid submissionid answerid textid messageid paperid scriptid
            documentid docid identifier essaynumber essayno filename file""",
        "text": """text essaytext fulltext responsetext answertext submissiontext onlinetext essay
            studentresponse studentanswer studentessay response answer message submission
            summary writing composition body content texte redaction reponse aufsatz antwort
            texto ensayo redaccion respuesta testo risposta redacao resposta""",
        "prompt": """prompt promptid essayset promptname questionid question taskid task
            assignment sujet aufgabe""",
        "score": """score finalscore resolvedscore humanscore holisticscore holisticessayscore
            essayscore overallscore totalscore domain1score finalgrade finalmark overall holistic
            mark marks points grade rating total result note punkte bewertung nota puntuacion
            calificacion voto punteggio pontuacao""",
        "rater": "rater raterid ratername marker grader scorer reader gradedby markedby ratedby",
        "student_id": """studentid idnumber studentnumber studentno sisuserid pupilid
            candidatenumber candidateid userid matrikelnummer""",
        "student": """student studentname fullname name pupil pupilname learner candidate author
            writer firstnamelastname firstnamesurname lastnamefirstname sortablename names
            students nomcomplet eleve schuler vollstandigername alumno estudiante nombrecompleto
            studente aluno""",
        "first_name": "firstname givenname forename first prenom vorname nombre nome",
        "last_name": """lastname surname familyname last nomdefamille nom nachname apellidos
            apellido cognome sobrenome""",
        "email": "email emailaddress studentemail mail courriel adressedecourriel emailadresse",
        "username": "username sisloginid loginid login",
        "group": "class classname section group groups period classe klasse clase turma",
        "row_number": "no nr number num index",
    }.items()
}
_KNOWN_HEADINGS = frozenset(name for names in HEADINGS_BY_ROLE.values() for name in names)
_ANNOTATION = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|/\s*\d+\s*$|out of \d+\s*$")
_MAX_HEADING_CHARACTERS = 200


def fold_text(text: str) -> str:
    """Return the letters and digits of `text`, case-folded and without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def get_heading_key(heading: str) -> str:
    """Return `heading` folded and without annotations: "Score (out of 6)" gives "score"."""
    normalized = unicodedata.normalize("NFKC", heading[:_MAX_HEADING_CHARACTERS]).casefold()
    return fold_text(_ANNOTATION.sub("", normalized)) or fold_text(normalized)


def count_known_headings(cells: Sequence[str], expected: Collection[str] = ()) -> int:
    """Return the number of distinct headings in `cells` that are known or in `expected`."""
    keys = {get_heading_key(cell) for cell in cells if len(cell) <= _MAX_HEADING_CHARACTERS}
    return len(keys & (_KNOWN_HEADINGS | {get_heading_key(name) for name in expected}))
