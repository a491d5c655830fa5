import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

import bellmark as bm
from bellmark.files import byte_input

HEADER = "state,action,next_state,probability,cost\n"
BODY = "año,go,007,0.25,1200.5\naño,go,NA,0.75,-4\n007,go,7,1,0\n"
PLAIN = HEADER + BODY
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")
ROWS = [["año", "go", "007", 0.25, 1200.5], ["año", "go", "NA", 0.75, -4], ["007", "go", "7", 1, 0]]


@pytest.fixture
def write(tmp_path):
    def write(content, name="model.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def rows(path):
    return bm.read_model(path).to_frame().to_numpy().tolist()


VARIANTS = {
    "plain": PLAIN,
    "no final newline": PLAIN.strip(),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "Excel in Europe": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "thousands points": "sep=;\n" + EUROPEAN.replace("1200", "1.200"),
    "thousands commas": PLAIN.replace("1200.5", '"$1,200.50"'),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "Unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "accent composed two ways": PLAIN.replace("ñ", "n\u0303", 1),
    "titles": "The cost and probability of each state, action and next_state\n,,,,\n\n" + PLAIN,
    "header spelling": " State ,ACTION,Next State,Probability,Cost (€)\n" + BODY,
    "header on two lines": PLAIN.replace("next_state", '"Next\nstate"'),
    "empty rows": PLAIN.replace("\n", "\n\n,,,,\n"),
    "a line of spaces": PLAIN + "   \n",
    "units, comment and total": HEADER + ",,,-,$\n# new\n" + BODY + "Total,,,2,1196.5\n",
    "spaces": PLAIN.replace(",", " , "),
    "quotes after spaces": PLAIN.replace(",go", ', "go"'),
    "aligned with spaces": PLAIN.replace(",", "   "),
    "extra column": PLAIN.replace("\n", ',"two\nlines"\n'),
    "extra column left out": HEADER.replace("\n", ",remark\n") + BODY,
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "percent and fraction": PLAIN.replace("0.25", "25%").replace("0.75", "3/4").replace("-4", "−4"),
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
}


@pytest.mark.parametrize("name", ["model.csv", "model.txt"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them(write, variant, name):
    assert rows(write(VARIANTS[variant], name)) == ROWS


@pytest.mark.parametrize(
    ("label", "encoding"),
    [("ação", "utf-8"), ("größe", "cp1252"), ("très", "cp1252"), ("běží", "cp1250"), ("исправен", "cp1251")],
)
def test_encodings(write, label, encoding):
    assert rows(write(PLAIN.replace("año", label).encode(encoding)))[0][0] == label


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + HEADER + "\na,go,b,0.9,1\n", r"line 5 \(state 'a', action 'go'\): the probabilities sum to 0.9"),
        (HEADER + '"a\nb",go,c,1,1\nc,go,d,1,x\n', "line 4 .* the cost is 'x'"),
        (HEADER + "a,go,b,1,nan\n", "line 2 .* the cost is empty or NaN"),
        (HEADER + "a,go,b,1\n", "line 2 .* the cost is empty"),
        (HEADER + "a,go,b,1,1\n,,,0.5,3\n", "line 3: the state is empty"),
        (HEADER + "a,go,b,1,2,5\n", "line 2 has 6 cells, but the header has 5"),
        (HEADER + 'a,go,b,1,"1,234"\n', "line 2 .* '1,234' could mean 1234"),
        (HEADER.replace(",", ";") + "a;go;b;1;1.234\n", "line 2 .* '1.234' could mean 1234"),
        (EUROPEAN.replace("-4", "1.234"), "line 3 .* '1.234' could mean 1234"),
        (HEADER.replace("\n", ",remark\n") + 'a,go,b,1,1,"5 inch\nb,go,c,1,1,\n', "line 2 cannot be split"),
        ("Title\nstate,action,to,probability,cost\n", "line 2: There is no next_state column; .*'to'"),
        (HEADER, "The table has a header but no rows"),
        (" \n", "The file is empty"),
        (b"\xef\xbb\xbf", "line 1: There is no state column"),
        (gzip.compress(PLAIN.encode())[:-9], "This compressed file cannot be read"),
        (b"PAR1 and no more", "This Parquet file cannot be read"),
        (b"\xd0\xcf\x11\xe0 and no more", "This workbook cannot be read"),
    ],
)
def test_refusals_name_the_file_and_the_place(write, content, message):
    with pytest.raises(bm.BellmarkError, match=f"model.csv: {message}"):
        bm.read_model(write(content))


