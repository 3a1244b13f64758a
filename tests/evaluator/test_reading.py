import gzip
import re
import shlex
import zipfile
from pathlib import Path

import datasets
import openpyxl
import pandas
import polars
import pyarrow as pa
import pyarrow.feather
import pytest

from evaluator.data.collecting import read_dataset
from evaluator.data.formats import extractor
from evaluator.data.layout import Layout
from evaluator.data.options import parse_fields, parse_layout
from evaluator.data.reading import Location
from evaluator.errors import InputError
from tests.support.files import filler, write, write_docx, write_pdf

RECORDS = [{"text": filler(number, number % 2), "label": number % 2} for number in range(6)]
TEXTS, LABELS = [record["text"] for record in RECORDS], [0, 1] * 3


def read(data, by=None, **layout):
    return read_dataset(data, Layout(**layout), "text", by=by)


def read_with(options):
    """Read data as a command would with these options."""
    given = {"--data": [], "--field": [], "--human": [], "--label": [None]}
    words = shlex.split(options)
    for option, value in zip(words[::2], words[1::2], strict=True):
        given[option].append(value)
    layout = parse_layout(parse_fields(given["--field"]), given["--human"], given["--label"][-1])
    return read_dataset(list(map(Location, given["--data"])), layout, "text")


def test_every_table_format_gives_the_same_texts(tmp_path):
    plain = write(tmp_path / "a.csv", RECORDS)
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Essays")
    for row in (["A title"], [], ["TEXT", "Label"], *(list(record.values()) for record in RECORDS)):
        sheet.append(row)
    book.save(tmp_path / "b.xlsx")
    pyarrow.feather.write_feather(pa.Table.from_pylist(RECORDS), tmp_path / "c.feather")
    datasets.Dataset.from_list(RECORDS).save_to_disk(tmp_path / "saved")
    sources = [
        *(plain, tmp_path / "b.xlsx", tmp_path / "c.feather", tmp_path / "saved"),
        write(tmp_path / "d.csv.gz", gzip.compress(plain.read_bytes())),
        write(tmp_path / "e.json", {"text": TEXTS, "label": LABELS}),
        *(RECORDS, pandas.DataFrame(RECORDS), polars.DataFrame(RECORDS), datasets.Dataset.from_list(RECORDS)),
        {"text": pandas.Series(TEXTS), "label": pandas.Series(LABELS).to_numpy()},
    ]
    for source in sources:
        dataset = read(source)
        assert (dataset.texts, dataset.labels.tolist(), dataset.warnings) == (TEXTS, LABELS, []), source


def test_the_names_of_class_numbers_decide_the_labels():
    features = {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["machine", "human"])}
    assert read(datasets.Dataset.from_list(RECORDS, datasets.Features(features))).labels.tolist() == [1, 0] * 3


@pytest.mark.parametrize("quoted", ['"Well," she said.', '"It never closes'])
def test_quotation_marks_in_an_unquoted_tsv_are_text(tmp_path, quoted):
    texts = ["First.", quoted, "Third.", 'It ends so."', "Fifth."]
    path = write(tmp_path / "a.tsv", "label\ttext\n" + "".join(f"0\t{text}\n" for text in texts))
    assert read(path).texts == texts


@pytest.fixture
def essays(tmp_path):
    folder = tmp_path / "essays"
    write(folder / "Human/2019/ai_in_schools.txt", TEXTS[0])
    write_docx(folder / "Human/2020/b.docx", "One paragraph.", "", "Another.")
    write_pdf(
        folder / "AI/2020/c.pdf",
        "A long line of an essay that runs on to the",
        "next line, where it ends at last as well.",
    )
    write(folder / "AI/2020/d.md", TEXTS[1])
    write_pdf(folder / "AI/2020/scan.pdf")
    for clutter in (".DS_Store", "README.md", "Human/~$b.docx", "Human/old.doc"):
        write(folder / clutter, "x")
    return folder


def test_a_folder_of_documents_takes_labels_and_facets_from_its_folders(essays):
    dataset = read(essays, fields={"domain": "folder2"})
    assert dataset.ids == ["AI/2020/c.pdf", "AI/2020/d.md", "Human/2019/ai_in_schools.txt", "Human/2020/b.docx"]
    assert dataset.labels.tolist() == [1, 1, 0, 0]
    assert dataset.columns["domain"].tolist() == ["2020", "2020", "2019", "2020"]
    assert dataset.texts[0] == "A long line of an essay that runs on to the next line, where it ends at last as well."
    assert dataset.texts[3] == "One paragraph.\n\nAnother."
    assert ["old.doc" in dataset.warnings[0], "scan.pdf" in dataset.warnings[1]] == [True, True]


