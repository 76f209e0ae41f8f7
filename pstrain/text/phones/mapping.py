"""Decide whether a dictionary's phones are foreign to a model, and read and write phone maps.

A phone map gives each foreign phone the phone of the model, or the sequence of them, that stands
for it. Its file has a line for each foreign phone, in the form of a dictionary.
"""

import logging
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pstrain.errors import InputError, Kind, some_of
from pstrain.formats.text.dictionary import Phones
from pstrain.storage import files, ownership
from pstrain.storage.files import Place
from pstrain.text.phones.similarity import ARPABET_SOUNDS

log = logging.getLogger(__name__)

FILE = "phone_map.txt"
# If the model has this share of a dictionary's phones, the rest are more likely to be mistakes.
_NATIVE_SHARE = 0.8
_COMMENT = "#"
_HEADING = """\
# Each line has one of your phones, and then the model's phone or phones that stand for it.
# Correct any line, and give this file back with --phone-map.
"""
_ENGLISH_SOUNDS = """\
# The English vowels are AA ɑ, AE æ, AH ʌ or ə, AO ɔ, AW aʊ, AY aɪ, EH ɛ, ER ɝ, EY eɪ, IH ɪ, IY i,
# OW oʊ, OY ɔɪ, UH ʊ and UW u. The consonants are CH tʃ, DH ð, HH h, JH dʒ, NG ŋ, R ɹ, SH ʃ, TH θ,
# Y j and ZH ʒ, and B D F G K L M N P S T V W Z as in IPA.
"""
_TYPED = str.maketrans("g:", "ɡː")  # what a keyboard has, and the IPA signs that look the same


@dataclass(frozen=True)
class PhoneMapping:
    """The model's phones that stand for each foreign phone, and the other plausible choices."""

    chosen: Mapping[str, Phones]
    plausible: Mapping[str, Sequence[Phones]]

    def as_text(self) -> str:
        text = _HEADING
        if all(phone in ARPABET_SOUNDS for phones in self.chosen.values() for phone in phones):
            text += _ENGLISH_SOUNDS
        for phone, chosen in sorted(self.chosen.items()):
            others = [" ".join(other) for other in self.plausible[phone] if other != chosen]
            comment = f"\t{_COMMENT} or {', '.join(others)}" if others else ""
            text += f"{phone}\t{' '.join(chosen)}{comment}\n"
        return text


def is_foreign(uses: Counter[str], model_phones: Collection[str]) -> bool:
    """Return whether a dictionary is written in IPA or in letters that a model does not use.

    `uses` counts the phones of its entries. A dictionary that is just the wrong one is not foreign:
    one with a few mistyped phones, or with the model's phones in lower case or with stress digits.
    Nor is one in ARPAbet or SAMPA, whose capitals would be misread, since IPA has none.
    """
    known = set(map(_loose, (*model_phones, *ARPABET_SOUNDS)))
    n_readable = sum(
        count
        for phone, count in uses.items()
        if _loose(phone) not in known and phone == phone.lower()
    )
    n_capital = sum(count for phone, count in uses.items() if phone != phone.lower())
    least = (1 - _NATIVE_SHARE) * uses.total()
    return n_readable > least > n_capital


def _loose(phone: str) -> str:
    return phone.lower().rstrip("012")


def read(path: Path, phones: Collection[str], model_phones: Collection[str]) -> dict[str, Phones]:
    """Read a user's phone map, which may list only some of the dictionary's `phones`."""
    listed: dict[str, Phones] = {}  # by composed spelling, since an editor may change the form
    used = set(map(_composed, phones))
    by_look = {phone.translate(_TYPED): phone for phone in used}
    for number, line in files.read_lines(path):
        phone, *fields = line.split()
        if phone.startswith(_COMMENT) and phone not in phones:
            continue
        if _composed(phone) not in used:
            phone = by_look.get(_composed(phone).translate(_TYPED), phone)
        sources = tuple(
            name.upper() if name not in model_phones and name.upper() in model_phones else name
            for name in " ".join(fields).partition(_COMMENT)[0].split()
        )
        if not sources:
            cause = f"expected a phone and then the model's phone for it, but found only {phone}"
            raise InputError(cause, path, number, kind=Kind.NO_PHONES)
        if unknown := [source for source in sources if source not in model_phones]:
            cause = f"the model has no phone {unknown[0]}; it has {' '.join(model_phones)}"
            raise InputError(cause, path, number, kind=Kind.UNKNOWN_PHONE)
        if listed.setdefault(_composed(phone), sources) != sources:
            raise InputError(f"{phone} is mapped twice; keep one of its lines", path, number)
    if unused := sorted(listed.keys() - used):
        log.warning("%s", f"{path} has phones that the dictionary does not use: {some_of(unused)}")
    return {phone: listed[_composed(phone)] for phone in phones if _composed(phone) in listed}


def _composed(phone: str) -> str:
    return unicodedata.normalize("NFC", phone)


def publish(
    phone_map: PhoneMapping | None, path: Path | None, inputs: Iterable[Place | None]
) -> None:
    """Write a phone map to `path`, if there is one, and tell the user of it.

    If there is no map, an unedited file of an earlier run is removed. A file that is among the
    command's `inputs` is left as it is.
    """
    if path and path.resolve() in {Path(name).resolve() for name in inputs if name}:
        return
    if path and (phone_map or path.exists()):
        ledger = ownership.beside(path)
        if phone_map or not ledger.is_users(path):
            with ledger.writing([path]):
                if phone_map:
                    files.write_text(path, phone_map.as_text())
    report(phone_map, path)


def report(phone_map: PhoneMapping | None, path: Path | None) -> None:
    """Warn that phones were mapped, if they were. `path` is the file that lists them."""
    if phone_map:
        # The phones that the model already has are of least interest, so they come last.
        items = sorted(phone_map.chosen.items(), key=lambda item: item[1] == (item[0],))
        pairs = [f"{phone} to {' '.join(chosen)}" for phone, chosen in items]
        listing = f"; {path} has them, for you to correct" if path else ""
        message = f"the dictionary's phones were mapped to the model's: {some_of(pairs)}{listing}"
        log.warning("%s", message)
