"""Reads CSV files as people and spreadsheets save them."""

import copy
import csv
import gzip
import math
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat, takewhile
from operator import itemgetter
from pathlib import Path

import numpy as np

from groupwatch.errors import GroupwatchError
from groupwatch.records import Flags, Floats

DELIMITERS = ",;\t"
UNKNOWN = {"", "na", "n/a", "#n/a", "null", "none", "-"}
KEY = "frame"  # every table has this column, which tells its header from a title
MAX_TITLE_ROWS, MAX_TITLE_CELLS = 50, 3
# A blank line, Excel's note of the delimiter, a code fence, or a comment that is no spreadsheet's error value.
NO_CELLS = re.compile(r'[ ,;\t"]*($|sep=|```|#(?!N/A|[A-Z/0]+[!?]))')
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
UNIT = re.compile(r"[(\[]\D*[)\]]|[^\W\d]{0,3}|pixels?|degrees?|met(re|er)s?|frames?|[-%°#]", re.IGNORECASE)


Line = tuple[int, str]  # with its number in the file


def read_lines(path: Path) -> list[Line]:
    """Of a text file, which is unpacked if its name ends in .gz."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            return lines_with_cells(file.read(), 1)
    except UnicodeDecodeError:
        raise GroupwatchError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GroupwatchError(f"{path} cannot be unpacked: {error}") from None


def lines_with_cells(text: str, first_number: int) -> list[Line]:
    lines = enumerate(unicodedata.normalize("NFKC", text).replace("\u2212", "-").split("\n"), first_number)
    return [(number, line) for number, line in lines if line[:1].isdigit() or not NO_CELLS.match(line)]


class Table:
    """Columns by name, in any order and letter case. Errors name the file, the line and the value."""

    def __init__(self, path: Path | str, headless: Sequence[str] = (), lines: list[Line] | None = None) -> None:
        """`headless` names the first columns of a file that has no header. With `lines`, `path` is only a name."""
        self.path = path
        rows = read_lines(Path(path)) if lines is None else list(lines)
        above = list(takewhile(lambda row: not is_data(row[1]), rows[:MAX_TITLE_ROWS]))
        header = next((row for row in above if KEY in (names := _names(row[1])) and any(set(names) - {KEY})), None)
        if header is None and above:  # a header with other names is still no title
            widest = max(above, key=lambda row: sum(map(bool, _cells(row[1]))))
            if (
                not headless
                or len(above) in (len(rows), MAX_TITLE_ROWS)
                or sum(map(bool, _cells(widest[1]))) > MAX_TITLE_CELLS
            ):
                header = widest
        self._header = header[1] if header else None
        if header:
            self._delimiter, self.names = _delimiter(header[1]), _names(header[1])
            del rows[: rows.index(header) + 1]
            if rows and all(map(UNIT.fullmatch, _cells(rows[0][1]))):
                del rows[0]
        else:
            del rows[: len(above)]
            first = rows[0][1] if rows else ",".join(headless)
            self._delimiter, width = _delimiter(first), len(_cells(first))
            self.names = [*headless, *[""] * width][:width]
        self._fill(rows)

    def with_rows(self, lines: list[Line]) -> "Table":
        """More of the same table."""
        table = copy.copy(self)
        table._fill(lines)
        return table

    def _fill(self, lines: list[Line]) -> None:
        rows = [row for row in lines if row[1] != self._header]  # as in joined files
        self._quoted = '"' in "".join(map(itemgetter(1), rows))
        if self._quoted:
            rows = self._joined(rows)
        self._line_numbers, self._rows = list(map(itemgetter(0), rows)), list(map(itemgetter(1), rows))
        self._checked = False

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def numbers(self, *names: str) -> Floats:
        """(rows, names), with NaN for an empty cell."""
        columns = self._columns(names)
        if not self._rows:
            return np.empty((0, len(names)))
        try:
            return np.loadtxt(
                self._rows, delimiter=self._delimiter, usecols=columns, comments=None, quotechar='"', ndmin=2
            )
        except ValueError:  # gaps or decimal commas, which only the slow way reads
            rows = enumerate(self._split(self._rows))
            return np.array([[self._number(row, column, cells[column]) for column in columns] for row, cells in rows])

    def words(self, name: str) -> list[str]:
        """One column in lower case, with "" for an empty cell."""
        (column,) = self._columns([name])
        return [cells[column].strip().lower() for cells in self._split(self._rows)]

    def error(self, row: int, problem: str) -> GroupwatchError:
        return GroupwatchError(f"{self.path}, line {self._line_numbers[row]}: {problem}")

    def refuse(self, wrong: Flags, problem: str | Callable[[int], str]) -> None:
        """Raises at the first row that is wrong."""
        if wrong.any():
            row = int(wrong.argmax())
            raise self.error(row, problem if isinstance(problem, str) else problem(row))

    def _joined(self, lines: list[Line]) -> list[Line]:
        """One row for the lines of a cell with line breaks."""
        rows, taken = [], list[Line]()

        def feed() -> Iterator[str]:
            for row in lines:
                line = row[1]
                if taken and line.count('"') % 2 == 0 and line.count(self._delimiter) >= len(self.names) - 1:
                    raise GroupwatchError(f"{self.path}, line {taken[0][0]}: a quotation mark is not closed")
                taken.append(row)
                yield line

        for _ in self._split(feed()):
            rows.append((taken[0][0], " ".join(line for _, line in taken)))
            taken.clear()
        return rows

    def _split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        try:
            yield from csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        except csv.Error as error:
            raise GroupwatchError(f"{self.path} is not CSV: {error}") from None

    def _columns(self, names: Sequence[str]) -> list[int]:
        columns = [self._column(name) for name in names]  # a wrong header is the likelier cause, so it comes first
        if not self._checked:
            self._check_widths()
            self._check_decimal_marks()
            self._checked = True
        return columns

    def _check_widths(self) -> None:
        """A stray delimiter would shift values into the wrong columns."""
        width = len(self.names)
        if not self._quoted and set(map(str.count, self._rows, repeat(self._delimiter))) <= {width - 1}:
            return
        needed = max((column + 1 for column, name in enumerate(self.names) if name), default=0)
        for row, cells in enumerate(self._split(self._rows)):
            if len(cells) < needed or any(cell.strip() for cell in cells[width:]):
                raise self.error(row, f"{len(cells)} values where the first line has {width}")

    def _check_decimal_marks(self) -> None:
        """Where both are used, the one in 1,024 or 1.024 may separate thousands."""
        if self._delimiter == "," or not any("," in row for row in self._rows):
            return
        text, cell = "\n".join(self._rows), r'(?<![^;\t\n" ])-?({})(?![^;\t\n" ])'
        found = [re.search(cell.format(rf"\d+[{mark}](?!\d{{3}}\b)\d+"), text) for mark in ".,"]
        for decimal, other in zip(found, ",.", strict=True):
            if decimal and (unclear := re.search(cell.format(rf"[1-9]\d?\d?[{other}]\d{{3}}"), text)):
                row = text.count("\n", 0, unclear.start())
                raise self.error(row, f"{unclear[0]} is unclear beside {decimal[0]}; leave out thousands separators")

    def _column(self, name: str) -> int:
        if self.names.count(name) != 1:
            count = "more than one" if name in self else "no"
            found = ", ".join(filter(None, self.names))[:100]
            reason = "its header gives" if self._header else "it has no header, so its columns are taken as"
            cause = f"{reason} {found!r}" if found else "it has no header"
            raise GroupwatchError(f"{self.path} has {count} column {name!r}; {cause}")
        return self.names.index(name)

    def _number(self, row: int, column: int, cell: str) -> float:
        try:
            return float(cell if self._delimiter == "," else cell.replace(",", "."))
        except ValueError:
            if cell.strip().lower() in UNKNOWN:
                return math.nan
            raise self.error(row, f"{self.names[column]} is {cell[:40]!r}, which is not a plain number") from None


def _delimiter(line: str) -> str:
    """Commas may be decimal ones, so they lose a close race."""
    return max(DELIMITERS, key=lambda mark: line.count(mark) * (1 if mark == "," else 2))


def _cells(line: str) -> list[str]:
    """Roughly, for telling a header from a title and from data."""
    return [cell.strip(' "\t') for cell in line.split(_delimiter(line))]


def _names(line: str) -> list[str]:
    """`Ground X (m)` is ground_x."""
    cells = next(
        csv.reader(
            [line[: csv.field_size_limit()].replace("\0", "")], delimiter=_delimiter(line), skipinitialspace=True
        )
    )
    return [re.sub(r"[\s-]+", "_", re.sub(r"[(\[].*", "", cell).strip().lower()) for cell in cells]


def is_data(line: str) -> bool:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in _cells(line)) > MAX_TITLE_CELLS