def test_a_missing_file_and_misplaced_settings_are_refused(write, tmp_path):
    with pytest.raises(bm.BellmarkError, match=r"absent\.csv: No such file"):
        bm.read_model(tmp_path / "absent.csv")
    with pytest.raises(bm.BellmarkError, match="Leave out step_reward"):
        bm.read_model(write(PLAIN), step_reward=-1)


def test_unpacking_stops_at_the_limit(write, monkeypatch):
    monkeypatch.setattr(byte_input, "MAX_BYTES", 1000)
    with pytest.raises(bm.BellmarkError, match="more than 1,000 bytes"):
        bm.read_model(write(gzip.compress(b"0" * 2000)))


def test_a_zip_holds_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "model.zip", "w") as packed:
        packed.writestr("folder/model.csv", PLAIN)
        packed.writestr("__MACOSX/folder/._model.csv", "finder")
    assert rows(path) == ROWS
    with zipfile.ZipFile(path, "a") as packed:
        packed.writestr("other.csv", PLAIN)
    with pytest.raises(bm.BellmarkError, match="holds 2 files"):
        bm.read_model(path)


def test_a_workbook_with_a_cover_an_offset_table_and_mixed_cells(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "model.xlsx") as book:
        book.add_worksheet("Empty")
        book.add_worksheet("Cover").write(0, 0, "State")
        for name in "Now", "Later":
            sheet = book.add_worksheet(name)
            sheet.write_row(2, 1, [*HEADER.strip().split(","), "terminated"])
            sheet.write_row(3, 1, [7, 0.5, "007", "0,25", 1.234, True])
            sheet.write_row(5, 1, [7, 0.5, 7, 0.75, "2,5", True])
    mdp = bm.read_model(path)
    assert rows(path) == [["7", 0.5, "007", 0.25, 1.234, True], ["7", 0.5, "7", 0.75, 2.5, True]]
    assert "'Now' was read, and not 'Later'" in mdp.notes[0]


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "model.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([HEADER.strip().split(","), *ROWS]):
            sheet.write_row(row, 0, cells)
        sheet.merge_range("A2:A3", "año")
        sheet.merge_range("B2:B4", "go")
        sheet.merge_range("H1:H9", "")
    assert rows(path) == ROWS


def test_an_open_document_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = ["".join(map(cell.format, line.split(","))) for line in PLAIN.splitlines()]
    table = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    with zipfile.ZipFile(path := tmp_path / "model.ods", "w") as packed:
        packed.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        packed.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        packed.writestr("content.xml", f'<table:table table:name="Model">{table}</table:table>')
    assert rows(path) == ROWS


def test_parquet_keeps_types_and_attrs(tmp_path):
    table = pd.DataFrame(
        [((0, 0), 3, (0, 1), 1.0, 2.0)], columns=["State", "action", "next state", "probability", "cost"]
    )
    bm.MDP.from_frame(table, start=(0, 1), final="all").to_frame().to_parquet(tmp_path / "model.parquet")
    mdp = bm.read_model(tmp_path / "model.parquet")
    assert (list(mdp.states), list(mdp.actions), mdp.start) == ([(0, 0), (0, 1)], [3], {(0, 1): 1})


def test_a_map_is_read_without_the_table_libraries(write):
    script = (
        "import sys, bellmark; mdp = bellmark.read_model(sys.argv[1], slip=0.2);"
        "print(len(mdp.states), mdp.gamma, {'pandas', 'pyarrow', 'scipy'} & set(sys.modules))"
    )
    path = write("S . 1\r\n. # -1\r\n".encode("utf-16"), "room.txt")
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "5 0.9 set()"


def test_the_shipped_example_reads():
    mdp = bm.read_model(Path(__file__).parents[2] / "examples" / "machine.csv", gamma=0.95, start="noisy")
    assert (mdp.costs, mdp.gamma, mdp.start, mdp.notes) == (True, 0.95, {"noisy": 1}, ())
    assert mdp.dynamics.reward[2] == pytest.approx(-(0.95 * 45 + 0.05 * 300))


