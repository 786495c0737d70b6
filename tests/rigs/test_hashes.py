import hashlib
import json
import os

import pytest

from bench.records import weights_sha256
from bench.rigs import hashes, open_rig


def write(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_bytes(name.encode())


def test_a_file_has_its_own_sha256(rig, tmp_path):
    path = tmp_path / "küçük model.gguf"
    path.write_bytes(os.urandom(3 * 2**20 + 5))
    [file] = rig.hash_weights(str(path))
    assert (file.name, file.size_bytes) == (path.name, 3 * 2**20 + 5)
    assert file.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_what_is_not_there_or_not_a_file_is_not_found(rig, tmp_path):
    os.mkfifo(tmp_path / "pipe.gguf")
    for name in ("none.gguf", "pipe.gguf", "none-00001-of-00002.gguf", "."):
        assert rig.hash_weights(str(tmp_path / name)) == []


def test_any_shard_leads_to_all_and_a_missing_one_to_no_hash(rig, said, tmp_path):
    shards = [f"big-0000{n}-of-00003.gguf" for n in (1, 2, 3)]
    write(tmp_path, *shards, "other-00001-of-00003.gguf")
    files = rig.hash_weights(str(tmp_path / shards[1]))
    assert {file.name: file.sha256 for file in files} == {
        name: hashlib.sha256(name.encode()).hexdigest() for name in shards
    }
    (tmp_path / shards[2]).unlink()
    assert weights_sha256(rig.hash_weights(str(tmp_path / shards[0]))) is None
    assert shards[2] in said[0]


@pytest.mark.parametrize("numbered", [True, False])
def test_a_folder_of_safetensors_is_hashed_whole_or_not_at_all(rig, tmp_path, numbered):
    names = [f"m-0000{n}-of-00002.safetensors" if numbered else f"{n}.safetensors" for n in (1, 2)]
    folder = tmp_path / "model"
    write(folder, *names, "config.json", "._resource-fork.safetensors")
    if not numbered:
        index = json.dumps({"weight_map": dict(zip("ab", names, strict=True))})
        (folder / "model.safetensors.index.json").write_text(index, encoding="utf-8")
    files = rig.hash_weights(str(folder))
    assert [file.name for file in files] == names
    assert weights_sha256(files)
    (folder / names[0]).unlink()
    assert weights_sha256(rig.hash_weights(str(folder))) is None


def test_a_big_file_is_hashed_once_until_a_byte_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(hashes, "PROGRESS_FROM_BYTES", hashes.CACHE_FROM_BYTES)
    path = tmp_path / "big.gguf"
    path.write_bytes(bytes(hashes.CACHE_FROM_BYTES))

    def hashed():
        said = []
        with open_rig(None, None, said.append) as rig:
            [file] = rig.hash_weights(str(path))
        assert file.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
        return any("Hashing big.gguf" in line for line in said)

    assert [hashed(), hashed()] == [True, False]
    before = path.stat()
    with path.open("r+b") as file:
        file.write(b"x")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # As `cp -p` would leave it.
    assert [hashed(), hashed()] == [True, False]
    for note in (tmp_path / "cache").rglob("sha256/*"):
        note.write_bytes(b"\xff damaged")
    assert hashed()
