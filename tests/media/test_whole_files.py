import os

from scralign._whole_files import write_whole


def test_one_file_of_many_waits_for_the_disk_only_to_replace_another(tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr(os, "fsync", waits.append)
    write_whole(file := tmp_path / "a.pts", [b"new"], is_one_of_many=True)
    assert (file.read_bytes(), len(waits)) == (b"new", 0)
    write_whole(file, [b"newer"], is_one_of_many=True)
    assert (file.read_bytes(), len(waits)) == (b"newer", 1)
    write_whole(tmp_path / "model.scrm", [b"alone"])
    assert len(waits) == 2
