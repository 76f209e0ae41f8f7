"""Write one small corpus in every layout. Each writer returns --audio and --transcription."""

import json
from typing import NamedTuple

import numpy as np
import sounds


class Spoken(NamedTuple):
    id: str
    speaker: str
    text: str
    samples: np.ndarray


TEXTS = {"19-7-2": "Go forward, Ann.", "19-7-1": 'Say "stop"; don\'t go', "8-3-1": "Ten metres!"}
SPOKEN = [
    Spoken(name, name.split("-")[0], text, sounds.bursts(4000 + 160 * seed, seed))
    for seed, (name, text) in enumerate(TEXTS.items())
]


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))
    return path


def by_speaker(folder, spoken):
    for each in spoken:
        sounds.save(folder / each.speaker / f"{each.id}.wav", each.samples)
    return folder


def sphinx(root, spoken):
    lines = (f"<s> {each.text} </s> ({each.id})" for each in spoken)
    return by_speaker(root / "wav", spoken), write(root / "all.transcription", *lines)


def id_first(root, spoken):
    by_speaker(root, spoken)
    return None, write(root / "text.txt", *(f"{each.id} {each.text}" for each in spoken))


def sidecars(root, spoken):
    for number, each in enumerate(spoken):
        write(root / each.speaker / f"{each.id}.{('txt', 'lab')[number % 2]}", each.text)
    return by_speaker(root, spoken), None


def parallel_folders(root, spoken):
    for each in spoken:
        write(root / "txt" / each.speaker / f"{each.id}.txt", *each.text.split(" ", 1))
    return by_speaker(root / "wav", spoken), root / "txt"


def spreadsheet(root, spoken):
    by_speaker(root, spoken)
    quoted = (each._replace(text=each.text.replace('"', '""')) for each in spoken)
    rows = (f'{e.speaker}\\{e.id}.wav;"{e.text}";{e.speaker};\r\n;;;\r' for e in quoted)
    return None, write(root / "list.csv", "\ufeffMy corpus;;;", "File Name;Text;Speaker;", *rows)


def common_voice(root, spoken):
    for each in spoken:
        sounds.save(root / "clips" / f"{each.id}.flac", each.samples)
    rows = (f'{e.speaker}\t{e.id}.mp3\t"{e.text}\t2\t' for e in spoken)
    write(root / "validated.tsv", "client_id\tpath\tsentence\tup_votes\taccents", *rows)
    write(root / "invalidated.tsv", "client_id\tpath\tsentence\tup_votes\taccents")
    return root, None


def kaldi(root, spoken):
    data = root / "data/train"
    sounds.save(root / "long one.wav", np.concatenate([each.samples for each in spoken]))
    ends = np.cumsum([0, *(len(each.samples) for each in spoken)]) / 16000
    times = zip(spoken, ends, [*ends[1:-1], -1], strict=False)
    write(data / "wav.scp", "long long one.wav")
    write(data / "segments", *(f"{each.id} long {start} {end}" for each, start, end in times))
    write(data / "utt2spk", *(f"{each.id} {each.speaker}" for each in spoken))
    write(data / "text", *(f"{each.id} {each.text}" for each in spoken))
    return None, data


def librispeech(root, spoken):
    for chapter in {each.id.rpartition("-")[0] for each in spoken}:
        folder = root.joinpath(*chapter.split("-"))
        own = [each for each in spoken if each.id.rpartition("-")[0] == chapter]
        write(folder / f"{chapter}.trans.txt", *(f"{e.id} {e.text.upper()}" for e in own))
        for each in own:
            sounds.save(folder / f"{each.id}.flac", each.samples)
    return root, None


def festival(root, spoken):
    by_speaker(root / "wav", spoken)
    write(root / "lab" / f"{spoken[0].id}.lab", "#", "0.18 125 pau")
    escaped = (each._replace(text=each.text.replace('"', '\\"')) for each in spoken)
    write(root / "etc/txt.done.data", *(f'( {each.id} "{each.text}" )' for each in escaped))
    return root, None


def piper(root, spoken):
    for each in spoken:
        sounds.save(root / "wav" / f"{each.id}.wav", each.samples)
    write(root / "metadata.csv", *(f"{each.id}|{each.speaker}|{each.text}" for each in spoken))
    return root, None


def nemo(root, spoken):
    sounds.save(root / "talk.wav", np.concatenate([each.samples for each in spoken]))
    rows, offset = [], 0
    for each in spoken:
        row = {"id": each.id, "audio_filepath": "talk.wav", "offset": offset / 16000}
        row |= {"duration": len(each.samples) / 16000, "text": each.text, "speaker": each.speaker}
        rows.append(json.dumps(row))
        offset += len(each.samples)
    write(root / "manifest.json", *rows)
    return root, None


WRITERS = (
    *(sphinx, id_first, sidecars, parallel_folders, spreadsheet),
    *(common_voice, kaldi, librispeech, festival, piper, nemo),
)