def test_a_zip_or_the_folders_named_apart_give_the_same(essays, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in essays.rglob("*.*"):
            archive.write(file, file.relative_to(tmp_path))
    whole = read(essays)
    for source in (tmp_path / "all.zip", [essays / "AI", essays / "Human"], f"{essays}/*/20*"):
        dataset = read(source)
        assert (dataset.ids, dataset.texts, dataset.labels.tolist()) == (whole.ids, whole.texts, [1, 1, 0, 0])


@pytest.mark.parametrize(
    ("folders", "advice"),
    [
        (["AI ethics", "History"], "--label human"),
        (["human", "claude"], "--human human"),
        (["pre-ChatGPT", "human"], "--human human"),
        (["non-AI", "AI"], "--label human"),
        (["AI Ethics", "Human Resources"], "--human 'Human Resources'"),
    ],
)
def test_folders_that_do_not_clearly_give_labels_are_not_guessed_at(tmp_path, folders, advice):
    for number, folder in enumerate(folders):
        write(tmp_path / folder / "a.txt", TEXTS[number])
    with pytest.raises(InputError, match=f"read it with: {advice}$"):
        read(tmp_path)


def test_a_roster_gives_documents_their_labels_and_columns(tmp_path):
    for number in range(4):
        write(tmp_path / f"essays/e{number}.txt", TEXTS[number])
    roster = [{"Title": f"e{number}", "Label": number % 2, "ESL": f"group {number}"} for number in (3, 1, 0, 2)]
    dataset = read([tmp_path / "essays", write(tmp_path / "roster.csv", roster)])
    assert (dataset.ids[0], dataset.labels.tolist(), dataset.columns["esl"][3]) == ("e0.txt", [0, 1, 0, 1], "group 3")
    with pytest.raises(InputError, match="none of its columns names the documents"):
        read([tmp_path / "essays", write(tmp_path / "roster.csv", [{"Pupil": "A", "ESL": "no"}])])


def test_every_unreadable_document_is_named_at_once(tmp_path):
    for name, content in {"a.docx": "x", "b.txt": "Fine.", "c.pdf": "x", "d.txt": b"\xff"}.items():
        write(tmp_path / name, content)
    with pytest.raises(InputError, match=r"a.docx is not a readable .* damaged.* 2 other files .*c.pdf, .*d.txt"):
        read(tmp_path, label="human")


def test_several_tables_are_all_read_and_may_be_labelled_by_name(tmp_path):
    files = [write(tmp_path / f"{name}.csv", [{"text": filler(1, name == "ai")}]) for name in ("human", "ai")]
    assert (read(files).labels.tolist(), read(files).ids) == ([0, 1], ["human.csv:row-1", "ai.csv:row-1"])
    with pytest.raises(InputError, match="given twice"):
        read([tmp_path, files[0]])


def test_a_hub_data_set_is_read_one_split_at_a_time(hub, tmp_path):
    lines = write(tmp_path / "a.jsonl", RECORDS).read_text()
    hub.push("lab/texts", {"data/train.jsonl": lines, "data/test.jsonl": lines, "README.md": "About"})
    assert read("hf://datasets/lab/texts/*test*").texts == TEXTS
    assert hub.downloads == [("lab/texts", "data/test.jsonl")]
    with pytest.raises(InputError, match="has the splits test, train"):
        read("hf://datasets/lab/texts")


def published(number):
    """Return one record in the shape of each published data set, by the file that the docs name."""
    is_machine = number % 2
    text, model, pair = (
        filler(number, is_machine),
        ["human", "gpt4"][is_machine],
        [filler(number, 0), filler(number, 1)],
    )
    return {
        "train.csv": {"id": number, "source_id": number // 2, "model": model, "attack": "none", "generation": text},
        "test.csv": {"text": text, "label": 1 - is_machine, "src": f"cmv_{['human', 'machine_t5'][is_machine]}"},
        "reddit_cohere.jsonl": {"human_text": pair[0], "machine_text": pair[1], "model": "cohere", "source": "reddit"},
        "subtaskB_dev.jsonl": {"id": number, "text": text, "label": 3 * is_machine, "model": model, "source": "arxiv"},
        "val.jsonl": {"id": f"a{number}", "text": text, "model": model, "label": is_machine, "genre": "essays"},
        "direct_prompt_test.json": {"text": text, "label": ["human", "llm"][is_machine], "llm_type": "ChatGPT"},
        "all.jsonl": {"human_answers": pair[:1], "chatgpt_answers": pair[1:], "source": "finance", "question": "Why?"},
        "train_essays.csv": {"id": f"e{number}", "prompt_id": 0, "text": text, "generated": is_machine},
    }


DOCUMENTED = re.findall(
    r"^\| (.+?) \| `(--data .+)` \|$", (Path(__file__).parents[2] / "docs/data.md").read_text(), re.M
)


def test_each_published_data_set_loads_with_the_line_in_the_docs(tmp_path, monkeypatch, hub):
    monkeypatch.chdir(tmp_path)
    for name in published(0):
        write(tmp_path / name, [published(number)[name] for number in range(24)])
    hub.push("Hello-SimpleAI/HC3", {"all.jsonl": Path("all.jsonl").read_text()})
    for number, writer in enumerate(["human", "human", "gpt", "claude"]):
        write(tmp_path / f"essay/{writer}/{number}.txt", filler(number, writer != "human"))
        write(tmp_path / f"essay/{writer}/logprobs/{number}-ada.txt", "Filler 9.1")
    assert len(DOCUMENTED) == 9
    for name, options in DOCUMENTED:
        dataset = read_with(options)
        assert dataset.labels.tolist() == [int("elaborate" in text) for text in dataset.texts], name
        assert (dataset.labels.mean(), dataset.warnings) == (0.5, []), name
    assert "deeper folders" in read_with("--data essay --human human").warnings[0]


@pytest.mark.parametrize("name", ["train.csv", "reddit_cohere.jsonl", "all.jsonl", "train_essays.csv"])
def test_the_options_that_an_error_suggests_read_the_file(tmp_path, name):
    path = write(tmp_path / name, [published(number)[name] for number in range(24)])
    with pytest.raises(InputError, match="Its columns are") as error:
        read(path)
    dataset = read_with(f"--data {path} {str(error.value).rpartition('read it with: ')[2]}")
    assert dataset.labels.tolist() == [int("elaborate" in text) for text in dataset.texts]


def test_reversed_labels_are_noticed_by_a_column_or_by_stock_phrases():
    mage = [published(number)["test.csv"] for number in range(24)]
    assert "may be reversed" in read(mage).warnings[0]
    assert read(mage, human=("1",)).warnings == []
    chatty = [{"text": f"Overall, {filler(n, 0)}" if n % 2 else filler(n, 0), "label": 1 - n % 2} for n in range(80)]
    assert "--human 1" in read(chatty).warnings[0]


def test_groups_are_those_named_or_else_records_and_copies():
    pairs = read({"h": ["a", "b", "a"], "m": ["x", "y", "z"]}, fields={"human": "h", "machine": "m"})
    assert pairs.ids[:2] == ["row-1/human", "row-1/machine"]
    assert [sorted(set(pairs.groups)).index(group) for group in pairs.groups] == [0, 0, 1, 1, 0, 0]
    records = [{"text": filler(n, 0), "label": n % 2, "group": f"g{n // 2}"} for n in range(24)]
    assert len(set(read(records).groups)) == 12
    by_class = read([record | {"group": record["label"]} for record in records])
    assert (len(set(by_class.groups)), "looks like a category" in by_class.warnings[0]) == (24, True)


def bomb(path, size):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.txt", "w") as member,
    ):
        for _ in range(size // 10**7 + 1):
            member.write(bytes(10**7))
    return path


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: write(folder / "a.jsonl", "version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"),
        (lambda folder: write(folder / "a.docx", "Not a document"), "not a readable .docx file"),
        (lambda folder: write(folder / "a.pdf", "Not a document"), "not a readable .pdf file"),
        (lambda folder: write(folder / "a.xlsx", "Not a workbook"), "not a readable .xlsx file"),
        (lambda folder: write(folder / "a.zip", "Not a zip"), "cannot be unpacked"),
        (lambda folder: write(folder / "a.doc", "Old"), "Save it as .docx"),
        (lambda folder: write(folder / "a.csv.gz", gzip.compress(b"text\n" + b"a b\n" * 999)[:-9]), "whole gzip"),
        (lambda folder: write_pdf(folder / "scan.pdf"), "A scanned PDF"),
        (lambda folder: bomb(folder / "a.zip", 100_000_000), "unpacks to over"),
        (lambda folder: bomb(folder / "a.docx", extractor.MAX_UNPACKED_BYTES), "unpacks to over"),
        (lambda folder: folder / "absent.csv", "does not exist"),
        (lambda folder: folder, "has no tables"),
    ],
)
def test_bad_input_names_the_cause(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        read(make(tmp_path), label="human")


def test_a_label_or_column_that_is_not_there_is_refused_with_those_that_are():
    with pytest.raises(InputError, match=r"No text has the label person\. The labels are: 0, 1"):
        read(RECORDS, human=("person",))
    with pytest.raises(InputError, match=r"no column 'year'.*text, label"):
        read(RECORDS, by=["year"])
