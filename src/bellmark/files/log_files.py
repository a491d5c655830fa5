"""Reading a log from a table."""

import pandas as pd

from bellmark.data.log_schema import Columns, log_layout, standard_log
from bellmark.files.byte_input import FilePath, about
from bellmark.files.tables import read_table


def read_log(path: FilePath, *, columns: Columns = None, sheet: str | None = None) -> pd.DataFrame:
    """The frame that `estimate` takes, indexed by line. Labels stay as they are written until it reads them.

    `columns` maps our names to the file's titles, as in {"state": ["age", "wear"], "reward": "profit"}, or to None
    where it has no such column. `sheet` picks one of a workbook.
    """
    layout = log_layout(columns)
    with about(path) as file:
        frame = read_table(file, layout, sheet)
        # The reader has already put our names in place of the titles.
        return standard_log(frame, layout._replace(titles=tuple((name, name) for name, _ in layout.titles)))
