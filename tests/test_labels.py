import csv
import shutil
from pathlib import Path

import pytest

import gr_fssei
from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import RecordingError, UsageError
from gr_fssei.recordings.label_table import SESSION_COLUMNS
from gr_fssei.recordings.labels import labeller
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sources import open_recordings

needs_rtl_433 = pytest.mark.skipif(not shutil.which("rtl_433"), reason="rtl_433 is not installed")


def recording(path):
    return Recording(str(path), 10_000, [Segment(0, 250e3)], read=None)


def table(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    return str(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        "file,label\nday1/a.sigmf-meta,café 1\n",
        "\ufeffFile;Device\r\nday1\\a.sigmf-data;café 1\r\n;\r\n",
        'My labels\n\nlabel\tnotes\t file \n"café 1"\tx,y;z\t./day1/a\n',
        "file, label, start sample\n a.sigmf-meta , café\xa01 ,\n",
        "file,label,start_sample\nday1/a,café 1,998.0\nday1/a,other,5000\n",
        "file,label,start_sample,sample_count\nday1/a,café 1,0,4000\nday1/a,other,4000,4000\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert (
        labeller(table(tmp_path, text))(recording(tmp_path / "day1" / "a.sigmf-meta"))(1000, 2000)
        == "café 1"
    )


def test_one_table_gives_devices_and_sessions(tmp_path):
    path, first = (
        table(tmp_path, "file,model,id,session\nx/a.cu8,Acme,7,monday\n"),
        recording(tmp_path / "x" / "a.cu8"),
    )
    assert (labeller(path)(first)(0, 9), labeller(path, SESSION_COLUMNS)(first)(0, 9)) == (
        "Acme-7",
        "monday",
    )
    with pytest.raises(RecordingError, match="has no label in"):
        labeller(path)(recording(tmp_path / "y" / "a.cu8"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.cu8,one\n", "needs a header"),
        ('file,label,start_sample\na.cu8,one,"1,000"\n', "line 2: start_sample is 1,000"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        labeller(table(tmp_path, text))


def test_conflicts_are_reported_and_label_nothing(tmp_path, caplog):
    path = table(
        tmp_path,
        "file,label,start_sample\na.cu8,Acme-1,1000\na.cu8,Other-9,1003\na.cu8,Acme-1,5000\n",
    )
    label = labeller(path)(recording("a.cu8"))
    assert [label(start, start + 900) for start in (1001, 3000, 5000)] == [None, None, "Acme-1"]
    assert "Acme-1 and Other-9 conflict at sample 1001" in caplog.text


def test_a_missing_decoder_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="apt install rtl-433"):
        labeller("rtl_433")


@needs_rtl_433
def test_rtl_433_labels_each_burst_of_a_mixed_capture_by_offset(data):
    folder = data / "tyre-sensors"
    with (folder / "labels.csv").open() as file:
        listed = {
            f"{row['model']}-{row['id']}"
            for row in csv.DictReader(file)
            if row["file"].startswith("mixed")
        }
    decoder, sheet, heard = labeller("rtl_433"), labeller(str(folder / "labels.csv")), set()
    for mixed in open_recordings(folder / "mixed", Hints()):
        decoded, written = decoder(mixed), sheet(mixed)
        for record in gr_fssei.detect(mixed.name, "generic"):
            label = decoded(record.start_offset, record.end_offset)
            assert label == written(record.start_offset, record.end_offset)
            heard.add(label)
    assert heard - {None} == listed and len(listed) > 1


@needs_rtl_433
def test_enrolling_by_rtl_433(data, tmp_path):
    folders = sorted((data / "weather-sensors" / "devices").iterdir())
    reports = gr_fssei.enroll(
        tmp_path / "g", [min(f.iterdir()) for f in folders], labels="rtl_433", profile="generic"
    )
    assert [report.device for report in reports] == [
        f"Oregon-SL109H-{Path(f).name}" for f in folders
    ]


@needs_rtl_433
def test_rtl_433_labels_any_format(data):
    (capture,) = open_recordings(
        min((data / "weather-sensors" / "devices" / "140").iterdir()), Hints()
    )
    (floats,) = open_recordings(1e-3 * capture.read(0, capture.length), Hints(250e3))
    assert labeller("rtl_433")(floats)(0, floats.length) == "Oregon-SL109H-140"


def test_a_file_beside_the_device_folders_is_no_device(tmp_path):
    inside, stray = (
        recording(tmp_path / "door" / "x" / ".." / "a.cu8"),
        recording(tmp_path / "b.cu8"),
    )
    by_folder = labeller("folder", among=[inside, stray])
    assert by_folder(inside)(0, 9) == "door"
    with pytest.raises(RecordingError, match="beside the folders"):
        by_folder(stray)
