"""Tables in text: CSV, TSV, columns parted by spaces, and pasted cells."""

from app.core.errors import UserError
from app.core.wording import size_text
from app.files import progress
from app.files.tables.body import Body, checked
from app.files.tables.decoding import as_utf8
from app.files.tables.options import Findings, TableOptions
from app.files.tables.separator import recognise

SMALL_BYTES = 2**20  # up to here, reading in Python is quicker than importing pandas
HEAD_LINES = 200
TAIL_LINES = 60
BLOCK_BYTES = 2**21
_LONGEST_LINE = 4_000_000
_ENOUGH_ROWS = 20


def read_text(content: bytes, name: str, options: TableOptions, found: Findings) -> Body:
    content = as_utf8(content, name, options, found)
    if len(content) > _LONGEST_LINE and content.find(b"\n", 0, _LONGEST_LINE) < 0:
        raise UserError(
            f"{name} is not a table: its first line is over {size_text(_LONGEST_LINE)}."
        )
    for lines in (HEAD_LINES, 50 * HEAD_LINES):  # the second is for a long preamble
        trial = recognise(content, name, options, lines)
        text, stop, head = trial.text, trial.stop, trial.head
        rows = sum(map(trial.layout.holds_values, head[-_ENOUGH_ROWS:])) if trial.layout else 0
        if stop == len(content) or 3 * rows > min(_ENOUGH_ROWS, len(head)):
            break
    found.separator = text.separator
    layout = checked(trial.layout, head, name, options, found)
    body = Body(name, layout, head)
    tail = text.before_last_lines(TAIL_LINES, stop)
    if len(content) <= SMALL_BYTES or tail == stop:
        body.add_rows([*head[layout.start :], *text.rows(stop, len(content))], last=True)
        return body

    from app.files.tables.bulk import BulkReader

    body.add_rows(head[layout.start :], last=False)
    bulk = BulkReader(text, layout, head, options)
    bounds = [stop]
    while bounds[-1] < tail:
        bounds.append(text.cut(bounds[-1], min(bounds[-1] + BLOCK_BYTES, tail)))
    for start, stop, columns in bulk.blocks(bounds):
        progress.report(0.9 * start / len(content))
        if body.ended:
            return body
        if columns:
            body.add_columns(columns)
        else:
            body.add_rows(text.rows(start, stop), last=False)
    body.add_rows(text.rows(bounds[-1], len(content)), last=True)
    return body