def test_policies(write):
    assert bm.read_policy(write("State;Action;Value\n007;go;1,5\nend;;0\n")) == {"007": "go"}
    mixed = "state,action,probability\na,go,25%\na,stay,3/4\nb,go,1\nend,,\n"
    assert bm.read_policy(write(mixed)) == {"a": {"go": 0.25, "stay": 0.75}, "b": {"go": 1}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("state,action\na,go\na,stay\n", "line 3 .* already has the action 'go'"),
        ("state,action,probability\na,go,0.5\na,go,0.5\n", "line 3 .* same state and action"),
        ("state,action,probability\na,go,50\n", "line 2 .* the probability is 50"),
        ("state,action,probability\na,,1\n", "line 2 .* the action is empty"),
        ("state,value\na,1\n", "no action column"),
    ],
)
def test_bad_policies_are_refused(write, content, message):
    with pytest.raises(bm.BellmarkError, match=message):
        bm.read_policy(write(content))


@pytest.mark.parametrize(
    "content",
    [
        "From state,Action,To state,Prob.,Cost (EUR)\n" + BODY,
        PLAIN.replace("probability", "Probability (%)")
        .replace("0.25", "25")
        .replace("0.75", "75")
        .replace(",1,", ",100,"),
        PLAIN.replace("probability", "Probability (%)").replace("0.25", "25%").replace("0.75", "75%"),
        PLAIN.replace("año,go,NA", ",,NA"),
        PLAIN.replace(",1,0", ",1, $-   "),
    ],
)
def test_tables_as_analysts_keep_them(write, content):
    assert rows(write(content)) == ROWS


@pytest.mark.parametrize("rest", [",go,c,0.5,1\n", "a,,c,0.5,1\n", "a,go,c,0.25,1\n,,d,0.25,1\n"])
def test_a_gap_that_is_no_outline_is_refused(write, rest):
    with pytest.raises(bm.BellmarkError, match="is empty"):
        bm.read_model(write(HEADER + "a,go,b,0.5,1\n" + rest))


def test_columns_are_mapped(write):
    path = write("Condition,action,Then,probability,Spent,reward\n" + BODY.replace("\n", ",9\n"), "model.txt")
    mdp = bm.read_model(path, columns={"state": "condition", "next_state": "Then", "cost": "Spent"})
    assert (mdp.costs, mdp.to_frame().to_numpy().tolist()) == (True, ROWS)
    with pytest.raises(bm.BellmarkError, match="There is no column 'Wear'"):
        bm.read_model(path, columns={"state": "Wear"})


def test_one_workbook_with_a_hidden_draft_a_model_and_a_log(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "plant.xlsx") as book:
        header = HEADER.strip().split(",")
        sheets = {"Draft": [header, ROWS[2]], "Model": [header, *ROWS], "Log": [["state", "action", "cost"], [1, 2, 3]]}
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(table):
                sheet.write_row(row, 0, cells)
        sheet.activate()
        book.get_worksheet_by_name("Draft").hide()
    assert rows(path) == ROWS
    assert list(bm.read_model(path, sheet="Draft").states) == ["007", "7"]
    assert bm.read_log(path)["state"].tolist() == ["1"]
    with pytest.raises(bm.BellmarkError, match=r"no sheet 'Modle'\. Did you mean 'Model'"):
        bm.read_model(path, sheet="Modle")


def test_a_workbook_of_excel_97():
    tests = Path(__file__).parents[1]
    assert rows(tests / "fixtures" / "machine.xls") == rows(tests.parent / "examples" / "machine.csv")


def test_a_workbooks_process_needs_no_heavy_library():
    """They would slow every read, and their threads' memory would count against its limit."""
    script = "import sys, bellmark.files.excel; print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["#9", "Total"])
def test_an_outlines_next_state_is_never_a_remark(tmp_path, name):
    path = tmp_path / "outline.csv"
    path.write_text(f"state,action,next_state,probability,cost\n#1,run,#1,0.9995,1\n,,{name},0.0005,100000\n")
    assert bm.solve(bm.read_model(path, gamma=0.9)).start_value == pytest.approx(50.9995 / (1 - 0.9 * 0.9995))
