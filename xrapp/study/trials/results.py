"""The table with a row for each finished trial, which also tells a restarted study where it was."""

from pathlib import Path
from typing import Any

from xrapp.atomic import atomic_write
from xrapp.errors import XrappError, warn
from xrapp.files import folded
from xrapp.formats.csv_table import text_cell
from xrapp.outputs import check_output
from xrapp.study.script import as_json
from xrapp.study.trials.cells import cell_of, comparable, read_table, value_of, with_point
from xrapp.study.trials.design import OWN_COLUMNS, Condition


class Results:
    """Rows are only ever added, and those of other participants are kept."""

    def __init__(self, path: Path, participant: str, factors: list[str]) -> None:
        if path.suffix.lower() != ".csv":
            raise XrappError(f"The results are a .csv file, not {path.name}.")
        check_output(path, force=True)
        self.path, self._participant = path.absolute(), participant
        self._spare = self.path.with_suffix(".unsaved.csv")
        self._headers = [*OWN_COLUMNS, *factors]
        self._rows: list[dict[str, str]] = []
        self._on_disk: tuple[int, int] | None = None
        """The file's size and time of change after our last write. While they hold, a row can be appended."""
        self._own: dict[int, dict[str, str]] = {}
        self._load()

    @property
    def finished(self) -> set[int]:
        return set(self._own)

    def disagreement(self, plan: list[Condition]) -> str | None:
        """Return why this participant's rows cannot come from `plan`, if they cannot."""
        for number, row in self._own.items():
            if number > len(plan):
                return f"it has trial {number}, and this design has only {len(plan)}"
            for factor, level in as_json("A condition", plan[number - 1]).items():
                if comparable(row.get(factor, "")) != comparable(cell_of(level)):
                    had = row.get(factor)
                    return f"its trial {number} has {factor} = {had!r:.80}, and would now have {level!r:.80}"
        return None

    def put(self, number: int, values: dict[str, Any]) -> None:
        """Write a trial's row, or more of its cells."""
        is_new, width = number not in self._own, len(self._headers)
        if is_new and self._on_disk != self._stamp():
            self._reload()
        if is_new:
            self._own[number] = {"participant": self._participant, "trial": str(number)}
            self._rows.append(self._own[number])
        self._own[number] |= {self._column(key): cell_of(value) for key, value in values.items()}
        try:
            if is_new and width == len(self._headers) and self._on_disk and self._on_disk == self._stamp():
                self._on_disk = None
                with self.path.open("ab") as file:
                    file.write(self._line(self._own[number]))
            else:
                self._on_disk = None
                self._write(self.path)
            self._on_disk = self._stamp()
            self._spare.unlink(missing_ok=True)
        except (OSError, XrappError):  # On Windows, a spreadsheet locks the file that it shows.
            self._write(self._spare)
            warn(f"{self.path.name} cannot be written. Close it. Meanwhile rows go to {self._spare.name}.")

    def _load(self) -> None:
        for path in (self.path, self._spare):
            if path.exists() and path.stat().st_size:
                self._take(path, *read_table(path))

    def _reload(self) -> None:
        """Take in what another run has added, since several participants may share a table."""
        try:
            self._load()
        except XrappError as error:
            self.path, self._on_disk = self._spare.with_suffix(".new.csv"), None
            warn(f"{error} The results go to {self.path.name}.")

    def _take(self, path: Path, headers: list[str], rows: list[list[str]], separator: str) -> None:
        if absent := [each for each in OWN_COLUMNS if each not in map(folded, headers)]:
            raise XrappError(
                f"{path} is no table of results, since it has no column {absent[0]!r}. Choose another output."
            )
        if separator != ",":  # In a table as we wrote it, a comma in a cell belongs to an answer's text.
            rows = [list(map(with_point, row)) for row in rows]
        names = list(map(self._column, headers))
        known = {(comparable(row["participant"]), comparable(row["trial"])) for row in self._rows}
        for row in (dict(zip(names, cells)) for cells in rows):
            if type(number := value_of(row["trial"])) is not int or number < 1:
                raise XrappError(f"{path} has {row['trial']!r:.80} as a trial's number. Mend that row.")
            if (comparable(row["participant"]), number) not in known:
                self._rows.append(row)
                if comparable(row["participant"]) == comparable(self._participant):
                    self._own[number] = row

    def _column(self, name: str) -> str:
        found = next((each for each in self._headers if folded(each) == folded(name)), None)
        self._headers += [name] * (found is None)
        return found or name

    def _stamp(self) -> tuple[int, int] | None:
        return ((status := self.path.stat()).st_size, status.st_mtime_ns) if self.path.exists() else None

    def _write(self, path: Path) -> None:
        with atomic_write(path) as partial:
            partial.write_bytes(
                b"".join(map(self._line, [dict(zip(self._headers, self._headers)), *self._rows]))
            )

    def _line(self, row: dict[str, str]) -> bytes:
        cells = (row.get(header, "") for header in self._headers)
        quoted = (text_cell(each) if isinstance(value_of(each), str) else each for each in cells)
        return (",".join(quoted) + "\n").encode(errors="replace")
